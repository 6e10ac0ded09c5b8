"""One-hot blocks: runs of columns of which exactly one is 1."""

from collections.abc import Sequence

import numpy as np

Blocks = Sequence[tuple[int, int]]


def choose_categories(rows: np.ndarray, blocks: Blocks) -> None:
    """Set the largest column of each [start, stop) block to 1 and the others to 0, in place."""
    for start, stop in blocks:
        rows[:, start:stop] = np.arange(stop - start) == rows[:, start:stop].argmax(axis=1)[:, None]
