"""Parquet files. A record's `line` is its row, from 1."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

import polars as pl
import polars.selectors as cs
import pyarrow as pa
import pyarrow.parquet as pq

from nidsline.errors import UserError
from nidsline.reading.blocks import BLOCK
from nidsline.reading.hints import Hints
from nidsline.reading.layout import SAMPLED_LINES, Unrecognised, by_header, check_columns, check_width
from nidsline.reading.reader import Reader
from nidsline.reading.sources import Source

BATCH = 100_000


class ParquetReader(Reader):
    def __init__(self, source: Source, stream: io.BufferedReader, hints: Hints) -> None:
        super().__init__(source, stream, hints)
        with _damage_named(name := source.name):
            self._file = file = pq.ParquetFile(stream if stream.seekable() else _spooled(source, stream))
            header = file.schema_arrow.names
            check_width(name, len(header))
            source.check_size(
                sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups))
            )
            top: pa.RecordBatch = next(file.iter_batches(SAMPLED_LINES), [])
            rows = list(zip(*([str(cell) for cell in column.to_pylist()] for column in top), strict=True))
        if (layout := by_header(header, rows, hints)) is None:
            raise Unrecognised.columns(name, hints)
        check_columns(name, layout, rows)
        self.layout = layout

    def frames(self) -> Iterator[pl.DataFrame]:
        name, positions, listed, line = (
            self.source.name,
            self.layout.positions,
            self._file.metadata.num_rows,
            1,
        )
        with _damage_named(name):
            for batch in self._file.iter_batches(BATCH):
                chosen = batch.select(list(positions.values())).rename_columns(list(positions))
                entries = pl.DataFrame(chosen).with_columns(
                    (cs.all() - cs.numeric()).cast(pl.String),
                    line=pl.int_range(line, line + len(batch)),
                    error=pl.lit(None, pl.String),
                )
                yield self._records(entries)
                line += len(batch)
        if line - 1 != listed:
            raise UserError(f"{name} lists {listed:,} rows, but holds {line - 1:,}. Get a fresh copy.")


def _spooled(source: Source, stream: io.BufferedReader) -> IO[bytes]:
    """Parquet is read from its end, which a pipe or a compressed file does not allow."""
    copy = SpooledTemporaryFile(4 * BLOCK)  # noqa: SIM115 (it goes with the table that reads it)
    while piece := stream.read(BLOCK):
        copy.write(piece)
        source.check_size(copy.tell())
    return copy


@contextmanager
def _damage_named(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, pl.exceptions.PolarsError, UnicodeError, OverflowError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{name} cannot be read as a Parquet table ({cause}). Get a fresh copy.") from None
