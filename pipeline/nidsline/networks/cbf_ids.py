"""CBF-IDS: Peng, Wu and Xiao, Applied Sciences 13(21):11629, 2023."""

import math
from itertools import pairwise

from torch import Tensor, nn

from nidsline.networks.layers import BiLstm, GridShape, Head, StepNorm, ToGrid

KERNELS = (64, 128, 256)
UNITS = 64


class CbfIds(nn.Module):
    """Section 3.3. `convolutions` (0 to 3) and `bilstm` give the seven structures of Table 9.

    Without `pool_edges`, pooling drops an odd last row or column, and the features in it are never seen.
    """

    def __init__(
        self,
        grid: GridShape,
        classes: int,
        convolutions: int = 3,
        bilstm: bool = True,
        dropout: float = 0.5,
        pool_edges: bool = True,
    ) -> None:
        super().__init__()
        self.grid = ToGrid(grid)
        # The steps are the pooled positions or, without convolutions, the grid's rows.
        self.steps = CbfCnn(KERNELS[:convolutions], pool_edges) if convolutions else nn.Flatten(1, 2)
        steps, width = grid
        if convolutions:
            steps = math.prod((side - convolutions + pool_edges) // 2 for side in grid)
            width = KERNELS[convolutions - 1]
        self.summary = BiLstm(width, UNITS) if bilstm else nn.Flatten()
        self.dropout = nn.Dropout(dropout)
        self.dense = Head(2 * UNITS if bilstm else steps * width, classes)

    def forward(self, x: Tensor) -> Tensor:
        steps = self.steps(self.grid(x))  # (batch, steps, width)
        return self.dense(self.dropout(self.summary(steps)))


class CbfCnn(nn.Module):
    """Section 3.3.1: 2 by 2 convolutions with ReLU, max pooling and batch norm."""

    def __init__(self, kernels: tuple[int, ...], pool_edges: bool) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for inputs, outputs in pairwise((1, *kernels)):
            self.layers.extend([nn.Conv2d(inputs, outputs, 2), nn.ReLU(inplace=True)])
        self.layers.append(nn.MaxPool2d(2, ceil_mode=pool_edges))
        self.norm = StepNorm(kernels[-1])

    def forward(self, image: Tensor) -> Tensor:
        return self.norm(self.layers(image).flatten(2).mT)  # (batch, positions, kernels)
