"""Calls of one fixed size, so that a row's answer does not depend on the rows around it."""

from collections.abc import Callable

import numpy as np


def in_fixed_batches(function: Callable[[np.ndarray], np.ndarray], x: np.ndarray, size: int) -> np.ndarray:
    """Apply `function` to `size` rows at a time, the last batch padded with zeros.

    Matrix kernels are chosen by shape and round differently, which could move a row across a threshold.
    """
    answers = []
    for first in range(0, max(len(x), 1), size):
        rows = x[first : first + size]
        batch = np.zeros((size, *x.shape[1:]), np.float32)
        batch[: len(rows)] = rows
        answers.append(function(batch)[: len(rows)])
    return np.concatenate(answers)
