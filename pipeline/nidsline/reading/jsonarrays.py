"""Finding the objects in a JSON array, or in indented JSON, without holding the whole file."""

import re

import polars as pl

from nidsline.reading.blocks import MAX_LINE

SPREAD = re.compile(rb"\s*(\[\s*([{\]]|$)|\{[ \r]*\n)")  # how such a file starts
NEXT_BRACE = re.compile(rb'(?:[^{}"]++|"(?:[^"\\\n]++|\\.)*+"|")*+([{}])')
BETWEEN = b"[], \t\r\n"


class ObjectSplitter:
    """Turns successive blocks into frames of each object's `text`, on one line, and the `line` it starts on.

    Where objects share a line, each takes the next number, so that a line still names one record.
    """

    def __init__(self) -> None:
        self._rest = b""  # an object that has not ended yet
        self._line = 1  # that the rest starts on
        self._last_line = 0
        self._opening: bytes | None = None  # the line end, indent and brace that an object starts with

    def split(self, block: bytes) -> pl.DataFrame:
        text, pieces = self._rest + block, []
        start = at = depth = 0
        while brace := NEXT_BRACE.match(text, at):
            at = brace.end()
            if brace[1] == b"}":
                if (depth := max(depth - 1, 0)) == 0:
                    pieces.append(text[start:at])
                    start = at
                continue
            if self._opening is None:
                self._opening = b"\n" + text[text.rfind(b"\n", 0, at) + 1 : at]
            if depth == 0 or text.endswith(self._opening, 0, at):  # so a lost brace costs one record
                pieces.append(text[start : at - 1])
                start, depth = at - 1, 0
            depth += 1
        self._rest = text[start:]
        if len(self._rest) > MAX_LINE:
            pieces, self._rest = [*pieces, self._rest], b""
        return self._numbered(pieces)

    def finish(self) -> pl.DataFrame:
        """What is left of a file that was cut short."""
        rest, self._rest = self._rest, b""
        return self._numbered([rest])

    def _numbered(self, pieces: list[bytes]) -> pl.DataFrame:
        rows = []
        for piece in pieces:
            if text := piece.lstrip(BETWEEN):
                line = self._line + piece.count(b"\n", 0, len(piece) - len(text))
                self._last_line = max(line, self._last_line + 1)
                rows.append((self._last_line, text.translate(None, b"\r\n").decode(errors="replace")))
            self._line += piece.count(b"\n")
        return pl.DataFrame(rows, schema={"line": pl.Int64, "text": pl.String}, orient="row")
