"""ADFCNN-BiLSTM as a detector."""

from torch import nn

from nidsline.detectors.network import NetworkDetector
from nidsline.detectors.settings import AdfcnnSettings
from nidsline.networks.adfcnn_bilstm import AdfcnnBiLstm


class AdfcnnDetector(NetworkDetector[AdfcnnSettings]):
    def build(self) -> nn.Module:
        settings = self.settings
        return AdfcnnBiLstm(
            len(self.task.classes),
            deformable=settings.deformable,
            eca=settings.eca,
            spatial_attention=settings.spatial_attention,
            bilstm=settings.bilstm,
            multi_head_attention=settings.multi_head_attention,
            dropout=settings.dropout,
        )
