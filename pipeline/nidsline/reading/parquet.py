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
from nidsline.reading.layout import SAMPLED_LINES, Layout, Unrecognised, by_header, check_columns, check_width
from nidsline.reading.sources import Source

BATCH = 100_000


def read(source: Source, stream: io.BufferedReader, hints: Hints) -> tuple[Layout, Iterator[pl.DataFrame]]:
    with _damage_named(name := source.name):
        file = pq.ParquetFile(stream if stream.seekable() else _spooled(source, stream))
        header = file.schema_arrow.names
        check_width(name, len(header))
        source.check_size(sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)))
        top: pa.RecordBatch = next(file.iter_batches(SAMPLED_LINES), [])
        rows = list(zip(*([str(cell) for cell in column.to_pylist()] for column in top), strict=True))
    layout = by_header(header, rows, hints)
    if layout is None:
        raise Unrecognised.columns(name, hints)
    check_columns(name, layout, rows)
    return layout, _frames(name, file, layout.positions)


def _spooled(source: Source, stream: io.BufferedReader) -> IO[bytes]:
    """Parquet is read from its end, which a pipe or a compressed file does not allow."""
    copy = SpooledTemporaryFile(4 * BLOCK)  # noqa: SIM115 (it goes with the table that reads it)
    while piece := stream.read(BLOCK):
        copy.write(piece)
        source.check_size(copy.tell())
    return copy


def _frames(name: str, file: pq.ParquetFile, positions: dict[str, int]) -> Iterator[pl.DataFrame]:
    line = 1
    with _damage_named(name):
        for batch in file.iter_batches(BATCH):
            chosen = batch.select(list(positions.values())).rename_columns(list(positions))
            yield pl.DataFrame(chosen).with_columns(
                (cs.all() - cs.numeric()).cast(pl.String),
                line=pl.int_range(line, line + len(batch)),
                error=pl.lit(None, pl.String),
            )
            line += len(batch)
    if line - 1 != file.metadata.num_rows:
        raise UserError(
            f"{name} lists {file.metadata.num_rows:,} rows, but holds {line - 1:,}. Get a fresh copy."
        )


@contextmanager
def _damage_named(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, pl.exceptions.PolarsError, UnicodeError, OverflowError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{name} cannot be read as a Parquet table ({cause}). Get a fresh copy.") from None
