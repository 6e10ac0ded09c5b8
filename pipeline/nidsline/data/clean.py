"""Raw files to Parquet rows that keep their file and line, with every record accounted for."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import polars as pl

from nidsline.accounting import RowCounts, by_count
from nidsline.data import catalog, parts
from nidsline.data.summary import DataSummary, FileSummary
from nidsline.errors import UserError
from nidsline.features.ordering import LogWindows, flows_in, sorted_windows
from nidsline.features.windows import WindowSource, with_windows
from nidsline.formats import Format
from nidsline.formats.base import number
from nidsline.formats.flows import has_flows
from nidsline.formats.table import NAME as OWN_TABLE
from nidsline.reading.hints import Hints
from nidsline.reading.labels import MAX_LABELS, Labeller
from nidsline.reading.sources import Source, within
from nidsline.reading.table import Table, tables
from nidsline.terminal import listed

type Sink = Callable[[pl.DataFrame], None]


def count_rows(
    table: Table, summary: DataSummary, keep: Sink, reject: Sink, windows: WindowSource | None
) -> None:
    """Window features are taken before any row is left out, so that unlabelled records count too."""
    is_traffic = has_flows(table.format, table.columns)
    names = [source.name for source in (table.source, *table.reader.following)]
    counts = {name: RowCounts() for name in names}
    for frame in table:
        frame = with_windows(frame, table.format, windows) if windows and is_traffic else frame
        for file, error, attack, family, count in (
            frame.group_by("file", "error", "attack", "family").len().rows()
        ):
            if error:
                counts[file].rejected[error] += count
            elif attack is None:
                counts[file].excluded["unlabelled"] += count
            else:
                counts[file].kept += count
                summary.labels[attack] += count
                summary.families[family] += count
        if frame["attack"].has_nulls():
            reject(frame.drop_nulls("error").select("file", "line", "error"))
            frame = frame.drop_nulls("attack")
        keep(frame.drop("error"))
    counts[table.name].excluded += table.reader.excluded
    summary.unknown_labels = sorted({*summary.unknown_labels, *table.labeller.unknown.values()})
    for name, rows in counts.items():
        file = file_summary(table) if name == table.name else FileSummary()
        file.rows, file.test = rows, table.format.is_test(name, rows.kept)
        file.missing, file.identifiers = table.layout.missing, table.layout.identifiers
        file.has_flows = is_traffic
        summary.files[name] = file
        summary.rows += rows


def file_summary(table: Table) -> FileSummary:
    """Of a table that has been read: what the user should be told of its times and packets."""
    times, packets = table.times, table.reader.packets
    return FileSummary(
        unreadable_times=times.unreadable, date_order_unknown=times.order_unknown, packets=packets
    )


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
    windows: WindowSource | None = None,
) -> DataSummary:
    """Read every record, and say what was found. Labelled rows go to `keep`, damaged ones to `reject`."""
    summary, format, rejected = DataSummary(), None, Counter[str]()
    for table in tables(without_copies(sources, summary.passed_over), hints, summary.passed_over):
        format = same_format(format or table.format, table)
        count_rows(table, summary, keep, reject, windows)
        rejected += _rejected_classes(table, hints.of(table.name).benign)
    if format is None:
        others = f" (passed over: {listed(summary.passed_over)})" if summary.passed_over else ""
        raise UserError(f"No traffic files were found{others}. Check the path.")
    summary.lost_classes = {name: count for name, count in rejected.items() if name not in summary.labels}
    ranked = {"labels": by_count(summary.labels), "families": by_count(summary.families)}
    return summary.model_copy(update=format.record() | ranked)


def clean(sources: Sequence[Source], folder: Path, hints: Hints, test: Collection[str] = ()) -> DataSummary:
    """Write `rows/` and `rejected/` under `folder`. `test` overrides the publisher's choice of test files."""

    def write(windows: WindowSource) -> DataSummary:
        with parts.Writer(folder / "rows") as rows, parts.Writer(folder / "rejected") as rejected:
            rejected.add(pl.DataFrame(schema={"file": pl.String, "line": pl.Int64, "error": pl.String}))
            return survey(sources, hints, rows.add, rejected.add, windows)

    summary = write(windows := LogWindows())
    if windows.is_disordered:
        summary = write(sorted_windows(flows_in(tables(without_copies(sources, []), hints, []))))
    for given in test:
        if not any(within(name, given) for name in summary.files):
            raise UserError(f"The test file '{given}' is not in the dataset. Correct `test` in params.yaml.")
    for name, file in summary.files.items() if test else ():
        file.test = any(within(name, given) for given in test)
    return summary
