"""Raw files to Parquet rows that keep their file and line, with every record accounted for."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from nidsline.accounting import Rows, by_count
from nidsline.data import catalog, parts
from nidsline.errors import UserError
from nidsline.formats import Format
from nidsline.reading.hints import Hints
from nidsline.reading.sources import Source, within
from nidsline.reading.table import Table, tables

Sink = Callable[[pl.DataFrame], None]


@dataclass
class Tally:
    """What some files hold."""

    format: Format | None = None
    rows: Rows = field(default_factory=Rows)
    labels: Counter[str] = field(default_factory=Counter)
    families: Counter[str] = field(default_factory=Counter)
    unknown: set[str] = field(default_factory=set)
    files: dict[str, dict[str, Any]] = field(default_factory=dict)
    passed_over: list[str] = field(default_factory=list)

    def add(self, table: Table, keep: Sink, reject: Sink) -> None:
        self.format = same_format(self.format or table.format, table)
        rows = Rows()
        for frame in table:
            if frame["attack"].has_nulls():
                damaged = frame.filter(pl.col("error").is_not_null()).select("file", "line", "error")
                reject(damaged)
                rows.rejected.update(dict(damaged["error"].value_counts().rows()))
                rows.set_aside["unlabelled"] += frame["attack"].null_count() - len(damaged)
                frame = frame.drop_nulls("attack")
            for attack, family, count in frame.group_by("attack", "family").len().rows():
                self.labels[attack] += count
                self.families[family] += count
            rows.kept += len(frame)
            keep(frame.drop("error"))
        rows.set_aside += table.set_aside
        self.rows += rows
        self.unknown.update(table.labeller.unknown.values())
        self.files[table.name] = {
            "rows": rows.record(),
            "missing": table.layout.missing,
            "identifiers": table.layout.identifiers,
            "test": table.format.is_test(table.name, rows.kept),
        }

    def record(self) -> dict[str, Any]:
        if self.format is None:
            others = f" (passed over: {', '.join(self.passed_over)})" if self.passed_over else ""
            raise UserError(f"No traffic files were found{others}. Check the path.")
        return {
            **self.format.record(),
            "rows": self.rows.record(),
            "labels": by_count(self.labels),
            "families": by_count(self.families),
            "unknown_labels": sorted(self.unknown),
            "files": self.files,
            "passed_over": self.passed_over,
        }


def same_format(format: Format, table: Table) -> Format:
    if table.format.measures != format.measures:
        raise UserError(
            f"{table.name} is {table.format.title}, but the files before it are {format.title}. "
            "Keep each format in a dataset of its own."
        )
    return format


def without_copies(sources: Sequence[Source], passed_over: list[str]) -> list[Source]:
    names = [source.name for source in sources]
    copies = [source.name for source in sources if source.found and catalog.is_copy(source.name, names)]
    passed_over += copies
    return [source for source in sources if source.name not in copies]


def survey(
    sources: Sequence[Source],
    hints: Hints,
    keep: Sink = lambda frame: None,
    reject: Sink = lambda frame: None,
) -> dict[str, Any]:
    """Read every record, and say what was found. Labelled rows go to `keep`, damaged ones to `reject`."""
    tally = Tally()
    for table in tables(without_copies(sources, tally.passed_over), hints, tally.passed_over):
        tally.add(table, keep, reject)
    return tally.record()


def clean(
    sources: Sequence[Source], folder: Path, hints: Hints, test: Collection[str] = ()
) -> dict[str, Any]:
    """Write `rows/` and `rejected/` under `folder`. `test` overrides the publisher's choice of test files."""
    with parts.Writer(folder / "rows") as rows, parts.Writer(folder / "rejected") as rejected:
        rejected.add(pl.DataFrame(schema={"file": pl.String, "line": pl.Int64, "error": pl.String}))
        summary = survey(sources, hints, rows.add, rejected.add)
    for given in test:
        if not any(within(name, given) for name in summary["files"]):
            raise UserError(f"The test file '{given}' is not in the dataset. Correct `test` in params.yaml.")
    for name, file in summary["files"].items() if test else ():
        file["test"] = any(within(name, given) for given in test)
    return summary
