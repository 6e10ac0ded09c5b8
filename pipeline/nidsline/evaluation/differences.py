"""Whether two models' scores differ by more than chance. A difference is the second less the first."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nidsline.evaluation.intervals import Draws, bootstrap, interval
from nidsline.features.arrays import class_indices, classes_of

type Interval = list[float] | None


def aligned(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame | None:
    """`truth`, `first` and `second` for each row, or None unless both are predictions of the same rows."""
    key = ["file", "line", "truth"]
    first, second = first.sort(key), second.sort(key)
    if not first[key].equals(second[key]):
        return None
    return first.select("truth", first="label", second=second["label"])


def paired(rows: pl.DataFrame) -> dict[str, Interval]:
    """The 95% interval of each difference, from redrawing the rows with both models' answers."""
    answers = rows.select("truth", "first", "second")
    return _intervals(_bootstrap(answers, True, False), _bootstrap(answers, False, True))


def unpaired(first: pl.DataFrame, second: pl.DataFrame) -> dict[str, Interval]:
    """The same for predictions of different rows, each redrawn on its own."""
    ends = []
    for hit in (True, False):
        [one] = _bootstrap(first.select("truth", "label"), hit)
        [other] = _bootstrap(second.select("truth", "label"), not hit)
        ends.append([one, {name: draws[::-1] for name, draws in other.items()}])  # as the two share a seed
    return _intervals(*ends)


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


def _bootstrap(answers: pl.DataFrame, *hits: bool) -> list[Draws]:
    """`answers` has the truth, and then each model's labels."""
    *columns, counts = answers.group_by(answers.columns).len().sort(pl.all()).get_columns()
    classes = classes_of(*columns)
    kinds = np.column_stack([class_indices(column, classes) for column in columns])
    return bootstrap(kinds, counts.to_numpy(), classes, hits)


def _intervals(*ends: Sequence[Draws]) -> dict[str, Interval]:
    """Each of `ends` is both models' draws, with the added row in favour of one of them."""
    shared = [name for name in ends[0][0] if name in ends[0][1]]
    return {name: interval(*(second[name] - first[name] for first, second in ends)) for name in shared}
