"""Encoded rows, in memory or in files that can be memory-mapped."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from nidsline.formats import BENIGN, Format

ROWS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Examples:
    """In file order. The arrays may be read-only memory maps."""

    x: np.ndarray  # (rows, features) float32, all finite
    y: np.ndarray  # (rows,) int64 indices into the classes; -1 for a class that training lacks
    starts: tuple[int, ...] = (0,)  # the first row of each unbroken capture
    class_sizes: np.ndarray | None = None  # if these are a sample: the rows of each class that it stands for

    def take(self, rows: np.ndarray | slice) -> "Examples":
        return Examples(self.x[rows], self.y[rows])

    def resampled(
        self, kept: np.ndarray, x: np.ndarray, y: np.ndarray, folder: Path | None = None
    ) -> "Examples":
        """The rows `kept`, then these new ones."""
        pieces = (self.x[kept[start : start + ROWS_AT_ONCE]] for start in range(0, len(kept), ROWS_AT_ONCE))
        return gather(chain(pieces, [x]), self.x.shape[1], np.r_[self.y[kept], y], (0,), folder)


def classes_of(*labels: pl.Series) -> list[str]:
    """Benign, then every other label that occurs, in order."""
    return [BENIGN, *sorted({name for column in labels for name in column.unique()} - {BENIGN})]


def class_indices(labels: pl.Series, classes: Sequence[str]) -> np.ndarray:
    """-1 stands for a label that is not among `classes`."""
    return labels.cast(pl.Enum(classes), strict=False).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()


def capture_starts(files: pl.Series, format: Format) -> tuple[int, ...]:
    """The first row of each unbroken capture."""
    starts, row, last = [], 0, None
    for length, file in files.rle().struct.unnest().rows():
        if format.capture(file) != last:
            starts.append(row)
        row, last = row + length, format.capture(file)
    return tuple(starts) or (0,)


def gather(
    x: Iterable[np.ndarray], width: int, y: np.ndarray, starts: tuple[int, ...], folder: Path | None
) -> Examples:
    """Join the pieces of `x`. In a `folder` they are written rather than mapped, so never count as memory."""
    if folder is None:
        return Examples(np.concatenate([np.empty((0, width), np.float32), *x], dtype=np.float32), y, starts)
    folder.mkdir(parents=True, exist_ok=True)
    _save(folder / "x.npy", x, "<f4", (len(y), width))
    _save(folder / "y.npy", [y], y.dtype.str, y.shape)
    (folder / "starts.json").write_text(json.dumps(starts))
    return read(folder)


def _save(path: Path, pieces: Iterable[np.ndarray], dtype: str, shape: tuple[int, ...]) -> None:
    """Unlike `np.save`, it says why when a write stops halfway."""
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})
        for piece in pieces:
            file.write(np.ascontiguousarray(piece, dtype).data)


def read(folder: Path) -> Examples:
    starts = tuple(json.loads((folder / "starts.json").read_text()))
    return Examples(np.load(folder / "x.npy", mmap_mode="r"), np.load(folder / "y.npy"), starts)
