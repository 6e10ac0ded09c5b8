"""The scores. All but the AUC come from a confusion matrix, with truth in rows and Benign first."""

from collections.abc import Sequence
from typing import Any

import numpy as np

HEADLINES = ("accuracy", "macro_f1", "mcc", "detection_rate", "false_positive_rate")
CURVE_POINTS = 200
FEWEST_TO_ASSESS = 30  # rows of a class


def confusion(truth: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(truth * classes + labels, minlength=classes**2).reshape(classes, classes)


def _ratio(above: np.ndarray, below: np.ndarray, otherwise: float = 0) -> np.ndarray:
    return np.divide(above, below, out=np.full(np.shape(below), otherwise, float), where=below != 0)


def per_class(matrix: np.ndarray) -> dict[str, np.ndarray]:
    """Like `overall`, this takes one matrix or a stack of them."""
    hits, support, called = matrix.diagonal(0, -2, -1), matrix.sum(-1), matrix.sum(-2)
    return {
        "precision": _ratio(hits, called),
        "recall": _ratio(hits, support),
        "f1": _ratio(2 * hits, support + called),
    }


def overall(matrix: np.ndarray) -> dict[str, np.ndarray]:
    """As in scikit-learn, the macro average is over the classes that are either present or predicted."""
    matrix = matrix.astype(float)
    support, called, each = matrix.sum(-1), matrix.sum(-2), per_class(matrix)
    rows, hits = support.sum(-1), np.trace(matrix, 0, -2, -1)
    spreads = (rows**2 - (support**2).sum(-1)) * (rows**2 - (called**2).sum(-1))
    large = support >= FEWEST_TO_ASSESS
    return {
        "accuracy": hits / rows,
        "macro_f1": each["f1"].sum(-1) / (support + called > 0).sum(-1),
        "macro_f1_large_classes": _ratio((each["f1"] * large).sum(-1), large.sum(-1), np.nan),
        **{
            f"weighted_{name}": (each[name] * support).sum(-1) / rows
            for name in ("f1", "precision", "recall")
        },
        "mcc": _ratio(hits * rows - (support * called).sum(-1), np.sqrt(spreads)),
        "detection_rate": _ratio(matrix[..., 1:, 1:].sum((-2, -1)), support[..., 1:].sum(-1), np.nan),
        "false_positive_rate": _ratio(matrix[..., 0, 1:].sum(-1), support[..., 0], np.nan),
    }


def plain(value: Any) -> float | None:
    """A score that the test rows cannot give, for want of attacks or of benign rows, is None."""
    return None if np.isnan(value) else float(value)


def _ranked(is_attack: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Attacks and benign rows alerted on, as the threshold falls through each distinct score."""
    rank = np.unique(-scores, return_inverse=True)[1]
    caught, alarms = (np.r_[0, np.bincount(rank, weights=side).cumsum()] for side in (is_attack, ~is_attack))
    return caught, alarms


def auc(is_attack: np.ndarray, scores: np.ndarray) -> float | None:
    caught, alarms = _ranked(is_attack, scores)
    return plain(_ratio(np.trapezoid(caught, alarms), caught[-1] * alarms[-1], np.nan))


def curve(is_attack: np.ndarray, scores: np.ndarray) -> dict[str, list[float]]:
    """Points of the ROC and precision-recall curves, spaced evenly along them and densely at rare alarms."""
    caught, alarms = _ranked(is_attack, scores)
    detection, false = caught / max(caught[-1], 1), alarms / max(alarms[-1], 1)
    along = detection + false + np.log1p(alarms) / max(np.log1p(alarms[-1]), 1)
    at = np.unique(np.searchsorted(along, np.linspace(0, along[-1], CURVE_POINTS)))
    points = {
        "false_positive_rate": false,
        "detection_rate": detection,
        "precision": _ratio(caught, caught + alarms, 1),
    }
    return {name: values[at].tolist() for name, values in points.items()}


def scores(
    truth: np.ndarray, labels: np.ndarray, attack_scores: np.ndarray, classes: Sequence[str]
) -> dict[str, Any]:
    """The content of a metrics file. `truth` and `labels` index `classes`."""
    matrix = confusion(truth, labels, len(classes))
    each, support = per_class(matrix), matrix.sum(1)
    return {name: plain(value) for name, value in overall(matrix).items()} | {
        "auc": auc(truth != 0, attack_scores),
        "classes": {
            classes[c]: {name: float(values[c]) for name, values in each.items()}
            | {"support": int(support[c])}
            for c in np.flatnonzero(support + matrix.sum(0)).tolist()
        },
    }


def flat(scores: dict[str, Any]) -> dict[str, float | None]:
    """The overall test scores, and each class's F1 as `classes.<name>.f1`."""
    whole = {name: value for name, value in scores.items() if not isinstance(value, bool | dict)}
    return whole | {f"classes.{name}.f1": each["f1"] for name, each in scores.get("classes", {}).items()}
