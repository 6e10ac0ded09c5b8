"""HRC: choose features, forecast the stream's next window, gate the forecast, and name its attacks."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.ensemble import ExtraTreesClassifier
from torch import nn

from nidsline.detectors.base import Detector, Examples, Predictions, Predictor, Task
from nidsline.detectors.boosted import Boosted
from nidsline.detectors.imbalance import in_chunks, stratified_folds, stratified_sample
from nidsline.detectors.network import NetworkDetector, TorchDetector
from nidsline.detectors.settings import (
    BoostedSettings,
    ClassicalSettings,
    HrcSettings,
    NetworkSettings,
    SvmSettings,
    TrainingSettings,
)
from nidsline.errors import UserError
from nidsline.networks.hrc import (
    RECURRENT,
    Forecaster,
    attack_classifier,
    legacy_cnn1d_forecaster,
    legacy_recurrent_classifier,
)
from nidsline.training import loop
from nidsline.training.batches import WindowBatches
from nidsline.training.checkpoint import History
from nidsline.training.inference import predict

SELECTED = "selected.json"
SELECTION_ROWS = 100_000
RECORD_ROWS = 100_000
ATTACK_ROWS = 20_000
SCORED_WINDOWS = 32


class _WithLegacy[SettingsT: TrainingSettings](TorchDetector[SettingsT]):
    """Three networks had another structure in released models. Only the stored weights tell which."""

    legacy = False

    def load(self, folder: Path) -> None:
        try:
            super().load(folder)
        except UserError:
            self.legacy = True
            super().load(folder)


class Hrc(_WithLegacy[HrcSettings]):
    selected: list[int]  # the columns that the forecaster and the attack classifier read

    def __init__(self, settings: HrcSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.width = min(settings.selected_features, len(task.features))
        self.per_record = Boosted(_boosting(settings, rounds=30, balance=0.5), task)
        self.classifier = _attack_detector(settings, Task(("",) * self.width, task.classes[1:]))

    def build(self) -> nn.Module:
        settings = self.settings
        sizes = self.width + 2, settings.look_back, settings.horizon
        if self.legacy and settings.forecaster == "cnn1d":
            return legacy_cnn1d_forecaster(*sizes)
        return Forecaster(settings.forecaster, *sizes)

    def learn(
        self, train: Examples, validation: Examples, device: torch.device, checkpoints: Path | None
    ) -> History:
        settings = self.settings
        span = settings.look_back + settings.horizon
        if np.diff([*train.starts, len(train.y)]).max() < span:
            raise UserError(
                f"hrc needs {span} training rows in one capture. Add rows, or lower look_back or horizon."
            )
        if not train.y.any():
            raise UserError("hrc has no attack among its training rows. Use a split that gives it some.")
        self.selected = self._select_features(train)
        self.classifier.fit(self._attacks(train), self._attacks(validation))
        self._fit_on_sample(self.per_record, train, np.arange(len(train.y)))
        if settings.true_labels:
            states = train.y != 0, validation.y != 0
        else:
            validation_states = self.per_record.predict_proba(validation.x)[:, 0] < 0.5
            states = self._out_of_fold_states(train), validation_states
        return loop.train(
            self.network,
            nn.L1Loss(),
            self._windows(train, states[0], device, settings.stride),
            self._windows(validation, states[1], device, settings.horizon),
            replace(self.plan(), name="hrc forecaster"),
            checkpoints,
        )

    def notes(self) -> list[str]:
        chosen = ", ".join(self.task.features[column] for column in self.selected)
        notes = [f"The forecaster reads these features: {chosen}."]
        if self.settings.true_labels:
            notes.append(
                "The forecaster reads the true labels of past rows, which no deployment has. "
                "This model cannot score unlabelled files."
            )
        return notes

    def stream(self) -> Predictor:
        def forecast(windows: np.ndarray) -> np.ndarray:
            return predict(self.network, windows, self.settings.precision, SCORED_WINDOWS)

        return HrcPredictor(self.settings, self.selected, self.per_record, forecast, self.classifier)

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        """Takes `x` as one whole capture."""
        return self.stream()(x, None).probabilities

    def contributions(
        self, x: np.ndarray, spans: Sequence[tuple[int, int]], benign: np.ndarray
    ) -> np.ndarray:
        """For the rows before the first forecast, which alone are judged by their own features."""
        return self.per_record.contributions(x, spans, benign)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.per_record.save(folder / "per-record")
        self.classifier.save(folder / "classifier")
        (folder / SELECTED).write_text(json.dumps(self.selected))

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.per_record.load(folder / "per-record")
        self.classifier.load(folder / "classifier")
        try:
            self.selected = json.loads((folder / SELECTED).read_text())
        except (OSError, ValueError) as error:
            raise UserError(f"{folder / SELECTED} is missing or damaged. Train the model again.") from error

    def _select_features(self, train: Examples) -> list[int]:
        """Section 2.2: the features that extra trees find most important."""
        rows = stratified_sample(train.y, SELECTION_ROWS, self.settings.seed)
        trees = ExtraTreesClassifier(50, random_state=self.settings.seed, n_jobs=-1)
        importance = trees.fit(train.x[rows], train.y[rows]).feature_importances_
        return np.argsort(-importance, kind="stable")[: self.width].tolist()

    def _attacks(self, examples: Examples) -> Examples:
        """The attack rows alone, with the selected features, and their classes counted from 0."""
        rows = np.flatnonzero(examples.y > 0)
        rows = rows[stratified_sample(examples.y[rows], ATTACK_ROWS, self.settings.seed)]
        return Examples(examples.x[np.ix_(rows, self.selected)], examples.y[rows] - 1)

    def _fit_on_sample(self, model: Boosted, train: Examples, rows: np.ndarray) -> None:
        rows = rows[stratified_sample(train.y[rows], RECORD_ROWS, self.settings.seed)]
        model.fit(train.take(rows), validation=train.take(slice(0)))

    def _out_of_fold_states(self, train: Examples) -> np.ndarray:
        """Whether each row looks like an attack, to a classifier that has not seen it."""
        states = np.empty(len(train.y), bool)
        model = Boosted(self.per_record.settings, self.task)
        for seen, unseen in stratified_folds(train.y, self.settings.folds, self.settings.seed):
            self._fit_on_sample(model, train, seen)
            for rows in in_chunks(unseen):
                states[rows] = model.predict_proba(train.x[rows])[:, 0] < 0.5
        return states

    def _windows(
        self, examples: Examples, states: np.ndarray, device: torch.device, stride: int
    ) -> WindowBatches:
        features = examples.x[:, self.selected]
        return WindowBatches(
            with_states(features, states),
            with_states(features, examples.y != 0),
            examples.starts,
            device,
            look_back=self.settings.look_back,
            horizon=self.settings.horizon,
            stride=stride,
            limit=self.settings.max_windows,
        )


class _AttackNetwork(_WithLegacy[NetworkSettings], NetworkDetector[NetworkSettings]):
    def build(self) -> nn.Module:
        kind = self.settings.model
        build = legacy_recurrent_classifier if self.legacy and kind in RECURRENT else attack_classifier
        return build(kind, len(self.task.features), len(self.task.classes))

    def plan(self) -> loop.TrainingPlan:
        return replace(super().plan(), name="hrc classifier")


def _boosting(settings: HrcSettings, **changes: Any) -> BoostedSettings:
    """`cuda` is asked of the networks. The trees follow only if this build of XGBoost can."""
    return BoostedSettings(
        seed=settings.seed, device="cpu" if settings.device == "cpu" else "auto", **changes
    )


def _attack_detector(settings: HrcSettings, task: Task) -> Detector:
    """One of the seven classifiers of Table 3."""
    kind, seed = settings.classifier, settings.seed
    if kind in ("logistic", "svc") or len(task.classes) == 1:  # one attack class leaves nothing to learn
        from nidsline.detectors.classical import Logistic, Svm

        if kind == "svc":
            return Svm(SvmSettings(seed=seed), task)
        return Logistic(ClassicalSettings(model=kind, seed=seed), task)
    if kind == "xgboost":
        return Boosted(_boosting(settings), task)
    training = NetworkSettings(
        **settings.model_dump(include={"seed", "device", "cuda_graph"}),
        model=kind,
        epochs=settings.classifier_epochs,
        batch_size=128,
        learning_rate=1e-2,
        patience=None,  # a stream's validation rows often hold a single kind of attack
        precision="float32",
    )
    return _AttackNetwork(training, task)


def with_states(features: np.ndarray, is_attack: np.ndarray) -> np.ndarray:
    """The forecaster's columns: the features, then normal and anomaly, one-hot."""
    return np.column_stack([features, ~is_attack, is_attack]).astype(np.float32)


