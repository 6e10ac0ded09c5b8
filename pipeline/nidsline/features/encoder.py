"""Features to a float32 matrix: median fill, scaling and one-hot, all fitted on training rows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from nidsline.errors import UserError
from nidsline.parallel import thread_map

MAX_CATEGORIES = 200
MAX_WIDTH = 10_000
FARTHEST = 1e4  # a value far outside the training range stays finite in every layer
INFINITY = np.float32("inf")
CACHED_VALUES = 1 << 16  # several passes over this many cost little more than one


@dataclass(frozen=True)
class Number:
    name: str
    median: float
    offset: float
    spread: float


@dataclass(frozen=True)
class Encoder:
    """Numbers come first, then a one-hot block per category. Columns constant in training are left out.

    A missing category has a column of its own, "". One that training lacks is all zeros.
    """

    scaling: str
    numbers: list[Number]
    categories: dict[str, list[str]]

    @classmethod
    def fit(
        cls, train: pl.LazyFrame, features: Sequence[str], scaling: str, keep_constants: bool = False
    ) -> Self:
        """Reads a few columns at a time, so `train` need not fit in memory.

        Constants are worth keeping when all the rows are benign: any other value is then a novelty.
        """

        def fit_column(name: str) -> Number | list[str] | None:
            column = train.select(name).collect(engine="in-memory").to_series()
            if column.dtype == pl.String:
                return _fit_category(column, keep_constants)
            return _fit_number(name, column.to_numpy(writable=True), scaling, keep_constants)

        fitted = dict(zip(features, thread_map(fit_column, features), strict=True))
        numbers = [each for each in fitted.values() if isinstance(each, Number)]
        categories = {name: each for name, each in fitted.items() if isinstance(each, list)}
        if not numbers and not categories:
            raise UserError(
                "Every feature is constant in the training rows, so there is nothing to learn from."
            )
        if (width := len(numbers) + sum(map(len, categories.values()))) > MAX_WIDTH:
            widest = sorted(categories, key=lambda name: -len(categories[name]))[:5]
            raise UserError(
                f"With a column for each value of a category, the features make {width:,} columns, and the "
                f"limit is {MAX_WIDTH:,}. Add the data with --ignore for some, such as {','.join(widest)}."
            )
        return cls(scaling, numbers, categories)

    @property
    def inputs(self) -> list[str]:
        return [number.name for number in self.numbers] + list(self.categories)

    @property
    def outputs(self) -> list[str]:
        one_hot = [f"{name}={value}" for name, values in self.categories.items() for value in values]
        return [number.name for number in self.numbers] + one_hot

    @property
    def blocks(self) -> list[tuple[int, int]]:
        """The [start, stop) columns of each one-hot block."""
        edges = np.cumsum([len(self.numbers), *map(len, self.categories.values())]).tolist()
        return list(pairwise(edges))

    def transform(self, frame: pl.DataFrame) -> np.ndarray:
        x = np.zeros((len(frame), len(self.outputs)), np.float32)
        if self.numbers:
            names, *fitted = zip(*(vars(number).values() for number in self.numbers), strict=True)
            medians, offsets, spreads = np.array(fitted, np.float32)[:, :, None]
            columns = frame.select(names).to_numpy(order="fortran").T
            size = CACHED_VALUES // len(names)
            for rows in (slice(start, start + size) for start in range(0, len(frame), size)):
                values = _warp(_filled(columns[:, rows].astype(np.float32), medians), self.scaling)
                with np.errstate(over="ignore"):
                    values -= offsets
                    values /= spreads
                x[rows, : len(names)] = values.clip(-FARTHEST, FARTHEST, out=values).T
        for (start, _), (name, known) in zip(self.blocks, self.categories.items(), strict=True):
            codes = frame[name].fill_null("").cast(pl.Enum(known), strict=False).to_physical()
            hot = codes.is_not_null().arg_true().to_numpy()
            x[hot, start + codes.drop_nulls().to_numpy().astype(int)] = 1
        return x

    def record(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restore(cls, record: dict[str, Any]) -> Self:
        numbers = [Number(**number) for number in record["numbers"]]
        return cls(record["scaling"], numbers, record["categories"])


def _filled(values: np.ndarray, medians: np.ndarray | np.float32) -> np.ndarray:
    known = np.isfinite(values)
    return values if known.all() else np.where(known, values, medians)


def _warp(values: np.ndarray, scaling: str) -> np.ndarray:
    if scaling != "log":
        return values
    warped = np.abs(values)
    return np.copysign(np.log1p(warped, out=warped), values, out=warped)


def _fit_category(column: pl.Series, keep_constant: bool) -> list[str] | None:
    counts = column.rename("value").fill_null("").value_counts()
    common = counts.sort("count", "value", descending=[True, False])["value"][:MAX_CATEGORIES]
    return sorted(common) if len(common) > 1 or keep_constant else None


def _fit_number(name: str, values: np.ndarray, scaling: str, keep_constant: bool) -> Number | None:
    """Sorts `values`. A flow's features repeat so much that the distinct ones are then quick to sum."""
    values.sort()
    finite = values[values.searchsorted(-INFINITY, "right") : values.searchsorted(INFINITY)]
    if not len(finite):
        return None
    median = np.float32(finite[(len(finite) - 1) // 2 : len(finite) // 2 + 1].mean(dtype=np.float64))
    firsts = np.flatnonzero(np.r_[True, finite[1:] != finite[:-1]])
    distinct = _warp(np.r_[finite[firsts], median], scaling).astype(np.float64)
    shares = np.diff(np.r_[firsts, len(finite), len(values)]) / len(values)  # the median stands for the rest
    low, high = float(distinct.min()), float(distinct.max())
    if scaling == "log":
        offset = float((shares * distinct).sum())
        spread = float(np.sqrt((shares * (distinct - offset) ** 2).sum()))
    else:
        offset, spread = low, min(high - low, float(np.finfo(np.float32).max))
    if low < high and np.float32(spread) > 0:
        return Number(name, float(median), offset, spread)
    return Number(name, float(median), low, 1.0) if keep_constant else None
