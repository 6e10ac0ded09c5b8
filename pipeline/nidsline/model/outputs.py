"""Writing scored rows as they come."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO

import polars as pl

from nidsline.spreadsheets import inert

SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".parquet": "parquet"}


def write(frames: Iterable[pl.DataFrame], file: BinaryIO, kind: str) -> None:
    """`kind` is csv, jsonl or parquet."""
    if kind == "parquet":
        _write_parquet(iter(frames), file)
        return
    for number, frame in enumerate(frames):
        text = frame.write_ndjson() if kind == "jsonl" else inert(frame).write_csv(include_header=number == 0)
        file.write(text.encode())
        file.flush()


def _write_parquet(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    import pyarrow.parquet as pq

    first = next(frames)
    with pq.ParquetWriter(file, first.to_arrow().schema) as writer:
        for frame in chain([first], frames):
            writer.write_table(frame.to_arrow())
