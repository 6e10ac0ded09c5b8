"""Packet captures, metered into flows. A record's `line` is the number of its flow's first packet."""

import io
from collections.abc import Iterator

import polars as pl

from nidsline.capture import is_capture
from nidsline.capture.meter import FlowMeter
from nidsline.formats.cic import CICFLOWMETER
from nidsline.reading.hints import Hints
from nidsline.reading.layout import Layout
from nidsline.reading.reader import Reader
from nidsline.reading.sources import Source


class CaptureReader(Reader):
    """Rotated captures are one stream of packets, so its frames name each flow's `file`."""

    def __init__(self, source: Source, stream: io.BufferedReader, hints: Hints) -> None:
        super().__init__(source, stream, hints)
        self._stream, self._meter = stream, FlowMeter()
        self.layout = Layout(CICFLOWMETER, tuple(self._meter.empty().drop("file", "line").columns))
        self.packets = self._meter.counts
        self._coming = self._flows()

    def continues_in(self, source: Source) -> bool:
        if source.is_pipe:
            return False
        with source.open() as stream:
            return is_capture(stream.read(4))

    def frames(self) -> Iterator[pl.DataFrame]:
        columns = {name: pl.col(self.layout.header[at]) for name, at in self.layout.positions.items()}
        columns["timestamp"] = columns["timestamp"].dt.epoch("us")
        for flows in self._coming:
            yield flows.select("file", "line", **columns, error=pl.lit(None, pl.String))

    def _flows(self) -> Iterator[pl.DataFrame]:
        yield from self._meter.read(self._stream, self.source.name, self.source.check_size)
        for source in self.following:
            with source.open() as stream:
                yield from self._meter.read(stream, source.name, source.check_size)
        yield from self._meter.finish()
