"""Text with a record on each line: delimited, or JSON."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain

import polars as pl

from nidsline.parallel import prefetch
from nidsline.reading import jsonlines
from nidsline.reading.blocks import blocks
from nidsline.reading.delimited import DelimitedParser
from nidsline.reading.hints import Hints
from nidsline.reading.layout import Unrecognised
from nidsline.reading.reader import Reader
from nidsline.reading.recognise import MAX_LINES_ABOVE_HEADER, recognise
from nidsline.reading.sources import Source


class TextReader(Reader):
    has_blank_lines = True

    def __init__(self, source: Source, stream: io.BufferedReader, hints: Hints) -> None:
        super().__init__(source, stream, hints)
        live = source.is_pipe and isinstance(stream.raw, io.FileIO)
        rest = self._limited(blocks(source.name, stream, live))
        head, start = next(rest, b"").removeprefix(b"\xef\xbb\xbf"), 0
        self._parser: DelimitedParser | jsonlines.JsonParser
        if head.lstrip().startswith(b"{"):
            self.layout = jsonlines.recognise(source.name, head, hints)
            self._parser = jsonlines.JsonParser(self.layout, self.excluded)
        else:
            head = self._recognise(head, rest if live else iter(()), hints)
            self._parser = DelimitedParser(source.name, self.layout, self.excluded)
        for _ in range(self.layout.skip):
            start = head.find(b"\n", start) + 1 or len(head)
        self._blocks = chain([head[start:]], rest if live else prefetch(rest))

    def frames(self) -> Iterator[pl.DataFrame]:
        for block in filter(None, self._blocks):
            *frames, last = self._parser.parse(block)
            yield from frames
            self.ends_abruptly = not block.endswith(b"\n") and isinstance(self._parser, DelimitedParser)
            yield last

    def _recognise(self, head: bytes, coming: Iterator[bytes], hints: Hints) -> bytes:
        """On a pipe, a title may arrive before its table. Returns all that was read."""
        while True:
            try:
                self.layout = recognise(self.source.name, head, hints)
                return head
            except Unrecognised:
                if head.count(b"\n") > MAX_LINES_ABOVE_HEADER or not (more := next(coming, b"")):
                    raise
                head += more

    def _limited(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        size = 0
        for block in blocks:
            self.source.check_size(size := size + len(block))
            yield block
