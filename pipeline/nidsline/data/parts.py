"""Rows on disk: a folder of numbered Parquet files, each small enough to hold in memory."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Self

import polars as pl

from nidsline.parallel import prefetch

PART_ROWS = 80_000


class Writer:
    """Writes frames in order, in the background. A column that a frame lacks is null there."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._frames: list[pl.DataFrame] = []
        self._pool = ThreadPoolExecutor(1)
        self._writes: list[Future[None]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._pool:
            if self._frames:
                self._flush()
            for write in self._writes:
                write.result()

    def add(self, frame: pl.DataFrame) -> None:
        self._frames.append(frame)
        if sum(map(len, self._frames)) >= PART_ROWS:
            self._flush()

    def _flush(self) -> None:
        if self._writes:
            self._writes[-1].result()  # so that frames never pile up behind a slow disk
        part, self._frames = pl.concat(self._frames, how="diagonal"), []
        path = self._folder / f"{len(self._writes):06}.parquet"
        self._writes.append(self._pool.submit(part.write_parquet, path, compression="lz4", statistics=False))


def paths(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.parquet"))


def read(folder: Path, columns: Iterable[str] | None = None) -> Iterator[pl.DataFrame]:
    """Each part in turn. A column that is asked for but absent is null text."""
    wanted = None if columns is None else list(dict.fromkeys(columns))
    return prefetch(_part(path, wanted) for path in paths(folder))


def _part(path: Path, wanted: list[str] | None) -> pl.DataFrame:
    part = pl.scan_parquet(path, glob=False)
    if wanted is not None:
        schema = part.collect_schema()
        part = part.with_columns(pl.lit(None, pl.String).alias(n) for n in wanted if n not in schema)
        part = part.select(wanted)
    return part.collect(engine="in-memory")


def scan(folder: Path) -> pl.LazyFrame:
    """All the parts of a folder whose parts have the same columns."""
    return pl.scan_parquet(paths(folder), glob=False)
