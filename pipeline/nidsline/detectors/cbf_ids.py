"""CBF-IDS, and the three networks that its paper compares it with."""

from dataclasses import replace

from torch import nn

from nidsline.detectors.base import Task
from nidsline.detectors.network import NetworkDetector
from nidsline.detectors.settings import BiLstmSettings, CbfIdsSettings, Cnn3Settings, DnnSettings
from nidsline.networks.cbf_ids import CbfIds
from nidsline.networks.layers import GridBiLstm, GridCnn, GridShape, Head, Perceptron, grid_shape
from nidsline.training.loop import TrainingPlan
from nidsline.training.patches import share_patches

GRIDS = {"nsl-kdd": (11, 11), "kdd99": (11, 11), "unsw-nb15": (14, 14), "cicflowmeter": (13, 6)}


def _grid(task: Task) -> GridShape:
    return grid_shape(len(task.features), GRIDS.get(task.format))


class CbfIdsDetector(NetworkDetector[CbfIdsSettings]):
    def build(self) -> nn.Module:
        structure = self.settings.model_dump(include={"convolutions", "bilstm", "dropout", "pool_edges"})
        network = CbfIds(_grid(self.task), len(self.task.classes), **structure)
        mostly_one_hot = 2 * sum("=" in name for name in self.task.features) > len(self.task.features)
        return share_patches(network) if mostly_one_hot else network


class Cnn3Detector(NetworkDetector[Cnn3Settings]):
    def build(self) -> nn.Module:
        return GridCnn(_grid(self.task), len(self.task.classes), widths=(32, 64, 128))


class BiLstmDetector(NetworkDetector[BiLstmSettings]):
    def build(self) -> nn.Module:
        return nn.Sequential(GridBiLstm(_grid(self.task), 64, layers=2), Head(128, len(self.task.classes)))

    def plan(self) -> TrainingPlan:
        return replace(super().plan(), single_threaded=True)


class DnnDetector(NetworkDetector[DnnSettings]):
    def build(self) -> nn.Module:
        return Perceptron(len(self.task.features), len(self.task.classes), widths=(30,) * 5)
