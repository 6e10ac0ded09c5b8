"""Writing scored rows as they come."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import polars as pl

from nidsline.model.scoring import FRONT
from nidsline.spreadsheets import escape_formulas
from nidsline.terminal import listed, say

SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".parquet": "parquet"}


def alerts(frames: Iterable[pl.DataFrame], live: bool) -> Iterator[pl.DataFrame]:
    """A pipe may never reach its summary, so its unreadable records are reported as they come."""
    for frame in frames:
        if live and len(damaged := frame.drop_nulls("error")):
            lines = (f"line {line} ({error})" for line, error in damaged["line", "error"].rows())
            say(f"Unreadable: {listed(lines, 5)}")
        yield frame.filter("alert")


def write(frames: Iterable[pl.DataFrame], file: BinaryIO, kind: str) -> None:
    """`kind` is csv, jsonl or parquet."""
    if kind == "parquet":
        _write_parquet(iter(frames), file)
        return
    for number, frame in enumerate(frames):
        if kind == "jsonl":
            file.write(frame.write_ndjson().encode())
        else:
            file.write(escape_formulas(frame).write_csv(include_header=number == 0).encode())
        file.flush()


def holds_only_scores(path: Path) -> bool:
    """Whether the file is empty, or is as `write` left it, so that nothing of the user's is in it."""
    with path.open("rb") as file:
        first = file.readline(1 << 20)
    try:
        if first.startswith(b"PAR1"):
            names = list(pl.scan_parquet(path, glob=False).collect_schema())
        else:
            names = list(json.loads(first)) if first.startswith(b"{") else first.decode().rstrip().split(",")
    except ValueError, pl.exceptions.PolarsError:
        return False
    return not first or (names[: len(FRONT) + 1] == [*FRONT, "model"] and names[-1] == "error")


def _write_parquet(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    import pyarrow.parquet as pq

    first = next(frames)
    with pq.ParquetWriter(file, first.to_arrow().schema) as writer:
        for frame in chain([first], frames):
            writer.write_table(frame.to_arrow())
