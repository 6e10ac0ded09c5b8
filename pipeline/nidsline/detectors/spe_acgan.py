"""The three networks that the SPE-ACGAN paper trains on resampled rows."""

from torch import nn

from nidsline.detectors.base import Task
from nidsline.detectors.network import NetworkDetector
from nidsline.detectors.settings import CnnSettings, CnnWdLstmSettings, GoogLeNetSettings
from nidsline.networks.layers import GridCnn, GridShape, grid_shape
from nidsline.networks.spe_acgan import CnnWdLstm, GoogLeNet


def _grid(task: Task) -> GridShape:
    return grid_shape(len(task.features), (9, 9))


class CnnDetector(NetworkDetector[CnnSettings]):
    def build(self) -> nn.Module:
        return GridCnn(_grid(self.task), len(self.task.classes), widths=(32, 64))


class GoogLeNetDetector(NetworkDetector[GoogLeNetSettings]):
    def build(self) -> nn.Module:
        return GoogLeNet(_grid(self.task), len(self.task.classes))


class CnnWdLstmDetector(NetworkDetector[CnnWdLstmSettings]):
    def build(self) -> nn.Module:
        return CnnWdLstm(len(self.task.features), len(self.task.classes), self.settings.weight_drop)
