"""Bootstrap intervals. Drawing counts from a multinomial is a quick way to resample the rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nidsline.evaluation import metrics

DRAWS = 1_000


def redraw(counts: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(DRAWS, len(counts)): how often each kind of row comes up when as many are drawn with replacement.

    Each true class keeps its size. A draw that lost a rare class would average F1 over the easy ones.
    """
    random, draws = np.random.default_rng(0), np.zeros((DRAWS, len(counts)), np.int64)
    for kinds in (truth == each for each in np.unique(truth[counts > 0])):
        rows = counts[kinds].sum()
        draws[:, kinds] = random.multinomial(rows, counts[kinds] / rows, DRAWS)
    return draws


def interval(draws: np.ndarray) -> list[float] | None:
    """The middle 95%."""
    known = draws[~np.isnan(draws)]
    return np.quantile(known, [0.025, 0.975]).tolist() if len(known) else None


def wilson(hits: int, rows: int) -> list[float] | None:
    """The 95% interval of a proportion. Unlike a bootstrap, it is not certain of 2 hits in 2."""
    if not rows:
        return None
    z2 = 1.96**2
    middle, half = hits + z2 / 2, np.sqrt(z2 * (hits * (rows - hits) / rows + z2 / 4))
    return [max(float(middle - half) / (rows + z2), 0), min(float(middle + half) / (rows + z2), 1)]


def intervals(matrix: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """In the shape of a metrics file, with [low, high] for each score."""
    stack = redraw(matrix.ravel(), np.indices(matrix.shape)[0].ravel()).reshape(DRAWS, *matrix.shape)
    f1, support, called = metrics.per_class(stack)["f1"], matrix.sum(1), matrix.sum(0)
    return {name: interval(draws) for name, draws in metrics.overall(stack).items()} | {
        "accuracy": wilson(matrix.trace(), support.sum()),
        "detection_rate": wilson(matrix[1:, 1:].sum(), support[1:].sum()),
        "false_positive_rate": wilson(matrix[0, 1:].sum(), support[0]),
        "classes": {
            name: {
                "precision": wilson(matrix[c, c], called[c]),
                "recall": wilson(matrix[c, c], support[c]),
                "f1": interval(f1[:, c]),
            }
            for c, name in enumerate(classes)
        },
    }
