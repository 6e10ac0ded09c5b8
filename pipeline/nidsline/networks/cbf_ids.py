"""CBF-IDS: Peng, Wu and Xiao, Applied Sciences 13(21):11629, 2023."""

import math
from itertools import pairwise

from torch import Tensor, nn

from nidsline.networks.layers import BiLstm, Grid, Head, Shape, StepNorm
from nidsline.networks.patches import PatchCnn

KERNELS = (64, 128, 256)
UNITS = 64


class CbfIds(nn.Module):
    """Section 3.3. `convolutions` (0 to 3) and `bilstm` give the seven structures of Table 9.

    Without `pool_edges`, pooling drops an odd last row or column, and the features in it are never seen.
    `sparse` says that rows are mostly zeros, and changes only the speed.
    """

    def __init__(
        self,
        grid: Shape,
        classes: int,
        convolutions: int = 3,
        bilstm: bool = True,
        dropout: float = 0.5,
        pool_edges: bool = True,
        sparse: bool = False,
    ) -> None:
        super().__init__()
        self.grid = Grid(grid)
        # The steps are the pooled positions or, without convolutions, the grid's rows.
        self.steps = _Cnn(KERNELS[:convolutions], pool_edges, sparse) if convolutions else nn.Flatten(1, 2)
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


class _Cnn(nn.Module):
    """Section 3.3.1: convolutions with ReLU, max pooling and batch norm."""

    def __init__(self, kernels: tuple[int, ...], pool_edges: bool, sparse: bool) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise((1, *kernels)):
            layers += [nn.Conv2d(inputs, outputs, 2), nn.ReLU(inplace=True)]
        # Pooling commutes with the last ReLU, and saves most of its work.
        self.layers = PatchCnn(*layers[:-1], nn.MaxPool2d(2, ceil_mode=pool_edges), nn.ReLU(), sparse=sparse)
        self.norm = StepNorm(kernels[-1])

    def forward(self, image: Tensor) -> Tensor:
        steps = self.layers(image).permute(2, 3, 0, 1).flatten(0, 1)  # (steps, batch, width), as LSTMs run
        return self.norm(steps).transpose(0, 1)
