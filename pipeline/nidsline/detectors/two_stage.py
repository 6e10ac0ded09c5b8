"""The two-stage model's training: pretraining, the out-of-fold anomaly probability, then the CNN."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from nidsline.detectors.base import Examples
from nidsline.detectors.imbalance import in_chunks, stratified_folds
from nidsline.detectors.network import NetworkDetector
from nidsline.detectors.settings import TwoStageSettings
from nidsline.networks.two_stage import AnomalyProbability, TwoStage
from nidsline.training import loop
from nidsline.training.batches import RowBatches
from nidsline.training.checkpoint import History
from nidsline.training.inference import predict


class TwoStageDetector(NetworkDetector[TwoStageSettings]):
    network: TwoStage

    def build(self) -> nn.Module:
        return TwoStage(len(self.task.features), len(self.task.classes))

    def learn(
        self, train: Examples, validation: Examples, device: torch.device, checkpoints: Path | None
    ) -> History:
        settings, plan, anomaly = self.settings, self.plan(), self.network.anomaly
        stage_one_plan = replace(plan, single_threaded=True)
        loop.train(
            anomaly.stage_one.autoencoder(),
            nn.MSELoss(),
            RowBatches(train.x, None, device),
            RowBatches(validation.x, None, device),
            replace(stage_one_plan, name="two-stage pretraining", epochs=settings.pretrain_epochs),
            checkpoints,
        )

        def fine_tune(network: AnomalyProbability, only: np.ndarray | None, name: str) -> None:
            loop.train(
                network.stage_one,
                nn.CrossEntropyLoss(),
                RowBatches(train.x, train.y != 0, device, only),
                RowBatches(validation.x, validation.y != 0, device),
                replace(stage_one_plan, name=name, epochs=settings.finetune_epochs),
                checkpoints,
            )

        # On rows that stage one has seen, P is too good, and stage two would learn to trust it blindly.
        out_of_fold = np.empty((len(train.x), 1), np.float32)
        for fold, (seen, unseen) in enumerate(stratified_folds(train.y, settings.folds, settings.seed), 1):
            copy = deepcopy(anomaly)
            fine_tune(copy, seen, f"two-stage fold {fold}")
            for rows in in_chunks(unseen):
                out_of_fold[rows] = predict(copy, train.x[rows], plan.precision)
        fine_tune(anomaly, None, "two-stage BiLSTM")
        on_validation = predict(anomaly, validation.x, plan.precision)

        return loop.train(
            self.network.stage_two,
            self.loss(train.y),
            RowBatches(train.x, train.y, device, extra=out_of_fold),
            RowBatches(validation.x, validation.y, device, extra=on_validation),
            replace(plan, name="two-stage CNN"),
            checkpoints,
        )