def gate_score(anomaly: np.ndarray, threshold: float) -> np.ndarray:
    """Equation 19 on forecast windows (windows, horizon), as a score that passes 0.5 when the gate opens.

    Under `threshold` of a window is normal just when its k-th least anomalous record is not normal,
    with k the fewest normal records that keep the gate shut.
    """
    horizon = anomaly.shape[1]
    k = np.searchsorted(np.arange(horizon + 1) / horizon, threshold)
    return np.sort(anomaly, axis=1)[:, k - 1]


class HrcPredictor:
    """Forecasts after `look_back` rows, then every `horizon` rows. A row gets the forecast made for it."""

    def __init__(
        self,
        settings: HrcSettings,
        selected: list[int],
        per_record: Detector,
        forecaster: Callable[[np.ndarray], np.ndarray],
        classifier: Detector,
    ) -> None:
        self._settings = settings
        self._selected = selected
        self._per_record = per_record
        self._forecaster = forecaster
        self._classifier = classifier
        self._seen = 0
        self._past = np.empty((0, len(selected) + 2), np.float32)
        # The latest forecast, (1, horizon, ...). Until there is one, a blank that is never reported.
        self._latest: tuple[np.ndarray, ...] = (
            np.zeros((1, settings.horizon, len(per_record.task.classes))),
            np.zeros((1, settings.horizon), np.int64),
            np.zeros((1, settings.horizon)),
        )

    def __call__(self, x: np.ndarray, truth: np.ndarray | None) -> Predictions:
        look_back, horizon = self._settings.look_back, self._settings.horizon
        own = self._per_record.predict_proba(x)
        windows = self._advance(with_states(x[:, self._selected], self._states(own, truth)))
        forecasts = self._latest
        if len(windows):
            forecasts = tuple(map(np.concatenate, zip(forecasts, self._forecast(windows), strict=True)))
        self._latest = tuple(part[-1:].copy() for part in forecasts)
        probabilities, labels, anomaly = forecasts

        rows = np.arange(self._seen - len(x), self._seen)
        earlier = self._forecasts_made(self._seen - len(x))
        covering = self._forecasts_made(rows) - earlier, (rows - look_back) % horizon
        latest = self._forecasts_made(rows + 1) - earlier
        forecasted, forecasting = rows >= look_back, rows + 1 >= look_back
        names = np.array(self._per_record.task.classes)
        commonest = (labels[:, :, None] == np.arange(len(names))).sum(axis=1).argmax(axis=1)
        return Predictions(
            np.where(forecasted[:, None], probabilities[covering], own),
            np.where(forecasted, labels[covering], own.argmax(axis=1)),
            {
                "forecasted": forecasted,
                "ungated_score": np.where(forecasted, anomaly[covering], np.nan),
                "forecast_label": np.where(forecasting, names[commonest[latest]], ""),
                "forecast_score": np.where(forecasting, 1 - probabilities[latest, 0, 0], np.nan),
                "observed_label": names[own.argmax(axis=1)],
            },
        )

    def _states(self, own: np.ndarray, truth: np.ndarray | None) -> np.ndarray:
        if not self._settings.true_labels:
            return own[:, 0] < 0.5
        if truth is None:
            raise UserError(
                "This hrc model reads the true labels of past rows, and these rows have none. "
                "Score a labelled file, or train with true_labels set to false."
            )
        return truth != 0

    def _forecasts_made(self, rows: np.ndarray | int) -> np.ndarray:
        """How many forecasts exist once this many rows have arrived."""
        return np.maximum((rows - self._settings.look_back) // self._settings.horizon + 1, 0)

    def _advance(self, arrivals: np.ndarray) -> np.ndarray:
        """Take in rows, and return views of the windows that they complete: (windows, look_back, columns)."""
        look_back, horizon = self._settings.look_back, self._settings.horizon
        series = np.concatenate([self._past, arrivals])
        next_start = int(self._forecasts_made(self._seen)) * horizon - (self._seen - len(self._past))
        self._seen += len(arrivals)
        self._past = series[-look_back:].copy()
        if len(series) < look_back:
            return np.empty((0, look_back, series.shape[1]), np.float32)
        return sliding_window_view(series, look_back, axis=0)[next_start::horizon].swapaxes(1, 2)

    def _forecast(self, windows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each forecast record's probabilities, gated label, and anomaly score before the gate."""
        future = self._forecaster(windows)  # (windows, horizon, columns)
        anomaly = np.clip((1 + future[:, :, -1].astype(np.float64) - future[:, :, -2]) / 2, 0, 1)
        score = gate_score(anomaly, self._settings.gate)[:, None, None]
        records = np.ascontiguousarray(future[:, :, :-2]).reshape(anomaly.size, -1)
        attacks = self._classifier.predict_proba(records).reshape(*anomaly.shape, -1)
        benign = np.broadcast_to(1 - score, (*anomaly.shape, 1))
        labels = np.where(score[:, 0] > 0.5, attacks.argmax(axis=2) + 1, 0)
        return np.concatenate([benign, score * attacks], axis=2), labels, anomaly
