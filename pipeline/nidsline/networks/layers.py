"""Layers that several networks share."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

type GridShape = tuple[int, int]


def grid_shape(features: int, preferred: GridShape | None = None) -> GridShape:
    """The preferred grid if the features fit it, else the smallest square of at least 5 by 5."""
    if preferred is not None and features <= math.prod(preferred):
        return preferred
    side = max(5, math.isqrt(features - 1) + 1)
    return side, side


class ToGrid(nn.Module):
    """Lays rows out as one-channel images, padded with zeros."""

    def __init__(self, shape: GridShape) -> None:
        super().__init__()
        self.shape = shape

    def forward(self, x: Tensor) -> Tensor:
        padded = functional.pad(x, (0, math.prod(self.shape) - x.shape[1]))
        return padded.view(-1, *self.shape, 1).permute(0, 3, 1, 2)  # (batch, 1, height, width), channels last


class Head(nn.Linear):
    """An output layer that stays in float32: bfloat16 logits would give many rows the same score."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


class BiLstm(nn.Module):
    """Sums up a sequence as the last state of each direction."""

    def __init__(self, inputs: int, units: int, layers: int = 1) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, units, layers, batch_first=True, bidirectional=True)

    def forward(self, steps: Tensor) -> Tensor:
        _, (last, _) = self.lstm(steps)  # (2 * layers, batch, units)
        return torch.cat([last[-2], last[-1]], dim=1)


class GridBiLstm(nn.Sequential):
    """A BiLSTM that reads the grid's rows as its steps. Gives (batch, 2 * units)."""

    def __init__(self, grid: GridShape, units: int, layers: int = 1) -> None:
        super().__init__(ToGrid(grid), nn.Flatten(1, 2), BiLstm(grid[1], units, layers))


class GridCnn(nn.Sequential):
    """A classifier with one block of 3 by 3 convolution and max pooling per width, then two dense layers."""

    def __init__(self, grid: GridShape, classes: int, widths: tuple[int, ...]) -> None:
        blocks: list[nn.Module] = []
        for inputs, outputs in pairwise((1, *widths)):
            # ReLU and max pooling commute, and pooling first leaves a quarter of the work.
            blocks += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.MaxPool2d(2, ceil_mode=True), nn.ReLU()]
        cells = math.prod(math.ceil(side / 2 ** len(widths)) for side in grid)
        super().__init__(
            ToGrid(grid), *blocks, nn.Flatten(), Perceptron(cells * widths[-1], classes, widths=(128,))
        )


class Perceptron(nn.Sequential):
    """Dense layers with ReLU, then an output layer."""

    def __init__(self, features: int, outputs: int, widths: tuple[int, ...]) -> None:
        hidden = [layer for pair in pairwise((features, *widths)) for layer in (nn.Linear(*pair), nn.ReLU())]
        super().__init__(*hidden, Head(widths[-1], outputs))


class StepNorm(nn.BatchNorm1d):
    """Batch norm over (batch, steps, channels), which is several times faster than over channels first."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(0, 1)).view_as(input)


class _OverSteps(nn.Module):
    """Runs a 2-D layer on (batch, steps, channels) as an image one pixel high, which is channels last."""

    def forward(self, input: Tensor) -> Tensor:
        image = input.unsqueeze(1).permute(0, 3, 1, 2)
        return super().forward(image).permute(0, 2, 3, 1).squeeze(1)


class StepConv(_OverSteps, nn.Conv2d):
    """A 1-D convolution."""

    def __init__(self, inputs: int, outputs: int, kernel: int, padded: bool = True) -> None:
        super().__init__(inputs, outputs, (1, kernel), padding=(0, kernel // 2 if padded else 0))


class StepPool(_OverSteps, nn.MaxPool2d):
    """1-D max pooling. It rounds up, so no step is dropped and one always stays."""

    def __init__(self, size: int) -> None:
        super().__init__((1, size), ceil_mode=True)
