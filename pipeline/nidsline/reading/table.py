"""Reading any source into frames with the format's own column names."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain

import polars as pl

from nidsline.errors import UserError
from nidsline.formats.base import Column
from nidsline.reading import delimited
from nidsline.reading.labels import Labeller
from nidsline.reading.layout import (
    MAX_LINES_ABOVE_HEADER,
    MISSING,
    Hints,
    Layout,
    Unrecognised,
    by_header,
    check_columns,
    recognise,
)
from nidsline.reading.sources import Source, damage_named

PARQUET_BATCH = 200_000


class Table:
    """An open source. Iterating gives frames with one row per record, in order.

    A frame has `file`, `line`, `error` (null unless the record is damaged), `attack` and `family` (null if it
    is unlabelled), and the features and identifiers that the source has. Numeric features are float32,
    categories are in lower case, and identifiers are text.
    """

    def __init__(self, name: str, stream: io.BufferedReader, hints: Hints) -> None:
        self.name = name
        self.set_aside: Counter[str] = Counter()  # lines that are not records
        self._ends_abruptly = False
        self._is_text = not stream.peek(4).startswith(b"PAR1")
        self.layout, self._frames = (self._text if self._is_text else self._parquet)(stream, hints)
        self.format = self.layout.format
        self.labeller = Labeller(self.format, hints.benign)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        with damage_named(self.name):
            yield from (self._finish(frame) for frame in self._frames if len(frame))

    def _text(self, stream: io.BufferedReader, hints: Hints) -> tuple[Layout, Iterator[pl.DataFrame]]:
        live = self.name == "-" and isinstance(stream.raw, io.FileIO)
        blocks = delimited.blocks(self.name, stream, live)
        head = next(blocks, b"")
        while True:
            try:
                layout = recognise(self.name, head, hints)
                break
            except Unrecognised:  # on a pipe, a title may arrive before its table
                if head.count(b"\n") > MAX_LINES_ABOVE_HEADER or not (more := live and next(blocks, b"")):
                    raise
                head += more
        start = 3 if head.startswith(b"\xef\xbb\xbf") else 0
        for _ in range(layout.skip):
            start = head.find(b"\n", start) + 1 or len(head)
        parser = delimited.Parser(self.name, layout)
        self.set_aside = parser.set_aside
        return layout, self._parse(parser, chain([head[start:]], blocks))

    def _parse(self, parser: delimited.Parser, blocks: Iterable[bytes]) -> Iterator[pl.DataFrame]:
        for block in filter(None, blocks):
            frames = list(parser.parse(block))
            yield from frames[:-1]
            self._ends_abruptly = not block.endswith(b"\n")
            yield frames[-1]

    def _parquet(self, stream: io.BufferedReader, hints: Hints) -> tuple[Layout, Iterator[pl.DataFrame]]:
        import pyarrow.parquet as pq

        with _parquet_damage_named(self.name):
            file = pq.ParquetFile(stream if stream.seekable() else io.BytesIO(stream.read()))
            header = file.schema_arrow.names
            top = next(file.iter_batches(100), [])
            rows = list(zip(*([str(cell) for cell in column.to_pylist()] for column in top), strict=True))
        layout = by_header(header, rows, hints)
        if layout is None:
            raise Unrecognised(f"{self.name} is not in a known format: its column names are not recognised.")
        check_columns(self.name, layout, rows)

        def frames() -> Iterator[pl.DataFrame]:
            line = 1
            with _parquet_damage_named(self.name):
                for batch in file.iter_batches(PARQUET_BATCH):
                    chosen = batch.select(list(layout.positions.values())).rename_columns(
                        list(layout.positions)
                    )
                    yield pl.DataFrame(chosen).with_columns(
                        (pl.selectors.all() - pl.selectors.numeric() - pl.selectors.boolean()).cast(
                            pl.String
                        ),
                        line=pl.int_range(line, line + len(batch)),
                        error=pl.lit(None, pl.String),
                    )
                    line += len(batch)

        return layout, frames()

    def _finish(self, frame: pl.DataFrame) -> pl.DataFrame:
        format = self.format
        present = [column for column in format.columns if column.name in self.layout.positions]
        values, faults = {}, []
        for column in present:
            cell, dtype = pl.col(column.name), frame.schema[column.name]
            if column.role != "feature" or not column.numeric:
                values[column.name] = _text(cell, column)
            elif dtype == pl.String:
                values[column.name], garbled = _number(cell, column, self.layout.decimal_comma)
                faults.append(pl.when(garbled).then(pl.lit(f"{column.name} is not a number")))
            elif dtype != pl.Float32:
                values[column.name] = cell.cast(pl.Float32)
        frame = frame.with_columns(**values, error=pl.coalesce("error", *faults), file=pl.lit(self.name))
        frame = self._without_blanks(frame, present)
        if not self.layout.missing:
            lacking = {name: rule for name, rule in format.derived.items() if name not in frame}
            frame = frame.with_columns(**lacking, **format.units) if lacking or format.units else frame
        return self._label(frame, [column.name for column in present if column.role == "label"])

    def _label(self, frame: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
        labels = frame.with_columns(label=pl.coalesce(*columns, pl.lit(None, pl.String)))["label"]
        if self._ends_abruptly and len(labels) and labels[-1] and self.labeller.is_cut_short(labels[-1]):
            frame[-1, "error"] = "the label is cut short"
        if frame["error"].null_count() < len(frame):
            labels = labels.set(frame["error"].is_not_null(), None)
        return frame.drop(columns).hstack(self.labeller.columns(labels))

    def _without_blanks(self, frame: pl.DataFrame, present: list[Column]) -> pl.DataFrame:
        """A line of empty cells is not a record. Any other record with no feature at all is damaged."""
        features = [column.name for column in present if column.role == "feature"]
        if not all(frame[name].has_nulls() for name in features):
            return frame
        if self._is_text:
            blank = pl.all_horizontal(pl.col("error", *self.layout.positions).is_null())
            self.set_aside["blank"] += frame.select(blank.sum()).item()
            frame = frame.filter(~blank)
        empty = pl.when(pl.all_horizontal(pl.col(features).is_null())).then(pl.lit("every feature is empty"))
        return frame.with_columns(pl.coalesce("error", empty))


def _text(cell: pl.Expr, column: Column) -> pl.Expr:
    text = cell.cast(pl.String).str.strip_chars(" \t\r'\xa0")
    if column.role == "feature":
        text = text.str.to_lowercase()
    return pl.when(text != "").then(text)


def _number(cell: pl.Expr, column: Column, decimal_comma: bool) -> tuple[pl.Expr, pl.Expr]:
    """The number in a cell of text, and whether the cell holds something else."""
    text = cell.str.strip_chars().str.to_lowercase()
    if decimal_comma:
        text = text.str.replace(",", ".", literal=True)
    number = (column.parse(text) if column.parse else text).cast(pl.Float32, strict=False)
    return number, number.is_null() & ~text.is_in(MISSING)


@contextmanager
def _parquet_damage_named(name: str) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except (pa.ArrowException, pl.exceptions.PolarsError, UnicodeError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{name} cannot be read as a Parquet table ({cause}). Get a fresh copy.") from None


@contextmanager
def open_table(source: Source, hints: Hints | None = None) -> Iterator[Table]:
    with source.open() as stream:
        yield Table(source.name, stream, hints or Hints())


def tables(sources: Iterable[Source], hints: Hints, passed_over: list[str]) -> Iterator[Table]:
    """Open each source in turn. Notes found beside the data are added to `passed_over`."""
    for source in sources:
        try:
            with open_table(source, hints) as table:
                yield table
        except Unrecognised:
            if not source.may_be_a_note:
                raise
            passed_over.append(source.name)
