"""ADFCNN-BiLSTM as a detector."""

from torch import nn

from nidsline.detectors.network import NetworkDetector
from nidsline.detectors.settings import AdfcnnSettings
from nidsline.networks.adfcnn_bilstm import AdfcnnBiLstm


class AdfcnnDetector(NetworkDetector[AdfcnnSettings]):
    def build(self) -> nn.Module:
        switches = {"deformable", "eca", "spatial_attention", "bilstm", "multi_head_attention", "dropout"}
        return AdfcnnBiLstm(len(self.task.classes), **self.settings.model_dump(include=switches))
