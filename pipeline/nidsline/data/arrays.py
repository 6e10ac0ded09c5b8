"""Encoded rows on disk, in files that can be memory-mapped."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from nidsline.data.encode import Encoder
from nidsline.data.examples import Examples
from nidsline.formats import Format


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


def examples(frame: pl.DataFrame, encoder: Encoder, classes: Sequence[str], format: Format) -> Examples:
    """Encode split rows in memory."""
    y = class_indices(frame["label"], classes)
    return Examples(encoder.transform(frame), y, capture_starts(frame["file"], format))


def write(
    folder: Path, x: Iterable[np.ndarray], width: int, y: np.ndarray, starts: Sequence[int] = (0,)
) -> None:
    """`x` comes a piece at a time, and is written rather than mapped so that it never counts as memory."""
    folder.mkdir(parents=True, exist_ok=True)
    _save(folder / "x.npy", x, "<f4", (len(y), width))
    _save(folder / "y.npy", [y], y.dtype.str, y.shape)
    (folder / "starts.json").write_text(json.dumps(list(starts)))


def _save(path: Path, pieces: Iterable[np.ndarray], dtype: str, shape: tuple[int, ...]) -> None:
    """Unlike `np.save`, it says why when a write stops halfway."""
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})
        for piece in pieces:
            file.write(np.ascontiguousarray(piece, dtype).data)


def read(folder: Path) -> Examples:
    starts = tuple(json.loads((folder / "starts.json").read_text()))
    return Examples(np.load(folder / "x.npy", mmap_mode="r"), np.load(folder / "y.npy"), starts)


def pieces(x: np.ndarray, rows: np.ndarray, size: int = 100_000) -> Iterator[np.ndarray]:
    return (x[rows[start : start + size]] for start in range(0, len(rows), size))
