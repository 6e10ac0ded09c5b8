"""The size rule of the SPE-ACGAN paper: how many rows each class should end with."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

PAPER_ROWS = 9_000_000  # the training set that the paper chose its sizes for

Label = TypeVar("Label", bound=Hashable)


@dataclass(frozen=True)
class SizeRule:
    """Small attack classes grow, large ones are cut, and the benign class is cut to the attacks' total."""

    grow_below: int = 10_000
    grow_by: int = 10_000
    halve_above: int = 20_000
    thin_above: int = 50_000
    scaled: bool = True
    """Shrink the sizes by the square root of the training set's share of the paper's.

    In plain proportion, a set of 4,000 rows would thin every class above 22 rows and add 4 to the smallest.
    """

    def targets(self, counts: Mapping[Label, int], benign: Label) -> dict[Label, int]:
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


def class_counts(y: np.ndarray) -> dict:
    """The number of rows per label."""
    labels, counts = np.unique(y, return_counts=True)
    return dict(zip(labels.tolist(), counts.tolist(), strict=True))


def cuts(counts: Mapping[Label, int], targets: Mapping[Label, int]) -> dict[Label, int]:
    """The rows to keep of each class that shrinks."""
    return {label: targets[label] for label, rows in counts.items() if targets[label] < rows}


def additions(counts: Mapping[Label, int], targets: Mapping[Label, int]) -> dict[Label, int]:
    """The rows to add to each class that grows."""
    return {label: targets[label] - rows for label, rows in counts.items() if targets[label] > rows}
