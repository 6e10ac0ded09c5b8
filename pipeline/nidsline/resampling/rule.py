"""The size rule of the SPE-ACGAN paper: how many rows each class should end with."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from nidsline.resampling.arrays import class_counts, require_memory
from nidsline.resampling.settings import Sampling

PAPER_ROWS = 9_000_000  # the training set that the paper chose its sizes for


@dataclass(frozen=True)
class SizeRule:
    """Small attack classes grow, large ones shrink, and the benign class shrinks to the attacks' total."""

    grow_below: int = 10_000
    grow_by: int = 10_000
    halve_above: int = 20_000
    thin_above: int = 50_000
    scaled: bool = True
    """Shrink the sizes by the square root of the training set's share of the paper's.

    In plain proportion, a set of 4,000 rows would thin every class above 22 rows and add 4 to the smallest.
    """

    def targets(self, counts: dict, benign: Hashable) -> dict:
        """Return the number of rows that each class should have afterwards."""
        scale = min(1.0, math.sqrt(sum(counts.values()) / PAPER_ROWS)) if self.scaled else 1.0
        attacks = {label: self._target(rows, scale) for label, rows in counts.items() if label != benign}
        total = sum(attacks.values())
        return {label: attacks.get(label, min(rows, total or rows)) for label, rows in counts.items()}

    def _target(self, rows: int, scale: float) -> int:
        if rows < self.grow_below * scale:
            return rows + math.ceil(self.grow_by * scale)
        if rows > self.thin_above * scale:
            return max(1, rows * 3 // 10)
        if rows > self.halve_above * scale:
            return max(1, rows // 2)
        return rows


def undersampling_targets(y: np.ndarray, settings: Sampling) -> dict[int, int]:
    """The rows to keep of every class."""
    counts = class_counts(y)
    return {label: min(rows, counts[label]) for label, rows in _targets(counts, settings).items()}


def oversampling_targets(x: np.ndarray, y: np.ndarray, settings: Sampling) -> dict[int, int]:
    """The rows that each growing class ends with. Refuses more than fit in memory."""
    counts = class_counts(y)
    targets = {label: rows for label, rows in _targets(counts, settings).items() if rows > counts[label]}
    require_memory(sum(targets.values()), x.shape[1], 4, "Lower grow_by.")
    return targets


def _targets(counts: dict[int, int], settings: Sampling) -> dict[int, int]:
    sizes = settings.grow_below, settings.grow_by, settings.halve_above, settings.thin_above
    return SizeRule(*sizes, scaled=settings.scale_rule).targets(counts, benign=0)
