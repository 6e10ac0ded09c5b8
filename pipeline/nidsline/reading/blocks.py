"""Cutting a stream of text into blocks of whole records."""

import io
import re
import select
from collections.abc import Iterator

import polars as pl

from nidsline.errors import UserError

FIRST_BLOCK = 1 << 20  # enough to recognise the file by
BLOCK = 16 << 20
MAX_LINE = 4 << 20
MAX_LINES_IN_A_RECORD = 100
BOM = b"\xef\xbb\xbf"
NO_QUOTED_LINE_ENDS = re.compile(rb"\s*([{\[]|#separator|#fields)")  # JSON and Zeek escape them


def blocks(name: str, stream: io.BufferedReader, live: bool) -> Iterator[bytes]:
    """From a `live` stream, records are handed on as they arrive."""
    size, quoting = FIRST_BLOCK, None
    while block := _available(stream) if live else stream.read(size):
        size = BLOCK
        if quoting is None:
            quoting = not NO_QUOTED_LINE_ENDS.match(block.removeprefix(BOM))
        ending = [b"" if block.endswith(b"\n") else stream.readline(MAX_LINE + 1)]
        quotes = sum(piece.count(b'"') for piece in (block, *ending) if quoting and b'"' in piece)
        while quotes % 2 and len(ending) < MAX_LINES_IN_A_RECORD and sum(map(len, ending)) <= BLOCK:
            ending.append(stream.readline(MAX_LINE + 1))  # the rest of a quoted cell
            quotes += ending[-1].count(b'"')
        block = b"".join([block, *ending]) if any(ending) else block
        if _has_long_line(block):
            raise UserError(f"{name} has a line of over {MAX_LINE >> 20} MB. Check that it is a table.")
        yield block


def _available(stream: io.BufferedReader) -> bytes:
    pieces = [stream.read1(FIRST_BLOCK)]
    while pieces[-1] and len(pieces) < 256 and select.select([stream], [], [], 0.02)[0]:
        pieces.append(stream.read1(FIRST_BLOCK // 16))
    return b"".join(pieces)


def _has_long_line(block: bytes) -> bool:
    start = 0
    while len(block) - start > MAX_LINE:
        if not (start := block.rfind(b"\n", start, start + MAX_LINE + 1) + 1):
            return True
    return False


def split_lines(block: bytes) -> pl.Series:
    """Without their line ends."""
    text = block if block.isascii() else block.decode(errors="replace").encode()
    return pl.read_lines(b"\n" + text).to_series()[1:]  # the first line keeps Polars from decompressing it
