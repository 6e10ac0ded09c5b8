"""Whether two models' scores differ by more than chance. A difference is the second less the first."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nidsline.evaluation import metrics
from nidsline.evaluation.intervals import DRAWS, interval, redraw
from nidsline.features.arrays import class_indices, classes_of

Interval = list[float] | None


def aligned(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame | None:
    """`truth`, `first` and `second` for each row, or None unless both are predictions of the same rows."""
    key = ["file", "line", "truth"]
    first, second = first.sort(key), second.sort(key)
    if not first[key].equals(second[key]):
        return None
    return first.select("truth", first="label", second=second["label"])


def paired(rows: pl.DataFrame) -> dict[str, Interval]:
    """The 95% interval of each difference, from redrawing the rows with both models' answers."""
    kinds = rows.group_by("truth", "first", "second").len().sort(pl.all())
    classes = classes_of(kinds["truth"], kinds["first"], kinds["second"])
    draws = _redrawn(kinds)
    return _intervals(*(_scores(kinds["truth"], kinds[side], draws, classes) for side in ("first", "second")))


def unpaired(first: pl.DataFrame, second: pl.DataFrame) -> dict[str, Interval]:
    """The same for predictions of different rows, each redrawn on its own."""
    sides = []
    for order, rows in ((1, first), (-1, second)):  # the draws share a seed, so one side's are reversed
        kinds = rows.group_by("truth", "label").len().sort(pl.all())
        draws = _redrawn(kinds)[::order]
        truth, labels = kinds["truth"], kinds["label"]
        sides.append(_scores(truth, labels, draws, classes_of(truth, labels)))
    return _intervals(*sides)


def over_seeds(first: Sequence[float], second: Sequence[float]) -> list[float]:
    """Welch's 95% interval for the difference of the means."""
    from scipy.stats import t

    variances = np.array([np.var(runs, ddof=1) / len(runs) for runs in (first, second)])
    difference, half = float(np.mean(second) - np.mean(first)), 0.0
    if variances.any():
        freedom = variances.sum() ** 2 / (variances**2 / [len(first) - 1, len(second) - 1]).sum()
        half = float(t.ppf(0.975, freedom) * np.sqrt(variances.sum()))
    return [difference - half, difference + half]


def direction(score: str, bounds: Sequence[float]) -> int:
    """1 if the whole interval is an improvement, -1 if it is a loss, else 0."""
    rise = (bounds[0] > 0) - (bounds[1] < 0)
    return -rise if score == "false_positive_rate" else rise


def _redrawn(kinds: pl.DataFrame) -> np.ndarray:
    return redraw(kinds["len"].cast(pl.Int64).to_numpy(), kinds["truth"].to_numpy())


def _scores(
    truth: pl.Series, labels: pl.Series, draws: np.ndarray, classes: list[str]
) -> dict[str, np.ndarray]:
    """Each score in each draw. A class's F1 is under `classes.<name>.f1`."""
    stack = np.zeros((DRAWS, len(classes), len(classes)))
    rows, columns = class_indices(truth, classes), class_indices(labels, classes)
    for row, column, counts in zip(rows, columns, draws.T, strict=True):
        stack[:, row, column] += counts
    f1 = metrics.per_class(stack)["f1"]
    return metrics.overall(stack) | {f"classes.{name}.f1": f1[:, c] for c, name in enumerate(classes)}


def _intervals(first: dict[str, np.ndarray], second: dict[str, np.ndarray]) -> dict[str, Interval]:
    return {name: interval(second[name] - first[name]) for name in first if name in second}
