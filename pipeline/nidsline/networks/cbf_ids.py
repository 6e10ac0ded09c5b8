"""CBF-IDS: Peng, Wu and Xiao, Applied Sciences 13(21):11629, 2023."""

import math
from itertools import pairwise

from torch import Tensor, nn

from nidsline.networks.layers import BiLstm, Grid, Head, Shape

KERNELS = (64, 128, 256)
UNITS = 64


class CbfIds(nn.Module):
    """Section 3.3. `convolutions` (0 to 3) and `bilstm` give the seven structures of Table 9."""

    def __init__(
        self, grid: Shape, classes: int, convolutions: int = 3, bilstm: bool = True, dropout: float = 0.5
    ) -> None:
        super().__init__()
        self.grid = Grid(grid)
        self.cnn = _cnn(KERNELS[:convolutions]) if convolutions else None
        steps, width = grid
        if convolutions:
            steps, width = math.prod((side - convolutions) // 2 for side in grid), KERNELS[convolutions - 1]
        self.summary = BiLstm(width, UNITS) if bilstm else nn.Flatten()
        self.dropout = nn.Dropout(dropout)
        self.dense = Head(2 * UNITS if bilstm else steps * width, classes)

    def forward(self, x: Tensor) -> Tensor:
        image = self.grid(x)  # (batch, 1, height, width)
        # The steps are the pooled positions or, without convolutions, the grid's rows.
        steps = image[:, 0] if self.cnn is None else self.cnn(image).flatten(2).transpose(1, 2)
        return self.dense(self.dropout(self.summary(steps)))


def _cnn(kernels: tuple[int, ...]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise((1, *kernels)):
        layers += [nn.Conv2d(inputs, outputs, 2), nn.ReLU(inplace=True)]
    # ReLU and max pooling commute, and pooling first leaves a quarter of the work.
    return nn.Sequential(*layers[:-1], nn.MaxPool2d(2), nn.ReLU(), nn.BatchNorm2d(kernels[-1]))
