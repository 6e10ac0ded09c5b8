"""How good a forecast of a stream is, beside the guess that the last state continues."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np


def forecast_scores(
    truth: np.ndarray,
    labels: np.ndarray,
    forecasted: np.ndarray,
    starts: Sequence[int],
    horizon: int,
    observed: np.ndarray | None = None,
) -> dict[str, Any]:
    """Score the forecast rows of a stream. Classes are indices: 0 is Benign, and any other an attack.

    In each capture, forecasts cover `horizon` rows each from its first `forecasted` row on. `persistence`
    repeats the true class of the last row before each window. `observed_persistence` repeats that row's
    `observed` class, a per-record classifier's answer, and so needs no labels.

    An onset is an attack row that follows a benign row. Its lead is the number of rows from the last
    row that the forecast saw to the onset. A figure with nothing to average is None.
    """
    rows, last_seen = _forecast_rows(forecasted, starts, horizon)
    actual = truth[rows]
    onsets = (actual != 0) & (truth[rows - 1] == 0)

    def scores(predicted: np.ndarray) -> dict[str, float | None]:
        return {
            "accuracy": _mean(predicted == actual),
            "binary_accuracy": _mean((predicted != 0) == (actual != 0)),
            "onset_recall": _mean(predicted[onsets] != 0),
            "lead_rows": _mean((rows - last_seen)[onsets & (predicted != 0)]),
        }

    guesses = {"forecast": labels[rows], "persistence": truth[last_seen]}
    if observed is not None:
        guesses["observed_persistence"] = observed[last_seen]
    counts = {"rows": len(rows), "horizon": horizon, "onsets": int(onsets.sum())}
    return counts | {name: scores(guess) for name, guess in guesses.items()}


def _forecast_rows(
    forecasted: np.ndarray, starts: Sequence[int], horizon: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have a forecast, and for each the last row that its forecast saw."""
    rows, last_seen = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for first, last in pairwise([*sorted({0, *starts}), len(forecasted)]):
        covered = first + np.flatnonzero(forecasted[first:last])
        rows.append(covered)
        last_seen.append(covered - np.arange(len(covered)) % horizon - 1)
    return np.concatenate(rows), np.concatenate(last_seen)


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None
