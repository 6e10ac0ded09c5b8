"""Hashes that depend on a row's values alone: not on its place, the other rows or a library's version."""

from hashlib import blake2b

import numpy as np
import polars as pl

# Those of the SplitMix64 generator. Changing anything here changes every project's test rows.
ODD = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)


def stable_hashes(rows: pl.DataFrame) -> np.ndarray:
    """Equal for rows that a model cannot tell apart, whatever the order of the columns."""
    hashes, high = np.full(len(rows), ODD[0]), np.empty(len(rows), np.uint64)
    for name in sorted(rows.columns):
        hashes ^= _bits(rows[name])
        hashes *= ODD[1]
        hashes ^= np.right_shift(hashes, 32, out=high)
    return hashes


def seeded(hashes: np.ndarray, seed: int) -> np.ndarray:
    """Other hashes, whose order is a shuffle by `seed`. They are equal only where these are."""
    mixed = hashes.astype(np.uint64)
    mixed += np.uint64(_of_text(str(seed)))
    for shift, factor in ((30, ODD[1]), (27, ODD[2])):
        mixed ^= mixed >> shift
        mixed *= factor
    mixed ^= mixed >> 31
    return mixed


def number_copies(hashes: np.ndarray) -> np.ndarray:
    """A hash of its own for each row, from its hash and how many earlier rows have the same."""
    order = np.argsort(hashes, kind="stable")
    copies = np.flatnonzero(~run_starts(hashes[order]))
    before_run = np.maximum.accumulate((copies - 1) * run_starts(copies - np.arange(len(copies))))
    numbered = hashes.copy()
    numbered[order[copies]] += (copies - before_run).astype(np.uint64) * ODD[0]
    return numbered


def run_starts(values: np.ndarray) -> np.ndarray:
    """A mask of the values that differ from the one before."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def _bits(column: pl.Series) -> np.ndarray:
    if column.dtype == pl.String:
        texts = column.drop_nulls().unique()
        hashes = pl.Series([_of_text(text) for text in texts], dtype=pl.UInt64)
        return column.replace_strict(texts, hashes, default=0, return_dtype=pl.UInt64).to_numpy()
    if column.dtype.is_float():
        values = column.cast(pl.Float32).to_numpy() + np.float32(0)  # which makes -0 into 0
        bits = values.view(np.uint32)
        bits[~np.isfinite(values)] = 0xFFFFFFFF
        return bits
    return column.cast(pl.Int64).fill_null(-1).to_numpy().view(np.uint64)


def _of_text(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little")
