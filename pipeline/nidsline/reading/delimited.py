"""Delimited text, with the line that each record starts on."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from nidsline.errors import UserError
from nidsline.formats import zeek
from nidsline.formats.base import number
from nidsline.reading.blocks import MAX_LINES_IN_A_RECORD, split_lines
from nidsline.reading.layout import Layout, with_numbers
from nidsline.terminal import listed

COMMENTS = re.compile(rb"(?:#.*\n)*")


class DelimitedParser:
    """Turns successive blocks into frames of `line`, `error` and the layout's columns.

    Polars parses a well-formed block straight to numbers. Of any other it parses the regular lines, which
    leaves few to be read one by one. A header further down is followed from there on.
    """

    def __init__(self, name: str, layout: Layout, excluded: Counter[str]) -> None:
        self.name = name
        self.first = self.layout = layout
        self.line = layout.skip + 1
        self.excluded = excluded
        self._path = ""  # the latest `#path` of a Zeek log
        self._in_other_log = False
        self._headers: dict[tuple[str, ...], Layout] = {}

    def parse(self, block: bytes) -> Iterator[pl.DataFrame]:
        if self.layout.gaps:
            block = block.replace(zeek.GAP.encode(), self.layout.separator.encode())
        for piece in filter(None, _comments_apart(block) if self.layout.comment == "#" else [block]):
            if (frame := self._well_formed(piece)) is not None:
                lines = pl.int_range(self.line, self.line + len(frame), dtype=pl.Int64, eager=True)
                self.line += len(frame)
                yield self._completed(frame.with_columns(line=lines, error=pl.lit(None, pl.String)))
            else:
                yield from self._sections(split_lines(piece.replace(b"\r", b"")))

    def finish(self) -> Iterator[pl.DataFrame]:
        return iter(())

    def _completed(self, frame: pl.DataFrame) -> pl.DataFrame:
        """With the columns of the first header, and any labels that a later one adds."""
        format = self.layout.format
        labels = [name for name in self.layout.positions if format[name].role in ("label", "detail")]
        names = dict.fromkeys([*self.first.positions, *labels, "line", "error"])
        return frame.select(name if name in frame else pl.lit(None, pl.String).alias(name) for name in names)

    def _read(self, text: bytes, typed: bool) -> pl.DataFrame:
        layout, schema = self.layout, dict[str, Any]()
        for at, match in enumerate(layout.matches):
            name = match if match and layout.positions[match] == at else f"unread {at}"
            schema[name] = pl.Float32 if typed and name in layout.decimals else pl.String
        return pl.read_csv(
            text,
            has_header=False,
            schema=schema,
            encoding="utf8-lossy",
            separator=layout.separator,
            decimal_comma=layout.decimal_comma,
            null_values=list(layout.format.unset) or None,
        )

    def _well_formed(self, block: bytes) -> pl.DataFrame | None:
        if self._in_other_log or block.startswith((b"\n", b"\r", (self.layout.comment or "\n").encode())):
            return None
        try:
            frame = self._read(block, typed=True)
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

    def _sections(self, lines: pl.Series) -> Iterator[pl.DataFrame]:
        """A frame for each run of lines under one header."""
        separator, comment, footer = (
            _escaped(self.layout.separator),
            self.layout.comment,
            self.layout.format.footer,
        )
        wordy = ~lines.str.contains(rf'(^|{separator})[ "]*-?[0-9][0-9.,]*[ "]*({separator}|$)')
        wordy |= lines.str.starts_with(comment) if comment else False
        wordy |= lines.str.contains(_whole_line(footer)) if footer else False
        start = 0
        for at, line in zip(wordy.arg_true(), lines.filter(wordy), strict=True):
            layout, in_other_log = self._header_after(line, self.line + at - start)
            if in_other_log != self._in_other_log or layout.header != self.layout.header:
                yield from self._section(lines[start:at], wordy[start:at])
                start, self.layout, self._in_other_log = at, layout, in_other_log
        yield from self._section(lines[start:], wordy[start:])

    def _header_after(self, line: str, at: int) -> tuple[Layout, bool]:
        """The layout from this line on, and whether the lines belong to another of Zeek's logs."""
        comment, found = self.layout.comment, None
        if comment == "#" and line.startswith("#path\t"):
            self._path = line.split("\t")[1]
        elif comment == "#" and line.startswith("#fields\t"):
            path, self._path, fields = self._path, "", line.split("\t")[1:]
            found = self._as_header(fields)
            if path in zeek.REPEATING_LOGS or (found is None and path not in ("", "conn")):
                return self.layout, True
            found = found or replace(self.first, header=tuple(fields))
        elif not (comment and line.startswith(comment)):
            found = self._as_header(self._cells([line]))
        if found is None:
            return self.layout, self._in_other_log
        if lacking := [name for name in self.first.features if name not in found.positions]:
            raise UserError(
                f"{self.name}: line {at} starts a table with other columns, which lacks "
                f"{listed(lacking, 5)}. Save the two as separate files."
            )
        return found, False

    def _as_header(self, cells: list[str]) -> Layout | None:
        if any(number(cell) is not None for cell in cells[-3:]):  # spares most records the look-up
            return None
        while cells and not cells[-1].strip():
            cells = cells[:-1]
        if (header := tuple(cells)) in self._headers:
            return self._headers[header]
        if (found := replace(self.first, header=header)).coverage < 0.5:
            return None
        self._headers[header] = found
        return found

    def _section(self, lines: pl.Series, wordy: pl.Series) -> Iterator[pl.DataFrame]:
        first, self.line = self.line, self.line + len(lines)
        if self._in_other_log:
            self.excluded["comment"] += (comments := int(lines.str.starts_with("#").sum()))
            self.excluded[zeek.OTHER_LOG] += len(lines) - comments
            return
        layout, separator = self.layout, _escaped(self.layout.separator)
        cell = rf'(?:[^"{separator}]*|"(?:[^"]|"")*")'
        shaped = lines.str.contains(f"^{cell}(?:{separator}{cell}){{{len(layout.header) - 1}}}$")
        regular, rows = (shaped & ~wordy).to_numpy(writable=True), []
        for at, used, cells in self._irregular(lines, np.flatnonzero(~regular)):
            regular[at : at + used] = False
            if row := self._row(cells):
                rows.append([*row, first + at])
        schema = dict.fromkeys([*layout.positions, "error"], pl.String) | {"line": pl.Int64}
        frame = pl.DataFrame(rows, schema=schema, orient="row")
        if regular.any():
            text = lines.filter(regular).str.join("\n").cast(pl.Binary).item()
            bulk = self._read(text, typed=False).select(*layout.positions)
            bulk = bulk.with_columns(error=pl.lit(None, pl.String), line=first + np.flatnonzero(regular))
            frame = pl.concat([bulk, frame])
        frame = with_numbers(frame, layout)
        yield self._completed(frame.sort("line") if rows else frame)

    def _irregular(self, lines: pl.Series, places: np.ndarray) -> Iterator[tuple[int, int, list[str]]]:
        """Where each record starts, how many lines it has, and its cells.

        A record spans lines only if that makes it whole, so a stray quote costs one line.
        """
        texts: dict[int, str] = dict(zip(places.tolist(), lines.gather(places), strict=True))
        unpaired = [at for at, text in texts.items() if text.count('"') % 2]
        closing, end = dict(pairwise(unpaired)), 0
        for at, text in texts.items():
            if at < end:
                continue
            used = closing.get(at, at) + 1 - at
            cells = self._cells(lines[at : at + used].to_list()) if 1 < used <= MAX_LINES_IN_A_RECORD else []
            if len(cells) != len(self.layout.header):
                cells, used = self._cells([text]), 1
            end = at + used
            yield at, used, cells

    def _cells(self, lines: list[str]) -> list[str]:
        """Those of the record that these lines make, or none if they make several."""
        text = (f"{line}\n" for line in lines)
        reader = csv.reader(text, delimiter=self.layout.separator, skipinitialspace=True)
        cells = next(reader)
        return cells if reader.line_num == len(lines) else []

    def _row(self, cells: list[str]) -> list[str | None] | None:
        """The layout's columns and the error, or None for what is no record."""
        layout, width = self.layout, len(self.layout.header)
        if not "".join(cells).strip():
            self.excluded["blank"] += 1
        elif layout.comment and cells[0].startswith(layout.comment):
            self.excluded["comment"] += 1
        elif layout.format.footer and re.match(_whole_line(layout.format.footer), ",".join(cells)):
            self.excluded["summary"] += 1
        elif self._as_header(cells):
            self.excluded["repeated header"] += 1
        elif "".join(cells[width:]).strip() or (len(cells) < width and not layout.format.pads_short_rows):
            reason = f"too {'few' if len(cells) < width else 'many'} fields, expected {width}"
            return [*[None] * len(layout.positions), reason]
        else:
            return [
                *(cells[at] or None if at < len(cells) else None for at in layout.positions.values()),
                None,
            ]
        return None


def _comments_apart(block: bytes) -> list[bytes]:
    """Zeek's opening lines, what follows them, and its closing line."""
    start = opening.end() if (opening := COMMENTS.match(block)) else 0
    last = block.rfind(b"\n", start, -1) + 1
    end = last if last and block.startswith(b"#", last) else len(block)
    return [block[:start], block[start:end], block[end:]]


def _escaped(separator: str) -> str:
    return rf"\x{ord(separator):02x}"


def _whole_line(pattern: str) -> str:
    return rf"(?i)^\W*(?:{pattern})\W*$"
