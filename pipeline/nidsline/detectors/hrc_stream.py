"""HRC on a live stream: forecast the next window, gate it, and name its attacks."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nidsline.detectors.base import Detector, Predictions
from nidsline.detectors.settings import HrcSettings
from nidsline.errors import UserError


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
