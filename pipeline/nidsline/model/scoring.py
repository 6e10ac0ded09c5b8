"""Scoring files: one output row per record, in order, whether or not the record can be read."""

import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nidsline.detectors.base import Predictor
from nidsline.errors import UserError
from nidsline.evaluation.drift import SAMPLED_ROWS
from nidsline.formats import BENIGN, features
from nidsline.model.evidence import evidence
from nidsline.model.trained import Model
from nidsline.reading.hints import Hints
from nidsline.reading.sources import Source, find
from nidsline.reading.table import Table, tables
from nidsline.terminal import counted, say

ROWS_AT_ONCE = 100_000
FRONT = {
    "file": pl.String,
    "line": pl.Int64,
    "label": pl.String,
    "attack_score": pl.Float64,
    "alert": pl.Boolean,
}


def sources_of(traffic: Any) -> list[Source]:
    if isinstance(traffic, str | PathLike):
        return find(Path(traffic))
    frame = traffic.collect() if isinstance(traffic, pl.LazyFrame) else pl.DataFrame(traffic)
    frame.write_parquet(content := io.BytesIO(), compression="lz4")
    return [Source("frame", content=content.getvalue())]


class Scorer:
    """Iterate for the output frames, which all have the same columns. Then ask for the summary.

    Every file is checked against the model before the first row is scored. A pipe may stay open for weeks, so
    its rows go to whichever model `deployed` gives when they arrive.
    """

    def __init__(
        self,
        model: Model,
        sources: Sequence[Source],
        explain: bool = False,
        deployed: Callable[[], Model] | None = None,
    ) -> None:
        self.deployed = deployed
        self.sources = sources
        self.explain = explain
        self.labels: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()
        self.passed_over: list[str] = []
        self._random = np.random.default_rng(0)
        self._use(model)

    def _use(self, model: Model) -> None:
        self.model = model
        self._empty: Counter[str] = Counter()
        self._lots = np.full(SAMPLED_ROWS, np.inf)  # the rows with the lowest lots are a sample, for drift
        self._sample = np.empty((SAMPLED_ROWS, len(model.encoder.outputs)), np.float32)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        hints = Hints(expected=self.model.format)
        files = [source for source in self.sources if not source.is_pipe and len(self.sources) > 1]
        identifiers = [name for table in tables(files, hints, []) for name in self._check(table)]
        schema, capture = None, None
        for table in tables(self.sources, hints, self.passed_over):
            identifiers += self._check(table)
            if capture != (capture := table.format.capture(table.name)):
                stream = self.model.detector.stream()
            if schema is None:
                schema = self._schema(identifiers)
                yield pl.DataFrame(schema=schema)
            for frame in table:
                if self.deployed and table.source.is_pipe and (model := self.deployed()) is not self.model:
                    say(f"{model.id} takes over from {self.model.id}.")
                    self._use(model)
                    self._check(table)
                    stream = model.detector.stream()
                for rows in frame.iter_slices(ROWS_AT_ONCE):
                    yield self._score(rows, table, stream).match_to_schema(
                        schema, missing_columns="insert", extra_columns="ignore"
                    )
        if schema is None:
            raise UserError("No traffic files were found. Check the path.")

    def _schema(self, identifiers: list[str]) -> dict[str, Any]:
        columns = ["model", *identifiers, *["evidence"] * self.explain]
        return FRONT | dict.fromkeys(columns, pl.String) | self.model.more_columns() | {"error": pl.String}

    def _check(self, table: Table) -> list[str]:
        """Refuse a file that lacks the model's features. Returns its identifiers."""
        table.require(self.model.format, self.model.encoder.inputs)
        return table.layout.identifiers

    def _score(self, frame: pl.DataFrame, table: Table, stream: Predictor) -> pl.DataFrame:
        model, damaged = self.model, frame["error"].drop_nulls()
        self.errors.update(dict(damaged.value_counts().rows()))
        sound = frame.filter(pl.col("error").is_null()) if len(damaged) else frame
        carried = frame.select(
            "file", "line", "error", *(n for n in table.format.names("identifier") if n in frame)
        )
        carried = carried.with_columns(model=pl.lit(model.id))
        if sound.is_empty():
            return carried
        values = features.select(sound, table.format, model.format, model.encoder.inputs)
        x = model.encoder.transform(values)
        truth = None if sound["attack"].has_nulls() else np.where(sound["attack"] == BENIGN, 0, -1)
        verdicts = model.judge(x, truth, stream).with_columns(alert=pl.col("label") != BENIGN)
        if self.explain:
            verdicts = verdicts.with_columns(
                evidence=evidence(model, x, values, verdicts["alert"].to_numpy())
            )
        self._note(values, x, verdicts)
        if len(damaged):
            verdicts = verdicts.select(pl.all().gather(pl.lit(_places(frame["error"].is_null()))))
        return carried.hstack(verdicts)

    def _note(self, values: pl.DataFrame, x: np.ndarray, verdicts: pl.DataFrame) -> None:
        self.labels.update(dict(verdicts["label"].value_counts().rows()))
        self._empty.update(values.null_count().row(0, named=True))
        lots = np.r_[self._lots, self._random.random(len(x))]
        lowest = np.zeros(len(lots), bool)
        lowest[np.argpartition(lots, SAMPLED_ROWS)[:SAMPLED_ROWS]] = True
        freed, drawn = ~lowest[:SAMPLED_ROWS], lowest[SAMPLED_ROWS:]
        self._lots[freed], self._sample[freed] = lots[SAMPLED_ROWS:][drawn], x[drawn]

    @property
    def records(self) -> int:
        return self.labels.total() + self.errors.total()

    def summary(self) -> str:
        alerts = {label: count for label, count in self.labels.most_common() if label != BENIGN}
        simulated = " (trained on simulated data)" * self.model.simulated
        found = f"{sum(alerts.values()):,} alerts" + f" ({counted(alerts)})" * bool(alerts)
        unreadable = f"{self.errors.total():,} unreadable"
        threshold = self.model.threshold
        rule = "" if threshold is None else f" An attack score above {threshold:.4g} is an alert."
        return f"{self.model.id}{simulated}: {self.records:,} records, {found}, {unreadable}.{rule}"

    def warnings(self) -> list[str]:
        model = self.model
        sample = self._sample[np.isfinite(self._lots)]
        moved = ", ".join(list(model.reference.drifted(sample, model.encoder.outputs))[:5])
        empty = [
            n
            for n, count in self._empty.items()
            if 2 * count > self.labels.total() and not model.format[n].sparse
        ]
        remarks = {
            "Passed over": ", ".join(self.passed_over),
            "Unreadable records": "; ".join(
                f"{reason} ({count:,})" for reason, count in self.errors.most_common(5)
            ),
            "Mostly empty, so filled with typical training values": ", ".join(empty),
            "The traffic has drifted from the training data, by an attack or otherwise. Moved most": moved,
        }
        return [f"{remark}: {found}." for remark, found in remarks.items() if found]


def _places(sound: pl.Series) -> pl.Series:
    """For each record, its place among the sound ones; null for the others."""
    return (sound.cast(pl.Int64).cum_sum() - 1).set(~sound, None)
