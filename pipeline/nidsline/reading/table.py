"""Reading any source into frames with the format's own column names."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from nidsline.formats.base import BENIGN, MISSING, Column
from nidsline.parallel import prefetch
from nidsline.reading import rules
from nidsline.reading.hints import Hints
from nidsline.reading.labels import Labeller
from nidsline.reading.layout import Unrecognised
from nidsline.reading.reader import open_reader
from nidsline.reading.sources import Source, damage_named


class Table:
    """An open source. Iterating gives frames with one row per record, in order.

    A frame has `file`, `line`, `error` (null unless the record is damaged), `attack` and `family` (null if it
    is unlabelled), and the features and identifiers that the source has. Numeric features are float32,
    categories are in lower case, and identifiers are text.
    """

    def __init__(self, source: Source, stream: io.BufferedReader, hints: Hints) -> None:
        self.source, self.name = source, source.name
        self.reader = open_reader(source, stream, hints)
        self.format = self.reader.layout.format.ignoring(hints.ignore)
        self.layout = replace(self.reader.layout, format=self.format)
        self.labeller = Labeller(self.format, hints.benign)
        self._rules = [rule for path in hints.label_tables for rule in rules.read(path)]
        self._whole = hints.label_all

    def __iter__(self) -> Iterator[pl.DataFrame]:
        frames = (self._finish(frame) for frame in self.reader.frames() if len(frame))
        with damage_named(self.name):
            yield from frames if self.source.is_pipe else prefetch(frames)

    @property
    def columns(self) -> list[str]:
        """Those that its frames have, or can be given."""
        return [*self.layout.positions, *(() if self.layout.missing else self.format.derived)]

    def _finish(self, frame: pl.DataFrame) -> pl.DataFrame:
        format, values, faults = self.format, {}, []
        schema = frame.schema
        for name in self.layout.positions:
            column, cell, dtype = format[name], pl.col(name), schema[name]
            if column.role != "feature" or not column.numeric:
                values[name] = _text(cell, column, format.unset)
            elif dtype == pl.String:
                values[name], garbled = _number(cell, column, self.layout.decimal_comma)
                faults.append(pl.when(garbled).then(pl.lit(f"{name} is not a number")))
            elif dtype != pl.Float32:
                values[name] = cell.cast(pl.Float32)
        frame = frame.with_columns(**values, error=pl.coalesce("error", *faults), file=pl.lit(self.name))
        frame = self._without_blanks(frame)
        if (format.derived or format.units) and not self.layout.missing:
            lacking = {name: rule for name, rule in format.derived.items() if name not in frame}
            frame = frame.with_columns(**lacking, **format.units)
        return self._labelled(frame)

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
        ruled = [rules.apply(self._rules, frame, self.format, self.name)] if self._rules else []
        labels = frame.with_columns(label=pl.coalesce(*ruled, *own, pl.lit(None, pl.String)))["label"]
        if self.reader.ends_abruptly and not ruled and len(labels) and self.labeller.is_cut_short(labels[-1]):
            frame[-1, "error"] = "the label is cut short"
        classes = self.labeller.classes(labels, self._whole, frame["error"].is_null())
        for detail in details:
            named = (pl.col("family") != BENIGN) & frame[detail].is_not_null()
            named = named & ruled[0].is_null() if ruled else named
            classes = classes.with_columns(attack=pl.when(named).then(frame[detail]).otherwise("attack"))
        return frame.drop(*own, *details).hstack(classes)


def _text(cell: pl.Expr, column: Column, unset: tuple[str, ...]) -> pl.Expr:
    text = cell.cast(pl.String).str.strip_chars(" \t\r'\xa0")
    if column.role == "feature" and not column.cased:
        text = text.str.to_lowercase()
    return pl.when(~text.is_in(["", *unset])).then(text)


def _number(cell: pl.Expr, column: Column, decimal_comma: bool) -> tuple[pl.Expr, pl.Expr]:
    """The number in a cell of text, and whether the cell holds something else."""
    text = cell.str.strip_chars().str.to_lowercase()
    if decimal_comma:
        text = text.str.replace(",", ".", literal=True)
    number = (column.parse(text) if column.parse else text).cast(pl.Float32, strict=False)
    return number, number.is_null() & ~text.is_in(MISSING)


def tables(sources: Iterable[Source], hints: Hints, passed_over: list[str]) -> Iterator[Table]:
    """Open each source in turn. Notes found beside the data are added to `passed_over`."""
    for source in sources:
        try:
            with source.open() as stream:
                table = Table(source, stream, hints.of(source.name))
                hints = replace(hints, expected=hints.expected or table.format)
                yield table
        except Unrecognised:
            if not source.may_be_a_note:
                raise
            passed_over.append(source.name)
