"""What there is to compare of an experiment: its saved model's scores and predictions, and its repeats."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from nidsline.evaluation import differences, metrics, significance, summary
from nidsline.evaluation.differences import Interval
from nidsline.evaluation.summary import Json
from nidsline.lineage.snapshots import Snapshot

TestRows = Literal["same", "different", "unavailable"]


@dataclass(frozen=True)
class Result:
    metrics: Json
    repeats: list[Json]  # those that ran on the settings and data of its model
    predictions: pl.DataFrame | None
    stale: bool = False

    @classmethod
    def read(cls, side: Snapshot, name: str, stale: bool) -> Self:
        return cls(side.scores(name) or {}, side.repeats(name), side.predictions(name), stale)


@dataclass(frozen=True)
class Runs:
    result: Result
    repeat: Json  # empty for the saved model alone

    @property
    def scores(self) -> list[dict[str, Any]]:
        return list(map(metrics.flat, self.repeat["runs"].values() if self.repeat else [self.result.metrics]))

    @property
    def test_size(self) -> float:
        """Of each split. 0 if all the runs share one."""
        return 1 / self.repeat["folds"] if self.repeat.get("folds") else self.repeat.get("test_size", 0)

    def values(self, score: str) -> list[float]:
        """Without the runs whose test rows could not give it."""
        return [run[score] for run in self.scores if run.get(score) is not None]

    def mean(self, score: str) -> float | None:
        return float(np.mean(values)) if (values := self.values(score)) else None

    def deviation(self, score: str) -> float | None:
        return float(np.std(values, ddof=1)) if len(values := self.values(score)) > 1 else None

    def samples(self, score: str) -> np.ndarray:
        """One for each seed or, if the split varies, for each split: more seeds bring no more rows."""
        values = np.array([run.get(score) for run in self.scores], float)
        if self.test_size:
            values = values.reshape(-1, self.repeat["seeds"]).mean(axis=1)
        return values[~np.isnan(values)]


def comparable(results: Sequence[Result]) -> list[Runs]:
    """The folds or splits that all have been repeated over, or else each one's seeds."""
    shared = set.intersection(*(set(map(summary.rounds, each.repeats)) for each in results)) - {""}
    chosen = summary.rounds(summary.largest(r for r in results[0].repeats if summary.rounds(r) in shared))
    return [
        Runs(each, summary.largest(r for r in each.repeats if summary.rounds(r) == chosen))
        for each in results
    ]


def over_rows(first: Result, second: Result) -> tuple[TestRows, dict[str, Interval]]:
    """The 95% interval of each difference between the saved models."""
    if first.predictions is None or second.predictions is None:
        return "unavailable", {}
    if (rows := differences.aligned(first.predictions, second.predictions)) is None:
        return "different", differences.unpaired(first.predictions, second.predictions)
    return "same", differences.paired(rows)


def noises(first: Runs, second: Runs, score: str, rows: Interval) -> dict[str, significance.Noise]:
    """What is known to blur the difference of the means, by its source. `rows` is from `over_rows`."""
    found, test_size = {}, max(first.test_size, second.test_size)
    a, b = (metrics.flat(each.result.metrics).get(score) for each in (first, second))
    if rows and a is not None and b is not None:
        found["rows"] = significance.of_rows(b - a, rows, test_size)
    if runs := significance.of_runs(first.samples(score), second.samples(score), test_size):
        found["splits" if test_size else "seeds"] = runs
    return found
