"""Raw files to Parquet rows that keep their file and line, with every record accounted for."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from nidsline.accounting import RowCounts, by_count
from nidsline.data import catalog, parts
from nidsline.data.summary import DataSummary, FileSummary
from nidsline.errors import UserError
from nidsline.formats import Format
from nidsline.formats.base import number
from nidsline.formats.table import NAME as OWN_TABLE
from nidsline.reading.hints import Hints
from nidsline.reading.labels import MAX_LABELS, Labeller
from nidsline.reading.sources import Source, within
from nidsline.reading.table import Table, tables
from nidsline.terminal import listed

Sink = Callable[[pl.DataFrame], None]


def count_rows(table: Table, summary: DataSummary, keep: Sink, reject: Sink) -> None:
    rows = RowCounts()
    for frame in table:
        if frame["attack"].has_nulls():
            damaged = frame.filter(pl.col("error").is_not_null()).select("file", "line", "error")
            reject(damaged)
            rows.rejected.update(dict(damaged["error"].value_counts().rows()))
            rows.excluded["unlabelled"] += frame["attack"].null_count() - len(damaged)
            frame = frame.drop_nulls("attack")
        for attack, family, count in frame.group_by("attack", "family").len().rows():
            summary.labels[attack] += count
            summary.families[family] += count
        rows.kept += len(frame)
        keep(frame.drop("error"))
    rows.excluded += table.reader.excluded
    summary.rows += rows
    summary.unknown_labels = sorted({*summary.unknown_labels, *table.labeller.unknown.values()})
    is_test, layout = table.format.is_test(table.name, rows.kept), table.layout
    summary.files[table.name] = FileSummary(
        rows=rows, missing=layout.missing, identifiers=layout.identifiers, test=is_test, **time_facts(table)
    )


def time_facts(table: Table) -> dict[str, Any]:
    return {"unreadable_times": table.times.unreadable, "date_order_unknown": table.times.order_unknown}


def _rejected_classes(table: Table, benign: Sequence[str]) -> Counter[str]:
    """A damaged record's label may be damaged too, so it must be a known one, or a word that recurs."""
    labeller, found = Labeller(table.format, benign), Counter[str]()
    for label, count in table.rejected_labels.most_common(MAX_LABELS // 10):
        recurs = count > 1 and (number(label) is None or table.format.name == OWN_TABLE)
        if (named := labeller.classify(label)) and (recurs or named.attack not in labeller.unknown.values()):
            found[named.attack] += count
    return found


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
) -> DataSummary:
    """Read every record, and say what was found. Labelled rows go to `keep`, damaged ones to `reject`."""
    summary, format, rejected = DataSummary(), None, Counter[str]()
    for table in tables(without_copies(sources, summary.passed_over), hints, summary.passed_over):
        format = same_format(format or table.format, table)
        count_rows(table, summary, keep, reject)
        rejected += _rejected_classes(table, hints.of(table.name).benign)
    if format is None:
        others = f" (passed over: {listed(summary.passed_over)})" if summary.passed_over else ""
        raise UserError(f"No traffic files were found{others}. Check the path.")
    summary.lost_classes = {name: count for name, count in rejected.items() if name not in summary.labels}
    ranked = {"labels": by_count(summary.labels), "families": by_count(summary.families)}
    return summary.model_copy(update=format.record() | ranked)


def clean(sources: Sequence[Source], folder: Path, hints: Hints, test: Collection[str] = ()) -> DataSummary:
    """Write `rows/` and `rejected/` under `folder`. `test` overrides the publisher's choice of test files."""
    with parts.Writer(folder / "rows") as rows, parts.Writer(folder / "rejected") as rejected:
        rejected.add(pl.DataFrame(schema={"file": pl.String, "line": pl.Int64, "error": pl.String}))
        summary = survey(sources, hints, rows.add, rejected.add)
    for given in test:
        if not any(within(name, given) for name in summary.files):
            raise UserError(f"The test file '{given}' is not in the dataset. Correct `test` in params.yaml.")
    for name, file in summary.files.items() if test else ():
        file.test = any(within(name, given) for given in test)
    return summary
