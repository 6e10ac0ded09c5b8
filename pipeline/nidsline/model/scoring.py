"""Scoring files: one output row per record, in order, whether or not the record can be read."""

import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nidsline.data.clean import file_summary
from nidsline.detectors.base import Detector, Predictor
from nidsline.errors import UserError
from nidsline.evaluation.drift import SAMPLED_ROWS
from nidsline.features.ordering import flows_in, windows_for
from nidsline.features.selection import FeatureExtractor
from nidsline.features.windows import Windows, WindowSource, with_windows
from nidsline.formats import BENIGN
from nidsline.formats.base import TIME
from nidsline.formats.common import port
from nidsline.model.evidence import evidence
from nidsline.model.trained import Model
from nidsline.reading.bundles import bundled
from nidsline.reading.hints import Hints
from nidsline.reading.sources import Source, find
from nidsline.reading.table import Table, open_tables, tables
from nidsline.terminal import counted, marked, say

ROWS_AT_ONCE = 100_000
OTHER_METER = (
    "of the model's training rows and these flows, only one was measured as the corrected CICFlowMeter does. "
    "Expect missed attacks and false alarms, or train on flows like these"
)
PORTS = ("src_port", "dst_port")
FRONT = {
    "file": pl.String,
    "line": pl.Int64,
    "label": pl.String,
    "attack_score": pl.Float64,
    "alert": pl.Boolean,
}


class ScoringModel(Model):
    """What `nidsline.load` gives."""

    def score(self, traffic: Any, explain: bool = False) -> pl.DataFrame:
        """The rows that `nids score` writes, for a path or for a Polars, pandas or Arrow table."""
        sources = find(Path(traffic)) if isinstance(traffic, str | PathLike) else [frame_source(traffic)]
        return pl.concat(Scorer(self, sources, explain))


