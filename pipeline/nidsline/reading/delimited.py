"""Delimited text, a block at a time, with the line that each record starts on."""

import csv
import io
import select
from collections import Counter
from collections.abc import Iterator

import polars as pl

from nidsline.errors import UserError
from nidsline.reading.layout import Layout

FIRST_BLOCK = 1 << 20  # enough to recognise the file by
BLOCK = 32 << 20
SMALLEST_BLOCK = 128 << 10
MAX_LINE = 4 << 20
MAX_LINES_IN_A_RECORD = 100


def blocks(name: str, stream: io.BufferedReader, live: bool) -> Iterator[bytes]:
    """Runs of whole records. From a `live` stream, they are handed on as they arrive."""
    size = FIRST_BLOCK
    while block := _available(stream) if live else stream.read(size):
        size = BLOCK
        ending = [b"" if block.endswith(b"\n") else stream.readline(MAX_LINE)]
        if len(ending[0]) == MAX_LINE:
            raise UserError(f"{name} has a line of over {MAX_LINE >> 20} MB. Check that it is a table.")
        quotes = (block.count(b'"') if b'"' in block else 0) + ending[0].count(b'"')
        while quotes % 2 and len(ending) < MAX_LINES_IN_A_RECORD:  # inside a quoted cell
            ending.append(stream.readline(MAX_LINE))
            quotes += ending[-1].count(b'"')
        yield b"".join([block, *ending]) if any(ending) else block


def _available(stream: io.BufferedReader) -> bytes:
    pieces = [stream.read1(BLOCK)]
    while pieces[-1] and len(pieces) < 256 and select.select([stream], [], [], 0.02)[0]:
        pieces.append(stream.read1(BLOCK))
    return b"".join(pieces)


class Parser:
    """Turns successive blocks into frames of `line`, `error` and the layout's columns.

    Polars parses a sound block straight to numbers. A block with a flaw is halved until the flaw is in a
    small one, which is read record by record and left as text.
    """

    def __init__(self, name: str, layout: Layout) -> None:
        self.name = name
        self.layout = layout
        self.line = layout.skip + 1
        self.set_aside: Counter[str] = Counter()
        self.schema: dict[str, type[pl.DataType]] = {}
        for at, match in enumerate(layout.matches):
            column = layout.format[match] if match and layout.positions[match] == at else None
            plain = column and column.role == "feature" and column.numeric and not column.parse
            self.schema[column.name if column else f"unread {at}"] = pl.Float32 if plain else pl.String

    def parse(self, block: bytes) -> Iterator[pl.DataFrame]:
        if (frame := self._sound(block)) is not None:
            lines = pl.int_range(self.line, self.line + len(frame), dtype=pl.Int64, eager=True)
            self.line += len(frame)
            yield frame.select(*self.layout.positions, line=lines, error=pl.lit(None, pl.String))
        elif len(block) > SMALLEST_BLOCK and (middle := _middle(block)):
            yield from self.parse(block[:middle])
            yield from self.parse(block[middle:])
        else:
            yield self._flawed(block)

    def _sound(self, block: bytes) -> pl.DataFrame | None:
        if block.startswith((b"\n", b"\r")):
            return None
        try:
            frame = pl.read_csv(
                block,
                has_header=False,
                schema=self.schema,
                separator=self.layout.separator,
                decimal_comma=self.layout.decimal_comma,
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
                self.set_aside["blank"] += 1
            elif self._is_header(filled[-3:], cells, self.line + at):
                self.set_aside["repeated header"] += 1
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
        if sum(cell.strip()[:1].isalpha() for cell in last) < 3:  # spares most records the look-up
            return False
        found = Layout(self.layout.format, tuple(cells), self.layout.label)
        if found.coverage >= 0.5 and found.positions != self.layout.positions:
            raise UserError(
                f"{self.name}: line {line} starts a table with other columns. Save the two as separate files."
            )
        return found.coverage >= 0.5


def _middle(block: bytes) -> int:
    """The start of a record near the middle, or 0 if there is none."""
    first = at = block.find(b"\n", len(block) // 2, -1) + 1
    quotes = block.count(b'"', 0, at)
    for _ in range(MAX_LINES_IN_A_RECORD):
        if quotes % 2 == 0 or not at:
            return at or first
        start, at = at, block.find(b"\n", at, -1) + 1
        quotes += block.count(b'"', start, at)
    return first
