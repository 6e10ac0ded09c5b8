"""Reading any source into frames with the format's own column names."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import polars as pl

from nidsline.errors import UserError
from nidsline.formats import Format
from nidsline.formats.base import BENIGN, MISSING, TIME, Column
from nidsline.formats.cic import with_meter
from nidsline.formats.table import TOTAL, is_untyped
from nidsline.parallel import prefetch
from nidsline.reading import rules
from nidsline.reading.bundles import located
from nidsline.reading.hints import Hints
from nidsline.reading.inference import infer_format, without_digit_groups
from nidsline.reading.labels import Labeller
from nidsline.reading.layout import NoTraffic, Unrecognised
from nidsline.reading.matching import NONE, fields_of, first_rules, index_of
from nidsline.reading.reader import open_reader
from nidsline.reading.sources import Source, damage_named
from nidsline.reading.times import TimeParser
from nidsline.terminal import counted


class Table:
    """An open source. Iterating gives frames with one row per record, in order.

    A frame has `file`, `line`, `error` (null unless the record is damaged), `attack` and `family` (null if it
    is unlabelled), and the features and identifiers that the source has. Numeric features are float32,
    categories are in lower case, and identifiers are text. `TIME` is the parsed start time, or null.
    """

    def __init__(self, source: Source, stream: io.BufferedReader, hints: Hints) -> None:
        self.source, self.name = source, source.name
        self.reader = open_reader(source, stream, hints)
        self.format = with_meter(self.reader.layout.format, self.reader.layout.header).ignoring(hints.ignore)
        self.layout = replace(self.reader.layout, format=self.format)
        self.labeller = Labeller(self.format, hints.benign)
        self.times = TimeParser(
            self.format, hints, None if source.is_pipe else lambda: self._all_times(hints)
        )
        self.rejected_labels: Counter[str] = Counter()
        self._rules = index_of(*(rules.read(path, hints) for path in hints.label_tables))
        self._whole = hints.label_all
        self.has_records = False  # whether a well-formed one has been read
        self.rejected: Counter[str] = Counter()  # until then, by reason

    def __iter__(self) -> Iterator[pl.DataFrame]:
        frames = (self._noted(self._finish(frame)) for frame in self.reader.frames() if len(frame))
        with damage_named(self.name):
            yield from frames if self.source.is_pipe else prefetch(frames)

    @property
    def columns(self) -> list[str]:
        """Those that its frames have, or can be given."""
        return [*self.layout.positions, *self.layout.derived]

    def _noted(self, frame: pl.DataFrame) -> pl.DataFrame:
        if not self.has_records:
            self.has_records = frame["error"].has_nulls()
            self.rejected.update(dict(frame["error"].drop_nulls().value_counts().rows()))
        return located(frame, self.source)

    def _finish(self, frame: pl.DataFrame) -> pl.DataFrame:
        format, values, faults = self.format, {}, []
        frame = self._without_totals(frame)
        schema = frame.schema
        for name in frame.drop("file", "line", "error", strict=False).columns:
            column, cell, dtype = format[name], pl.col(name), schema[name]
            if column.role != "feature" or not column.numeric:
                values[name] = _text(cell, column, format.unset)
            elif dtype == pl.String:
                values[name], garbled = _number(cell, column, self.layout.decimal_comma)
                faults.append(pl.when(garbled).then(pl.lit(f"{name} is not a number")))
            elif dtype != pl.Float32:
                values[name] = cell.cast(pl.Float32)
        frame = frame.with_columns(**values, error=pl.coalesce("error", *faults))
        frame = frame if "file" in frame else frame.with_columns(file=pl.lit(self.name))
        frame = self._with_derived(self._without_blanks(frame))
        if format.units and not self.layout.missing:
            frame = frame.with_columns(**format.units)
        times = (
            self.times(frame[str(self.format.time)].cast(pl.String))
            if self.is_timed
            else pl.lit(None, pl.Datetime("us"))
        )
        return self._labelled(frame.with_columns(times.alias(TIME)))

    @property
    def is_timed(self) -> bool:
        return self.format.time in self.layout.positions

    def _all_times(self, hints: Hints) -> Iterator[pl.Series]:
        with self.source.open() as stream:
            for frame in open_reader(self.source, stream, hints).frames():
                yield frame[str(self.format.time)].cast(pl.String).str.strip_chars()

    def _without_totals(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A spreadsheet's last row may add up the others. It says so in its first cell, and has no label."""
        labels = [name for name in self.format.names("label") if name in frame]
        first = next(iter(self.layout.positions), "")
        if frame.schema.get(first) != pl.String or frame[first].is_between(pl.lit("0"), pl.lit(":")).all():
            return frame  # each starts with a digit
        total = pl.col(first).str.contains(TOTAL).fill_null(False)
        for name in set(labels) - {first}:
            total &= pl.col(name).cast(pl.String).str.strip_chars().fill_null("") == ""
        if count := frame.select(total.sum()).item():
            self.reader.excluded["total"] += count
            return frame.filter(~total)
        return frame

    def _with_derived(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A feature that the file lacks is worked out from others, such as a duration from two times."""
        frame = frame.with_columns(**self.layout.derived)
        for name, formula in self.layout.derived.items():
            if (cells := list(dict.fromkeys(formula.meta.root_names()))) and frame[name].has_nulls():
                lost = pl.col(name).is_null() & pl.all_horizontal(pl.col(cells).is_not_null())
                why = pl.when(lost).then(pl.lit(f"{name} cannot be worked out from {' and '.join(cells)}"))
                frame = frame.with_columns(pl.coalesce("error", why))
        return frame

    def _without_blanks(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A line of empty cells is not a record. Any other record with no feature at all is damaged."""
        names = [name for name in self.format.names("feature") if name in frame]
        if not all(frame[name].has_nulls() for name in names):
            return frame
        if self.reader.has_blank_lines:
            blank = pl.all_horizontal(pl.col("error", *self.layout.positions).is_null())
            self.reader.excluded["blank"] += frame.select(blank.sum()).item()
            frame = frame.filter(~blank)
        empty = pl.when(pl.all_horizontal(pl.col(names).is_null())).then(pl.lit("every feature is empty"))
        return frame.with_columns(pl.coalesce("error", empty))

    def _labelled(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The user's rules come first, then the record's own label, then the label of the whole file."""
        own, details = ([n for n in self.format.names(role) if n in frame] for role in ("label", "detail"))
        frame, ruled = self._apply_rules(frame) if self._rules.rules else (frame, [])
        labels = frame.with_columns(label=pl.coalesce(*ruled, *own, pl.lit(None, pl.String)))["label"]
        if self.reader.ends_abruptly and not ruled and len(labels) and self.labeller.is_cut_short(labels[-1]):
            frame[-1, "error"] = "the label is cut short"
        if (damaged := frame["error"].is_not_null()).any():
            self.rejected_labels.update(dict(labels.filter(damaged).drop_nulls().value_counts().rows()))
        classes = self.labeller.classes(labels, self._whole, frame["error"].is_null())
        for detail in details:
            named = (pl.col("family") != BENIGN) & frame[detail].is_not_null()
            named = named & ruled[0].is_null() if ruled else named
            classes = classes.with_columns(attack=pl.when(named).then(frame[detail]).otherwise("attack"))
        return frame.drop(*own, *details).hstack(classes)

    def _apply_rules(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, list[pl.Series]]:
        """A record that a rule might label, if only its time could be read, is not left to a later label."""
        index = self._rules
        if index.timed.any() and not self.is_timed:
            raise UserError(f"{self.name} has no times, which the label table goes by. Use --label-all.")
        first = pl.Series(
            first_rules(index, fields_of(frame, index, self.name, self.format), self.times, self.name)
        )
        first = first.set(first == NONE, None)
        doubtful = pl.Series(index.timed).gather(first) & frame[TIME].is_null()
        error = pl.coalesce(
            "error", pl.when(doubtful).then(pl.lit("a label rule needs its time, which is unreadable"))
        )
        return frame.with_columns(error), [pl.Series([rule.label for rule in index.rules]).gather(first)]


def _text(cell: pl.Expr, column: Column, unset: tuple[str, ...]) -> pl.Expr:
    text = cell.cast(pl.String).str.strip_chars(" \t\r'\xa0")
    if column.role == "feature" and not column.cased:
        text = text.str.to_lowercase()
    return pl.when(~text.is_in(["", *unset])).then(text)


def _number(cell: pl.Expr, column: Column, decimal_comma: bool) -> tuple[pl.Expr, pl.Expr]:
    """The number in a cell of text, and whether the cell holds something else."""
    text = without_digit_groups(cell.str.strip_chars().str.to_lowercase())
    if decimal_comma:
        text = text.str.replace(",", ".", literal=True)
    number = (column.parse(text) if column.parse else text).cast(pl.Float32, strict=False)
    return number, number.is_null() & ~text.is_in(MISSING)


def tables(sources: Iterable[Source], hints: Hints, passed_over: list[str]) -> Iterator[Table]:
    """Open each source in turn. Notes found beside the data are added to `passed_over`.

    In the end, it is an error if none of them had a record.
    """
    causes: list[str] = []
    has_records = False
    for table in open_tables(sources, hints, passed_over, causes):
        yield table
        # The caller may have wanted only the header.
        has_records = has_records or table.has_records or any(table.has_records for _ in table)
        if not has_records:
            causes.append(_why_no_record(table))
    if causes and not has_records:
        more = f" Nor has any of {len(causes) - 1:,} more files a record." if causes[1:] else ""
        raise UserError(f"No record could be read: {causes[0]}{more}")


def open_tables(
    sources: Iterable[Source], hints: Hints, passed_over: list[str], causes: list[str]
) -> Iterator[Table]:
    """Empty files and a sensor's other logs are passed over too, and their `causes` noted."""
    rest = iter(sources)
    while source := next(rest, None):
        try:
            with source.open() as stream:
                table = Table(source, stream, hints.of(source.name))
                if is_untyped(table.format) and not (hints.expected or source.is_pipe):
                    files = [source, *rest]
                    yield from open_tables(files, _typed(table.format, files, hints), passed_over, causes)
                    return
                rest = _join_following(table, rest, hints)
                hints = replace(hints, expected=hints.expected or table.format)
                yield table
        except NoTraffic as cause:
            causes.append(str(cause))
            passed_over.append(source.name)
        except Unrecognised:
            if not source.may_be_a_note:
                raise
            passed_over.append(source.name)


def _join_following(table: Table, rest: Iterator[Source], hints: Hints) -> Iterator[Source]:
    """Give a capture the rotated files after it, if they are labelled alike. Returns the others."""
    for source in rest if table.reader.packets else ():
        if hints.of(source.name) != hints.of(table.name) or not table.reader.continues_in(source):
            return chain([source], rest)
        table.reader.following.append(source)
    return rest


def _typed(untyped: Format, sources: Sequence[Source], hints: Hints) -> Hints:
    """With the format of a table of the user's own, worked out from all its rows."""

    def frames() -> Iterator[pl.DataFrame]:
        files = [each for each in sources if not each.is_pipe]
        for table in open_tables(files, replace(hints, expected=untyped), [], []):
            yield from (table._without_totals(frame) for frame in table.reader.frames())

    return replace(hints, expected=infer_format(untyped, frames(), hints))


def _why_no_record(table: Table) -> str:
    if table.reader.packets:
        return f"{table.name} has no IP traffic: {table.reader.packets.summary()}"
    if table.rejected:
        return f"every record of {table.name} is damaged ({counted(table.rejected, 5)}). Check its columns."
    if excluded := {
        why: n for why, n in table.reader.excluded.items() if n and why not in ("blank", "comment")
    }:
        return f"all of {table.name} is excluded ({counted(excluded, 5)}). {table.format.remedy}"
    return f"{table.name} has a header and nothing more. Check that it was copied in full."
