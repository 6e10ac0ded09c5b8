"""Ratios of features, such as bytes a packet, which a tree can only approach through many splits."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np


class Ratios(NamedTuple):
    """Pairs of log-scaled columns. In their own units, a difference of two is the log of their ratio."""

    pairs: Sequence[Sequence[int]]
    log_units: Sequence[float]

    def extend(self, x: np.ndarray) -> np.ndarray:
        if not self.pairs:
            return x
        above, below = np.array(self.pairs).T
        units = np.array(self.log_units, np.float32)
        return np.hstack([x, x.take(above, axis=1) * units[above] - x.take(below, axis=1) * units[below]])

    def fold(self, weights: np.ndarray, columns: int) -> np.ndarray:
        """Weights of extended columns as weights of the plain ones: a ratio's is shared by its two."""
        plain = weights[:, :columns].copy()
        for at, pair in enumerate(self.pairs, columns):
            plain[:, list(pair)] += weights[:, at, None] / 2
        return plain


def best_ratios(gains: dict[int, float], log_units: Sequence[float], count: int) -> Ratios:
    """Every pair of the `count` log-scaled columns with the highest gain."""
    best = sorted((column for column in gains if column < len(log_units)), key=lambda column: -gains[column])
    return Ratios(list(combinations(best[:count], 2)), log_units)
