"""Everything that is said about one set of predictions."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import polars as pl

from nidsline.evaluation import metrics
from nidsline.evaluation.forecast import forecast_scores
from nidsline.evaluation.intervals import intervals
from nidsline.features.arrays import capture_starts, class_indices, classes_of
from nidsline.formats import BENIGN, Format


def indexed(predictions: pl.DataFrame) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """`truth` and `label` as indices into the classes that occur in either, Benign first."""
    classes = classes_of(predictions["truth"], predictions["label"])
    return class_indices(predictions["truth"], classes), class_indices(predictions["label"], classes), classes


def scores(predictions: pl.DataFrame) -> dict[str, Any]:
    truth, labels, classes = indexed(predictions)
    return metrics.scores(truth, labels, predictions["attack_score"].to_numpy(), classes)


def details(predictions: pl.DataFrame, trained_attacks: Collection[str]) -> dict[str, Any]:
    """The confusion matrix, intervals, curves, and how many rows of each attack type raised an alert."""
    truth, labels, classes = indexed(predictions)
    matrix = metrics.confusion(truth, labels, len(classes))
    attacks = (
        predictions.filter(pl.col("truth") != BENIGN)
        .group_by("attack")
        .agg(rows=pl.len(), alerts=(pl.col("label") != BENIGN).sum())
        .with_columns(seen_in_training=pl.col("attack").is_in(list(trained_attacks)))
    )
    return {
        "classes": classes,
        "confusion": matrix.tolist(),
        "intervals": intervals(matrix, classes),
        "curve": metrics.curve(truth != 0, predictions["attack_score"].to_numpy()),
        "attacks": attacks.sort("attack").to_dicts(),
    }


def forecasts(predictions: pl.DataFrame, format: Format, horizon: int) -> dict[str, Any]:
    """A forecasting model's scores beside those of persistence."""
    truth, labels, classes = indexed(predictions)
    starts = capture_starts(predictions["file"], format)
    observed = class_indices(predictions["observed_label"], classes)
    return forecast_scores(truth, labels, predictions["forecasted"].to_numpy(), starts, horizon, observed)


def spread(runs: Sequence[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The mean and the sample standard deviation of each overall score, and of each under `validation`."""
    mean: dict[str, Any] = {}
    std: dict[str, Any] = {}
    for name in [name for name in runs[0] if name not in ("classes", "validation")]:
        values = [run[name] for run in runs if run[name] is not None]
        mean[name] = float(np.mean(values)) if values else None
        std[name] = float(np.std(values, ddof=1)) if len(values) > 1 else None
    if validated := [run["validation"] for run in runs if "validation" in run]:
        mean["validation"], std["validation"] = spread(validated).values()
    return {"mean": mean, "std": std}
