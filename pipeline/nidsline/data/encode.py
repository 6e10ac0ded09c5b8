"""Features to a float32 matrix: median fill, scaling and one-hot, all fitted on training rows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from nidsline.errors import UserError

MAX_CATEGORIES = 200
FARTHEST = 1e4  # a value far outside the training range stays finite in every layer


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
        """Reads one column at a time, so `train` need not fit in memory.

        Constants are worth keeping when all the rows are benign: any other value is then a novelty.
        """
        numbers, categories = [], {}
        for name in features:
            column = train.select(name).collect(engine="in-memory").to_series()
            if column.dtype == pl.String:
                counts = column.rename("value").fill_null("").value_counts()
                common = counts.sort("count", "value", descending=[True, False])["value"][:MAX_CATEGORIES]
                if len(common) > 1 or keep_constants:
                    categories[name] = sorted(common)
            elif number := _fit_number(name, column.to_numpy(), scaling, keep_constants):
                numbers.append(number)
        if not numbers and not categories:
            raise UserError(
                "Every feature is constant in the training rows, so there is nothing to learn from."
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
            medians, offsets, spreads = np.array(fitted, np.float32)
            values = frame.select(names).to_numpy(order="c", writable=True).astype(np.float32, copy=False)
            np.copyto(values, medians, where=~np.isfinite(values))
            values = _warp(values, self.scaling)
            with np.errstate(over="ignore"):
                values -= offsets
                values /= spreads
            np.clip(values, -FARTHEST, FARTHEST, out=x[:, : len(names)])
        for (start, _), (name, known) in zip(self.blocks, self.categories.items(), strict=True):
            codes = frame[name].fill_null("").cast(pl.Enum(known), strict=False).to_physical()
            x[
                codes.is_not_null().arg_true().to_numpy(), start + codes.drop_nulls().to_numpy().astype(int)
            ] = 1
        return x

    def record(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restore(cls, record: dict[str, Any]) -> Self:
        return cls(
            record["scaling"], [Number(**number) for number in record["numbers"]], record["categories"]
        )


def _warp(values: np.ndarray, scaling: str) -> np.ndarray:
    if scaling != "log":
        return values
    warped = np.abs(values)
    return np.copysign(np.log1p(warped, out=warped), values, out=warped)


def _fit_number(name: str, values: np.ndarray, scaling: str, keep_constant: bool) -> Number | None:
    known = np.isfinite(values)
    if not known.any():
        return None
    finite = values[known]
    median = np.float32(np.median(finite, overwrite_input=True))
    filled = _warp(np.where(known, values, median), scaling)
    low, high = float(filled.min()), float(filled.max())
    if scaling == "log":
        offset, spread = float(filled.mean(dtype=np.float64)), float(filled.std(dtype=np.float64))
    else:
        offset, spread = low, min(high - low, float(np.finfo(np.float32).max))
    if low < high and np.float32(spread) > 0:
        return Number(name, float(median), offset, spread)
    return Number(name, float(median), low, 1.0) if keep_constant else None
