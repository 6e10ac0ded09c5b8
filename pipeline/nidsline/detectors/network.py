"""A torch network as a detector. A subclass only has to build the network."""

from abc import abstractmethod
from copy import deepcopy
from dataclasses import fields
from pathlib import Path

import numpy as np
import torch
from torch import nn

from nidsline import plugins
from nidsline.detectors.base import Detector, Examples, FitSummary
from nidsline.detectors.imbalance import class_weights
from nidsline.detectors.settings import LOSSES, NetworkSettings, TrainingSettings
from nidsline.errors import UserError
from nidsline.networks.losses import EqualizationLoss, FocalLoss
from nidsline.training import loop
from nidsline.training.batches import RowBatches
from nidsline.training.checkpoint import History, discard_checkpoints, load_weights, save_weights
from nidsline.training.device import choose_device, to_device
from nidsline.training.inference import predict

WEIGHTS = "weights.safetensors"
TORCH_OPTIMIZERS = {"adamw": "AdamW", "adam": "Adam", "sgd": "SGD", "rmsprop": "RMSprop"}
PROBE_ROWS = 3
RESUMED = "An earlier attempt left a checkpoint, so the training time may cover only the last part."


class TorchDetector[SettingsT: TrainingSettings](Detector[SettingsT]):
    """Seeds, saves and loads one network, whatever it is trained to do."""

    network: nn.Module

    @abstractmethod
    def build(self) -> nn.Module:
        """The untrained network."""

    @abstractmethod
    def learn(
        self, train: Examples, validation: Examples, device: torch.device, checkpoints: Path | None
    ) -> History:
        """Train `self.network`."""

    def notes(self) -> list[str]:
        return []

    def fit(self, train: Examples, validation: Examples, checkpoints: Path | None = None) -> FitSummary:
        device = choose_device(self.settings.device)
        self.read_code()  # as part of the task, it keeps edited code from taking up an earlier checkpoint
        torch.manual_seed(self.settings.seed)
        self.network = self.build()
        resumed = bool(checkpoints and any(checkpoints.glob("*.checkpoint")))
        history = self.learn(train, validation, device, checkpoints)
        discard_checkpoints(checkpoints)
        return FitSummary(device.type, history, [*self.notes(), RESUMED] if resumed else self.notes())

    def save(self, folder: Path) -> None:
        save_weights(self.network, folder / WEIGHTS)

    def load(self, folder: Path) -> None:
        self.network = self.build()
        load_weights(self.network, folder / WEIGHTS)
        # `cuda` says where to train. The model must still score on a machine without a GPU.
        to_device(self.network, choose_device("cpu" if self.settings.device == "cpu" else "auto"))

    def plan(self) -> loop.TrainingPlan:
        settings = self.settings
        shared = settings.model_dump(include={field.name for field in fields(loop.TrainingPlan)})
        if settings.optimizer != "adamw" or settings.optimizer_options:
            shared["make_optimiser"] = self._optimiser
        return loop.TrainingPlan(name=settings.model, identity=f"{settings!r}{self.task}", **shared)

    def _optimiser(self, parameters: list[nn.Parameter]) -> torch.optim.Optimizer:
        settings, name = self.settings, self.settings.optimizer
        path = f"torch.optim:{TORCH_OPTIMIZERS[name]}" if name in TORCH_OPTIMIZERS else name
        if not issubclass(plugins.find_class(path, self.task.code), torch.optim.Optimizer):
            raise UserError(f"{path} is no torch.optim.Optimizer. Subclass that, or fix `optimizer`.")
        offered = {"params": parameters, "lr": settings.learning_rate, "weight_decay": settings.weight_decay}
        options = ({"momentum": 0.9} if name == "sgd" else {}) | settings.optimizer_options
        return plugins.build(path, options, self.task.code, **offered)


class NetworkDetector[SettingsT: NetworkSettings](TorchDetector[SettingsT]):
    """A network that maps rows to logits, under any loss."""

    reentrant = True  # several threads may score with the network at once

    def learn(
        self, train: Examples, validation: Examples, device: torch.device, checkpoints: Path | None
    ) -> History:
        rows = RowBatches(train.x, train.y, device), RowBatches(validation.x, validation.y, device)
        return loop.train(self.network, self.loss(train.y), *rows, self.plan(), checkpoints)

    def loss(self, y: np.ndarray) -> nn.Module:
        settings, classes = self.settings, len(self.task.classes)
        if settings.loss not in LOSSES:
            return self._own_loss(y)
        if settings.loss == "cross-entropy":
            return nn.CrossEntropyLoss()
        if settings.loss == "eqlv2":
            return EqualizationLoss(classes)
        if settings.loss == "balanced" or settings.focal_alpha == "per-class":
            alpha = torch.from_numpy(class_weights(y, classes, settings.balance))
        else:
            alpha = torch.full((classes,), settings.focal_alpha)
        return FocalLoss(alpha, settings.focal_gamma if settings.loss == "focal" else 0.0)

    def _own_loss(self, y: np.ndarray) -> nn.Module:
        """Tried on a copy of itself, as a loss may keep count of what it has seen."""
        path, code, classes = self.settings.loss, self.task.code, len(self.task.classes)
        counts = torch.from_numpy(np.bincount(y, minlength=classes)).float()
        loss = plugins.build(path, self.settings.loss_options, code, classes=classes, class_counts=counts)
        remedy = (
            f"A loss is a torch.nn.Module from logits (batch, {classes}) and classes (batch,) to one number."
        )
        if not isinstance(loss, nn.Module):
            raise UserError(f"{path} is no torch.nn.Module. {remedy}")
        with plugins.explained(path, code, remedy):
            logits = torch.zeros(PROBE_ROWS, classes, requires_grad=True)
            value = deepcopy(loss)(logits, torch.arange(PROBE_ROWS) % classes)
        if not (isinstance(value, torch.Tensor) and value.shape == () and value.requires_grad):
            raise UserError(f"{path} did not return a single number that has a gradient. {remedy}")
        return loss

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        logits = predict(self.network, x, self.settings.precision, reentrant=self.reentrant).astype(float)
        if self.settings.loss == "eqlv2":
            logits = -np.logaddexp(0, -logits)  # log sigmoid: the softmax then divides sigmoids by their sum
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