def frame_source(table: Any) -> Source:
    frame = table.collect() if isinstance(table, pl.LazyFrame) else pl.DataFrame(table)
    frame.write_parquet(content := io.BytesIO(), compression="lz4")
    return Source("frame", content=content.getvalue())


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
        hints: Hints = Hints(),  # noqa: B008 (it is frozen)
        novelty: bool = False,
    ) -> None:
        """`novelty` adds the column `unusual`."""
        self.hints, self.remarks, self.novelty = hints, list[str](), novelty
        self.deployed = deployed
        self.sources = sources
        self.explain = explain
        self.labels: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()
        self.passed_over: list[str] = []
        self._random = np.random.default_rng(0)
        self._use(model)

    def _use(self, model: Model) -> None:
        self.model, self._extract = model, FeatureExtractor(model.features)
        self._meters_differ = False
        self._empty: Counter[str] = Counter()
        self._priorities = np.full(
            SAMPLED_ROWS, np.inf
        )  # the rows with the lowest priorities are a sample, for drift
        self._sample = np.empty((SAMPLED_ROWS, len(model.features.encoder.outputs)), np.float32)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (scores for _, _, scores in self.runs(heading=True))

    def runs(self, heading: bool = False) -> Iterator[tuple[Table, pl.DataFrame, pl.DataFrame]]:
        """Each run of records with its table and its scores. The `heading` is a first run of none."""
        hints = self.hints = replace(self.hints, expected=self.model.features.format)
        files = [source for source in self.sources if not source.is_pipe and len(self.sources) > 1]
        checked = open_tables(self._bundled(files, hints), hints, [], [])
        identifiers = [name for table in checked for name in self._check(table)]
        schema, capture = None, None
        for table in tables(self._bundled(self.sources, hints), hints, self.passed_over):
            identifiers += self._check(table)
            if capture != (capture := table.format.capture(table.name)):
                stream = self.model.detector.stream()
            if schema is None:
                schema = self._schema(identifiers)
                yield from [(table, pl.DataFrame(), pl.DataFrame(schema=schema))] if heading else ()
            for frame in table:
                if self.deployed and table.source.is_pipe and (model := self.deployed()) is not self.model:
                    say(f"{model.id} takes over from {self.model.id}.")
                    self._use(model)
                    self._check(table)
                    stream = model.detector.stream()
                for rows in frame.iter_slices(ROWS_AT_ONCE):
                    scores = self._score(rows, table, stream)
                    yield (
                        table,
                        rows,
                        scores.match_to_schema(schema, missing_columns="insert", extra_columns="ignore"),
                    )
            self.remarks += file_summary(table).remarks(table.name)
        if schema is None:
            raise UserError("No traffic files were found. Check the path.")

    @cached_property
    def _windows(self) -> WindowSource:
        if any(source.is_pipe for source in self.sources):
            return Windows()
        return windows_for(lambda: flows_in(tables(self._bundled(self.sources, self.hints), self.hints, [])))

    def _bundled(self, sources: Sequence[Source], hints: Hints) -> Iterable[Source]:
        """A detector that remembers earlier records must start afresh on each file."""
        remembers = type(self.model.detector).stream is not Detector.stream
        return sources if remembers or len(sources) < 2 else bundled(sources, hints)

    def _schema(self, identifiers: list[str]) -> dict[str, Any]:
        columns = ["model", *identifiers, *(["evidence"] if self.explain else [])]
        types = {name: pl.Int32 if name in PORTS else pl.String for name in columns}
        more = self.model.more_columns() | ({"unusual": pl.Boolean} if self.novelty else {})
        return FRONT | types | more | {"error": pl.String}

    def _check(self, table: Table) -> list[str]:
        """Refuse a file that lacks the model's features. Returns its identifiers."""
        self.model.features.check(table.name, table.columns, table.format)
        ours = self.model.features.format
        self._meters_differ |= (
            ours.name == table.format.name and ours.corrected_meter != table.format.corrected_meter
        )
        return [*(["timestamp"] if table.is_timed else []), *table.layout.identifiers]

    def _score(self, frame: pl.DataFrame, table: Table, stream: Predictor) -> pl.DataFrame:
        model, damaged = self.model, frame["error"].drop_nulls()
        self.errors.update(dict(damaged.value_counts().rows()))
        if model.features.context:
            frame = with_windows(frame, table.format, self._windows)
        valid = frame.filter(pl.col("error").is_null()) if len(damaged) else frame
        carried = frame.select(
            "file", "line", "error", *(n for n in table.format.names("identifier") if n in frame)
        )
        shown = {name: port(pl.col(name)) for name in PORTS if name in carried}
        iso = "%Y-%m-%dT%H:%M:%S%.6f" + ("" if table.times.zone_unknown else "Z")
        carried = carried.with_columns(
            **shown, timestamp=frame[TIME].dt.to_string(iso), model=pl.lit(model.id)
        )
        if valid.is_empty():
            return carried
        values = self._extract(valid, table.format).select(model.features.names)
        x = model.features.encoder.transform(values)
        truth = None if valid["attack"].has_nulls() else np.where(valid["attack"] == BENIGN, 0, -1)
        predicted = model.predict(x, truth, stream).with_columns(alert=pl.col("label") != BENIGN)
        if self.novelty:
            predicted = predicted.with_columns(unusual=model.is_unusual(x))
        if self.explain:
            # A forecast was made before its record arrived, so owes nothing to that record's features.
            own = predicted["alert"] & ~predicted.get_column("forecasted", default=pl.Series([False]))
            predicted = predicted.with_columns(evidence=evidence(model, x, values, own.to_numpy()))
        self._note(values, x, predicted)
        if len(damaged):
            predicted = predicted.select(pl.all().gather(pl.lit(_places(frame["error"].is_null()))))
        return carried.hstack(predicted)

    def _note(self, values: pl.DataFrame, x: np.ndarray, predicted: pl.DataFrame) -> None:
        self.labels.update(dict(predicted["label"].value_counts().rows()))
        self._empty.update(values.null_count().row(0, named=True))
        priorities = np.r_[self._priorities, self._random.random(len(x))]
        lowest = np.zeros(len(priorities), bool)
        lowest[np.argpartition(priorities, SAMPLED_ROWS)[:SAMPLED_ROWS]] = True
        freed, drawn = ~lowest[:SAMPLED_ROWS], lowest[SAMPLED_ROWS:]
        self._priorities[freed], self._sample[freed] = priorities[SAMPLED_ROWS:][drawn], x[drawn]

    @property
    def records(self) -> int:
        return self.labels.total() + self.errors.total()

    def summary(self) -> str:
        alerts = {label: count for label, count in self.labels.most_common() if label != BENIGN}
        model = marked(self.model.id, trained_on_simulated_data=self.model.simulated)
        found = f"{sum(alerts.values()):,} alerts ({counted(alerts)})" if alerts else "0 alerts"
        unreadable = f"{self.errors.total():,} unreadable"
        threshold = self.model.threshold
        rule = "" if threshold is None else f" An attack score above {threshold:.4g} is an alert."
        return f"{model}: {self.records:,} records, {found}, {unreadable}.{rule}"

    def warnings(self) -> list[str]:
        unreadable = (f"{reason} ({count:,})" for reason, count in self.errors.most_common(5))
        remarks = {"Passed over": ", ".join(self.passed_over), "Unreadable records": "; ".join(unreadable)}
        own = [f"{remark}: {found}." for remark, found in remarks.items() if found]
        return [*own, *self.model_warnings(), *self.remarks[:5]]

    def model_warnings(self) -> list[str]:
        """Where the traffic is unlike what the model was trained on."""
        model = self.model
        sample = self._sample[np.isfinite(self._priorities)]
        moved = ", ".join(model.reference.unfamiliar(sample, model.features.encoder.outputs)[:5])
        empty = [
            n
            for n, count in self._empty.items()
            if 2 * count > self.labels.total() and not model.features[n].sparse
        ]
        remarks = {
            "The meters differ": OTHER_METER if self._meters_differ else "",
            "Mostly empty, so filled with typical training values": ", ".join(empty),
            "The traffic has drifted from the training data, by an attack or otherwise. Moved most": moved,
        }
        return [f"{remark}: {found}." for remark, found in remarks.items() if found]


def _places(valid: pl.Series) -> pl.Series:
    """For each record, its place among the valid ones; null for the others."""
    return (valid.cast(pl.Int64).cum_sum() - 1).set(~valid, None)
