"""Class-weighted gradient-boosted trees, by XGBoost."""

import gzip
import shutil
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xgboost

from nidsline.detectors.base import Detector, Examples, Run
from nidsline.detectors.imbalance import class_weights
from nidsline.detectors.novelty import Prototypes
from nidsline.detectors.settings import BoostedSettings
from nidsline.errors import UserError

PROTOTYPES = 256
TREES = "trees.ubj.gz"  # gzip for its checksum: XGBoost can crash on a truncated model


class Boosted(Detector[BoostedSettings]):
    booster: xgboost.Booster
    prototypes: Prototypes

    @property
    def _novelty(self) -> float:
        """Distance ranks unseen attacks higher, but only costs accuracy where the likeliest class wins."""
        return self.settings.novelty if self.settings.false_alarm_budget else 0

    def fit(self, train: Examples, validation: Examples, checkpoints: Path | None = None) -> Run:
        settings, classes = self.settings, len(self.task.classes)
        device = _choose_device(settings.device)
        weights = class_weights(train.y, classes, settings.balance).astype(np.float32)
        training = xgboost.QuantileDMatrix(train.x, train.y, weight=weights[train.y])
        watched = [(training, "train_loss")]
        known = validation.y >= 0
        if known.any():
            # Unweighted: a handful of rare rows would otherwise decide when to stop, and stop too soon.
            held_out = xgboost.QuantileDMatrix(validation.x[known], validation.y[known], ref=training)
            watched.append((held_out, "validation_loss"))
        parameters = {
            "max_depth": settings.depth,
            "learning_rate": settings.learning_rate,
            "colsample_bytree": settings.column_share,
            "min_child_weight": 0.1,  # the default of 1 stops splitting before a rare class has a leaf
            "seed": settings.seed,
            "device": device,
        }
        softmax = {"objective": "multi:softprob", "num_class": classes}
        patience = settings.patience if known.any() else None
        curves: dict = {}
        booster = xgboost.train(
            parameters | ({"objective": "binary:logistic"} if classes == 2 else softmax),
            training,
            settings.rounds,
            evals=watched,
            evals_result=curves,
            early_stopping_rounds=patience,
            verbose_eval=False,
        )
        self.booster = booster[: booster.best_iteration + 1] if patience else booster
        self.booster.set_param({"device": "cpu"})
        if self._novelty:
            self.prototypes = Prototypes.fit(train, PROTOTYPES, settings.seed)
        losses = {name: next(iter(metrics.values())) for name, metrics in curves.items()}
        history = [
            {"epoch": index + 1} | {name: float(curve[index]) for name, curve in losses.items()}
            for index in range(booster.num_boosted_rounds())
        ]
        return Run(device, history)

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        if not len(x):
            return np.empty((0, len(self.task.classes)))
        scores = self.booster.inplace_predict(x).astype(np.float64)
        probabilities = np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores
        if self._novelty:
            probabilities[:, 0] /= np.maximum(self.prototypes.strangeness(x), 1) ** self._novelty
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities

    def contributions(
        self, x: np.ndarray, spans: Sequence[tuple[int, int]], benign: np.ndarray
    ) -> np.ndarray:
        """What each span adds, along the trees' own paths, to the likeliest attack's lead over Benign."""
        found = []
        for rows in np.split(x, range(10_000, len(x), 10_000)):
            each = self.booster.predict(xgboost.DMatrix(rows), pred_contribs=True, approx_contribs=True)
            if each.ndim == 3:  # (rows, classes, features and the bias)
                each = each[np.arange(len(rows)), 1 + each.sum(axis=2)[:, 1:].argmax(axis=1)] - each[:, 0]
            found.append(np.column_stack([each[:, start:stop].sum(axis=1) for start, stop in spans]))
        return np.concatenate(found)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / TREES).write_bytes(gzip.compress(self.booster.save_raw("ubj"), compresslevel=1, mtime=0))
        if self._novelty:
            self.prototypes.save(folder)

    def load(self, folder: Path) -> None:
        try:
            with gzip.open(folder / TREES) as file:
                if not (trees := bytearray(file.read())):
                    raise EOFError
            self.booster = xgboost.Booster(model_file=trees)
        except (OSError, EOFError, zlib.error, xgboost.core.XGBoostError) as error:
            raise UserError(f"{folder / TREES} is missing or damaged. Train the model again.") from error
        if self._novelty:
            self.prototypes = Prototypes.load(folder)


def _choose_device(name: str) -> str:
    built_for_cuda = xgboost.build_info()["USE_CUDA"]
    if name == "cpu" or (name == "auto" and not (built_for_cuda and shutil.which("nvidia-smi"))):
        return "cpu"
    # torch takes seconds to import, so it is asked only where a GPU is plausible.
    from nidsline.training.device import choose_device

    device = choose_device(name).type
    if not built_for_cuda:
        raise UserError("device is cuda, but this build of XGBoost has no GPU support. Set device to cpu.")
    return device
