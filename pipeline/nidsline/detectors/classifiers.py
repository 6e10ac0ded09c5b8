"""The detectors that are one network, trained once: each has only to build it."""

from dataclasses import replace

from torch import nn

from nidsline.detectors.base import Task
from nidsline.detectors.network import NetworkDetector
from nidsline.detectors.settings import AdfcnnSettings, CbfIdsSettings, CnnWdLstmSettings, NetworkSettings
from nidsline.networks.adfcnn_bilstm import AdfcnnBiLstm
from nidsline.networks.cbf_ids import CbfIds
from nidsline.networks.layers import GridBiLstm, GridCnn, GridShape, Head, Perceptron, grid_shape
from nidsline.networks.spe_acgan import CnnWdLstm, GoogLeNet
from nidsline.training.loop import TrainingPlan
from nidsline.training.patches import accelerate

CBF_GRIDS = {"nsl-kdd": (11, 11), "kdd99": (11, 11), "unsw-nb15": (14, 14), "cicflowmeter": (13, 6)}
SPE_GRID = (9, 9)


def _cbf_grid(task: Task) -> GridShape:
    return grid_shape(len(task.features), CBF_GRIDS.get(task.format))


class CbfIdsDetector(NetworkDetector[CbfIdsSettings]):
    def build(self) -> nn.Module:
        structure = self.settings.model_dump(include={"convolutions", "bilstm", "dropout", "pool_edges"})
        network = CbfIds(_cbf_grid(self.task), len(self.task.classes), **structure)
        mostly_one_hot = 2 * sum("=" in name for name in self.task.features) > len(self.task.features)
        return accelerate(network, sparse=mostly_one_hot)


class Cnn3Detector(NetworkDetector[NetworkSettings]):
    def build(self) -> nn.Module:
        return GridCnn(_cbf_grid(self.task), len(self.task.classes), widths=(32, 64, 128))


class BiLstmDetector(NetworkDetector[NetworkSettings]):
    def build(self) -> nn.Module:
        bilstm = GridBiLstm(_cbf_grid(self.task), 64, layers=2)
        return nn.Sequential(bilstm, Head(128, len(self.task.classes)))

    def plan(self) -> TrainingPlan:
        return replace(super().plan(), single_threaded=True)


class DnnDetector(NetworkDetector[NetworkSettings]):
    def build(self) -> nn.Module:
        return Perceptron(len(self.task.features), len(self.task.classes), widths=(30,) * 5)


class AdfcnnDetector(NetworkDetector[AdfcnnSettings]):
    def build(self) -> nn.Module:
        switches = {"deformable", "eca", "spatial_attention", "bilstm", "multi_head_attention", "dropout"}
        return AdfcnnBiLstm(len(self.task.classes), **self.settings.model_dump(include=switches))


class CnnDetector(NetworkDetector[NetworkSettings]):
    def build(self) -> nn.Module:
        return GridCnn(grid_shape(len(self.task.features), SPE_GRID), len(self.task.classes), widths=(32, 64))


class GoogLeNetDetector(NetworkDetector[NetworkSettings]):
    def build(self) -> nn.Module:
        return GoogLeNet(grid_shape(len(self.task.features), SPE_GRID), len(self.task.classes))


class CnnWdLstmDetector(NetworkDetector[CnnWdLstmSettings]):
    def build(self) -> nn.Module:
        return CnnWdLstm(len(self.task.features), len(self.task.classes), self.settings.weight_drop)
