"""Encoded rows, as a detector takes them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Examples:
    """In file order. The arrays may be read-only memory maps."""

    x: np.ndarray  # (rows, features) float32, all finite
    y: np.ndarray  # (rows,) int64 indices into the classes; -1 for a class that training lacks
    starts: tuple[int, ...] = (0,)  # the first row of each unbroken capture
