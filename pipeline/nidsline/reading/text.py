"""Text: delimited, or JSON."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain

import polars as pl

from nidsline.formats.zeek import REPEATING_LOGS
from nidsline.parallel import prefetch
from nidsline.reading import jsonlines
from nidsline.reading.blocks import BOM, blocks
from nidsline.reading.delimited import DelimitedParser
from nidsline.reading.hints import Hints
from nidsline.reading.layout import NoTraffic, Unrecognised
from nidsline.reading.reader import Reader
from nidsline.reading.recognise import MAX_LINES_ABOVE_HEADER, has_record, recognise
from nidsline.reading.sources import Source

FROM_THE_START = "A pipe must start with the header: follow a log with `tail -n +1 -F`."


class TextReader(Reader):
    has_blank_lines = True

    def __init__(self, source: Source, stream: io.BufferedReader, hints: Hints) -> None:
        super().__init__(source, stream, hints)
        live = source.is_pipe and isinstance(stream.raw, io.FileIO)
        rest = self._limited(blocks(source.name, stream, live))
        if (path := source.zeek_path) and path in (*REPEATING_LOGS, "conn-summary"):
            raise NoTraffic.zeek_log(source.name, path)
        head, start = next(rest, b"").removeprefix(BOM), 0
        head = self._recognise(head, rest if live else iter(()), hints)
        for _ in range(self.layout.skip):
            start = head.find(b"\n", start) + 1 or len(head)
        self._blocks = chain([head[start:]], rest if live else prefetch(rest))

    def frames(self) -> Iterator[pl.DataFrame]:
        for block in filter(None, self._blocks):
            frames = [self._records(frame) for frame in self._parser.parse(block)]
            yield from frames[:-1]
            self.ends_abruptly = not block.endswith(b"\n") and isinstance(self._parser, DelimitedParser)
            yield from frames[-1:]
        yield from map(self._records, self._parser.finish())

    def _recognise(self, head: bytes, coming: Iterator[bytes], hints: Hints) -> bytes:
        """On a pipe, a title may arrive before its table. Returns all that was read."""
        while True:
            try:
                self._parser = self._parser_for(head, hints)
                self.layout = self._parser.layout
                return head
            except Unrecognised as error:
                is_json = jsonlines.is_json(head)
                too_late = bool(jsonlines.sample(head)) if is_json else has_record(head)
                if too_late and self.source.is_pipe and not is_json and not isinstance(error, NoTraffic):
                    raise Unrecognised(f"{error} {FROM_THE_START}") from None
                if too_late or head.count(b"\n") > MAX_LINES_ABOVE_HEADER or not (more := next(coming, b"")):
                    raise
                head += more

    def _parser_for(self, head: bytes, hints: Hints) -> DelimitedParser | jsonlines.JsonParser:
        if not jsonlines.is_json(head):
            return DelimitedParser(self.source.name, recognise(self.source.name, head, hints), self.excluded)
        records = jsonlines.sample(head)
        return jsonlines.JsonParser(
            jsonlines.recognise(self.source, records, hints), head, records, self.excluded
        )

    def _limited(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        size = 0
        for block in blocks:
            self.source.check_size(size := size + len(block))
            yield block
