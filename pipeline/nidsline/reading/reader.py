"""What each kind of file offers, whatever its format."""

import io
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from pkgutil import resolve_name

import polars as pl

from nidsline.capture import PCAP_MAGIC, PCAPNG_MAGIC
from nidsline.capture.counts import PacketCounts
from nidsline.reading.hints import Hints
from nidsline.reading.layout import Layout
from nidsline.reading.sources import Source

# By how a file starts, once it is decompressed. The first that fits reads it.
READERS = {
    b"PAR1": "nidsline.reading.parquet:ParquetReader",
    **dict.fromkeys((*PCAP_MAGIC, PCAPNG_MAGIC), "nidsline.reading.captures:CaptureReader"),
    b"": "nidsline.reading.text:TextReader",
}


class Reader(ABC):
    """It is made from a source, its open stream and the hints, and has then recognised the `layout`."""

    layout: Layout
    packets: PacketCounts | None = None  # if it meters a capture
    has_blank_lines = False  # whether a record of empty cells is no record
    ends_abruptly = False  # whether the latest frame's last cell may be cut short

    def __init__(self, source: Source, stream: io.BufferedReader, hints: Hints) -> None:
        self.source = source
        self.excluded: Counter[str] = Counter()  # what was no record, by reason
        self.following: list[Source] = []  # later files that it reads too

    def continues_in(self, source: Source) -> bool:
        """Whether a record that begins in this file may end in the next, which it must then be given."""
        return False

    @abstractmethod
    def frames(self) -> Iterator[pl.DataFrame]:
        """Each record's `line`, `error` and the layout's columns, as numbers or text.

        A frame may have a label column that the layout lacks, if one turns up later in the file.
        """

    def _records(self, entries: pl.DataFrame) -> pl.DataFrame:
        """Without the entries that the format excludes."""
        format = self.layout.format
        if format.exclude is not None:
            absent = {c.name: pl.lit(None, pl.String) for c in format.columns if c.name not in entries}
            why = pl.when(pl.col("error").is_null()).then(format.exclude)
            kinds = pl.col(format.names("kind")).cast(pl.String)
            reasons = (
                entries.lazy().with_columns(**absent).with_columns(kinds).select(why).collect().to_series()
            )
            if reasons.count():
                self.excluded.update(dict(reasons.drop_nulls().value_counts().rows()))
                entries = entries.filter(reasons.is_null())
        return format.repair(entries)


def open_reader(source: Source, stream: io.BufferedReader, hints: Hints) -> Reader:
    name = next(name for start, name in READERS.items() if stream.peek(len(start)).startswith(start))
    return resolve_name(name)(source, stream, hints)
