"""The two-stage model: Wang, Journal of Information Processing Systems 19(5):688-701, 2023."""

import torch
from torch import Tensor, nn

from nidsline.networks.layers import GridBiLstm, GridCnn, Head, grid_shape

UNITS = 64


class StageOne(nn.Module):
    """A BiLSTM over the grid's rows, whose softmax gives the anomaly probability P (section 3.1)."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.features = features
        self.bilstm = GridBiLstm(grid_shape(features), UNITS)
        self.dense = Head(2 * UNITS, 2)

    def forward(self, x: Tensor) -> Tensor:
        return self.dense(self.bilstm(x))  # logits of normal and abnormal

    def autoencoder(self) -> nn.Module:
        """A network that shares the BiLSTM, so that teaching it to rebuild rows pretrains this one."""
        return nn.Sequential(self.bilstm, Head(2 * UNITS, self.features))


class AnomalyProbability(nn.Module):
    """P, as a column (batch, 1)."""

    def __init__(self, stage_one: StageOne) -> None:
        super().__init__()
        self.stage_one = stage_one

    def forward(self, x: Tensor) -> Tensor:
        return self.stage_one(x).softmax(dim=1)[:, 1:]


class TwoStage(nn.Module):
    """P joins the features, and a CNN classifies the grid that they make together."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.anomaly = AnomalyProbability(StageOne(features))
        self.stage_two = GridCnn(grid_shape(features + 1), classes, widths=(32, 64))

    def forward(self, x: Tensor) -> Tensor:
        return self.stage_two(torch.cat([x, self.anomaly(x)], dim=1))
