"""What the samplers do to arrays of rows: count, draw, repair one-hot blocks, and check that they fit."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.utils import check_random_state

from nidsline.errors import UserError

CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")

type OneHotBlocks = Sequence[tuple[int, int]]  # each the [start, stop) of columns of which exactly one is 1
type Seed = int | np.random.RandomState | None


def class_counts(y: np.ndarray) -> dict:
    labels, counts = np.unique(y, return_counts=True)
    return dict(zip(labels.tolist(), counts.tolist(), strict=True))


def generator(random_state: Seed) -> np.random.Generator:
    """NumPy's fast generator, from any `random_state` that scikit-learn accepts."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def at_most(rows: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `size` of `rows`, or all if there are no more. Sorted, so that a memory map is read in order."""
    return rows if len(rows) <= size else np.sort(rng.choice(rows, size, replace=False))


def choose_categories(rows: np.ndarray, blocks: OneHotBlocks) -> None:
    """Set the largest column of each block to 1 and the others to 0, in place."""
    for start, stop in blocks:
        rows[:, start:stop] = np.arange(stop - start) == rows[:, start:stop].argmax(axis=1)[:, None]


def require_memory(
    rows: int, features: int, copies: int, remedy: str = "Ask for fewer rows with sampling_strategy."
) -> None:
    """Raise `UserError` unless `copies` float32 arrays of this shape fit the machine and its container."""
    limits = [path.read_text().strip() for path in CONTAINER_LIMITS if os.access(path, os.R_OK)]
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    present = min([physical, *(int(limit) for limit in limits if limit.isdigit())])
    if (needed := 4 * copies * int(rows) * features) > present:
        raise UserError(
            f"Resampling to {rows:,} rows of {features} features needs about {needed / 1e9:,.1f} GB of "
            f"memory, and this machine has {present / 1e9:,.1f} GB. {remedy}"
        )
