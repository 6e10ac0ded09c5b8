"""The networks that SPE-ACGAN is evaluated with: Yang, Xu, Xiao and Hu, Electronics 12(15):3323, 2023."""

import math

import torch
from torch import Tensor, nn

from nidsline.networks.layers import GridShape, Head, StepConv, StepPool, ToGrid


class GoogLeNet(nn.Sequential):
    """A stem and three Inception v1 blocks. It ends flat: in a grid of features, position is meaning."""

    def __init__(self, grid: GridShape, classes: int, dropout: float = 0.4) -> None:
        cells = math.prod(math.ceil(side / 4) for side in grid)
        super().__init__(
            ToGrid(grid),
            _convolutions(1, (32, 3)),
            nn.Sequential(nn.MaxPool2d(2, ceil_mode=True), nn.ReLU()),
            Inception(32, 64),
            Inception(64, 128),
            nn.MaxPool2d(2, ceil_mode=True),
            Inception(128, 128),
            nn.Flatten(),
            nn.Dropout(dropout),
            Head(cells * 128, classes),
        )


class Inception(nn.Module):
    """Four branches side by side: 1 by 1, 3 by 3, 5 by 5 and pooling."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        eighth = outputs // 8
        self.branches = nn.ModuleList(
            [
                _convolutions(inputs, (2 * eighth, 1)),
                _convolutions(inputs, (2 * eighth, 1), (4 * eighth, 3)),
                _convolutions(inputs, (eighth, 1), (eighth, 5)),
                nn.Sequential(nn.MaxPool2d(3, stride=1, padding=1)) + _convolutions(inputs, (eighth, 1)),
            ]
        )

    def forward(self, image: Tensor) -> Tensor:
        return torch.cat([branch(image) for branch in self.branches], dim=1).relu_()


def _convolutions(inputs: int, *shapes: tuple[int, int]) -> nn.Sequential:
    """One for each width and kernel size, with ReLU between them."""
    layers = nn.Sequential()
    for outputs, kernel in shapes:
        layers.extend([nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2), nn.ReLU(inplace=True)])
        inputs = outputs
    del layers[-1]
    return layers


class CnnWdLstm(nn.Module):
    """Two blocks of 1-D convolution and pooling, read by a weight-dropped LSTM."""

    def __init__(self, features: int, classes: int, weight_drop: float = 0.3) -> None:
        super().__init__()
        self.cnn = nn.Sequential(
            StepConv(1, 32, 3), StepPool(2), nn.ReLU(), StepConv(32, 64, 3), StepPool(2), nn.ReLU()
        )
        self.lstm = WeightDroppedLstm(64, 64, weight_drop)
        self.dense = Head(math.ceil(features / 4) * 64, classes)

    def forward(self, x: Tensor) -> Tensor:
        return self.dense(self.lstm(self.cnn(x[:, :, None])).flatten(1))


class WeightDroppedLstm(nn.Module):
    """An LSTM with dropout on its hidden-to-hidden matrix: one mask for all steps of a batch."""

    def __init__(self, inputs: int, units: int, weight_drop: float) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, units, batch_first=True)
        self.weight_drop = nn.Dropout(weight_drop)

    def forward(self, steps: Tensor) -> Tensor:
        from_input, recurrent, *biases = self.lstm.parameters()
        dropped = self.weight_drop(recurrent)
        # The function, not the layer: given another matrix, the layer would move all its weights on a GPU.
        rest = steps.new_zeros(1, len(steps), self.lstm.hidden_size)
        weights = [from_input, dropped, *biases]
        return torch.lstm(
            steps, (rest, rest), weights, True, 1, 0.0, self.training, bidirectional=False, batch_first=True
        )[0]
