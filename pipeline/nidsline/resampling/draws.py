"""Seeded draws of row indices."""

import numpy as np
from sklearn.utils import check_random_state

Seed = int | np.random.RandomState | None


def generator(random_state: Seed) -> np.random.Generator:
    """NumPy's fast generator, from any `random_state` that scikit-learn accepts."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def at_most(rows: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `size` of `rows`, or all if there are no more. Sorted, so that a memory map is read in order."""
    return rows if len(rows) <= size else np.sort(rng.choice(rows, size, replace=False))
