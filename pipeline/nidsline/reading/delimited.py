"""Delimited text, with the line that each record starts on."""

import csv
import io
from collections import Counter
from collections.abc import Iterator

import polars as pl

from nidsline.errors import UserError
from nidsline.formats.base import number
from nidsline.reading.blocks import MAX_LINES_IN_A_RECORD, middle
from nidsline.reading.layout import Layout
from nidsline.reading.recognise import ZEEK_GAP

SMALLEST_BLOCK = 128 << 10


class DelimitedParser:
    """Turns successive blocks into frames of `line`, `error` and the layout's columns.

    Polars parses a well-formed block straight to numbers. A block with a flaw is halved until the flaw is in
    a small one, which is read record by record and left as text.
    """

    def __init__(self, name: str, layout: Layout, excluded: Counter[str]) -> None:
        self.name = name
        self.layout = layout
        self.line = layout.skip + 1
        self.excluded = excluded
        self.schema: dict[str, type[pl.DataType]] = {}
        for at, match in enumerate(layout.matches):
            column = layout.format[match] if match and layout.positions[match] == at else None
            plain = column and column.role == "feature" and column.numeric and not column.parse
            self.schema[column.name if column else f"unread {at}"] = pl.Float32 if plain else pl.String

    def parse(self, block: bytes) -> Iterator[pl.DataFrame]:
        if self.layout.comment == "#":
            block = block.replace(ZEEK_GAP.encode(), b"\t")
        if (frame := self._well_formed(block)) is not None:
            lines = pl.int_range(self.line, self.line + len(frame), dtype=pl.Int64, eager=True)
            self.line += len(frame)
            yield frame.select(*self.layout.positions, line=lines, error=pl.lit(None, pl.String))
        elif len(block) > SMALLEST_BLOCK and (half := middle(block)):
            yield from self.parse(block[:half])
            yield from self.parse(block[half:])
        else:
            yield self._flawed(block)

    def _well_formed(self, block: bytes) -> pl.DataFrame | None:
        if block.startswith((b"\n", b"\r")):
            return None
        try:
            frame = pl.read_csv(
                block,
                has_header=False,
                schema=self.schema,
                encoding="utf8-lossy",
                separator=self.layout.separator,
                decimal_comma=self.layout.decimal_comma,
                null_values=list(self.layout.format.unset) or None,
            )
        except pl.exceptions.PolarsError:
            return None
        quoted = b'"' in block
        if quoted and len(frame) != block.count(b"\n") + (not block.endswith(b"\n")):
            return None  # a record spans lines
        if frame[:, -1].has_nulls():  # Polars pads short rows silently
            separators = block.count(self.layout.separator.encode())
            if quoted or separators != len(frame) * (frame.width - 1):
                return None
        return frame

    def _flawed(self, block: bytes) -> pl.DataFrame:
        width, positions = len(self.schema), self.layout.positions
        lines = io.StringIO(block.decode(errors="replace"), newline="\n").readlines()
        rows = []
        for at, cells in self._records(lines):
            filled = [cell for cell in cells if cell.strip()]
            if not filled:
                self.excluded["blank"] += 1
            elif self.layout.comment and cells[0].startswith(self.layout.comment):
                self._is_header(filled[-3:], cells[1:], self.line + at)
                self.excluded["comment"] += 1
            elif self._is_header(filled[-3:], cells, self.line + at):
                self.excluded["repeated header"] += 1
            elif len(cells) < width or any(cell.strip() for cell in cells[width:]):
                reason = f"too {'few' if len(cells) < width else 'many'} fields, expected {width}"
                rows.append([None] * len(positions) + [self.line + at, reason])
            else:
                rows.append([cells[position] for position in positions.values()] + [self.line + at, None])
        self.line += len(lines)
        schema = dict.fromkeys(positions, pl.String) | {"line": pl.Int64, "error": pl.String}
        return pl.DataFrame(rows, schema=schema, orient="row")

    def _records(self, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
        """A record spans lines only if that makes it whole, so a stray quote costs one line."""
        at = 0
        while at < len(lines):
            cells, used = self._record(lines[at : at + (MAX_LINES_IN_A_RECORD if '"' in lines[at] else 1)])
            if used > 1 and (len(cells) != len(self.schema) or "".join(lines[at : at + used]).count('"') % 2):
                cells, used = self._record(lines[at : at + 1])
            yield at, cells
            at += used

    def _record(self, lines: list[str]) -> tuple[list[str], int]:
        text = (line.replace("\r", "") for line in lines)
        reader = csv.reader(text, delimiter=self.layout.separator, skipinitialspace=True)
        return next(reader), reader.line_num

    def _is_header(self, last: list[str], cells: list[str], line: int) -> bool:
        if any(number(cell) is not None for cell in last):  # spares most records the look-up
            return False
        found = Layout(self.layout.format, tuple(cells), self.layout.label)
        if found.coverage >= 0.5 and found.positions != self.layout.positions:
            raise UserError(
                f"{self.name}: line {line} starts a table with other columns. Save the two as separate files."
            )
        return found.coverage >= 0.5
