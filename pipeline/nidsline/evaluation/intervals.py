"""95% intervals: Wilson's for proportions, and a bootstrap for the other scores.

A plain bootstrap draws only the answers that it saw, so it is certain of a class with one row. Here, as in
Clopper and Pearson's interval, each end allows for one more row: a mistake for one, a hit for the other.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nidsline.evaluation import metrics

DRAWS = 1_000
type Draws = dict[str, np.ndarray]  # each score in each draw. A class's F1 is under `classes.<name>.f1`


def bootstrap(
    kinds: np.ndarray, counts: np.ndarray, classes: Sequence[str], hits: Sequence[bool]
) -> list[Draws]:
    """The scores of each model. A row of `kinds` is a true class and each model's label, as indices into
    `classes`, and stands for `counts` rows. `hits` says which models get the added row right."""
    size = max(len(classes), 2)
    support = np.bincount(kinds[:, 0], counts, size)
    true = np.flatnonzero(support)
    mistaken = np.where(true == 0, 1 + support[1:].argmax(), 0)  # a false alarm, or a missed attack
    kinds = np.r_[kinds, np.column_stack([true, *(true if hit else mistaken for hit in hits)])]

    def matrices(added: np.ndarray) -> list[np.ndarray]:
        draws = _redraw(kinds[:, 0], np.r_[counts, added], support)
        stacks = [np.zeros((DRAWS, size, size), np.int32) for _ in hits]
        for (truth, *labels), drawn in zip(kinds, draws, strict=True):
            for stack, label in zip(stacks, labels, strict=True):
                stack[:, truth, label] += drawn
        return stacks

    # The added row is shared among the classes as their rows weigh in the score. One for each class would
    # widen an overall score's interval with the number of classes.
    rows = support[true]
    pooled = matrices(_shares(rows, true == 0) / 2)
    averaged = matrices(_shares(1 / rows, rows < metrics.FEWEST_TO_ASSESS))
    f1s = (metrics.per_class(stack)["f1"] for stack in matrices(np.ones(len(true))))
    return [
        metrics.overall(whole)
        | {name: draws for name, draws in metrics.overall(macro).items() if name.startswith("macro")}
        | {f"classes.{name}.f1": f1[:, c] for c, name in enumerate(classes)}
        for whole, macro, f1 in zip(pooled, averaged, f1s, strict=True)
    ]


def _shares(weights: np.ndarray, side: np.ndarray) -> np.ndarray:
    """They add up to 1 within `side`, and to 1 outside it."""
    return weights / np.where(side, weights[side].sum(), weights[~side].sum())


def _redraw(truth: np.ndarray, weights: np.ndarray, support: np.ndarray) -> np.ndarray:
    """(len(truth), DRAWS): how often each kind of row comes up when the rows are drawn with replacement.

    Each true class keeps its size. A draw that lost a rare class would average F1 over the easy ones.
    """
    random, draws = np.random.default_rng(0), np.zeros((len(truth), DRAWS), np.int32)
    for c in np.flatnonzero(support):
        own = weights[truth == c]
        draws[truth == c] = random.multinomial(int(support[c]), own / own.sum(), DRAWS).T
    return draws


def interval(*draws: np.ndarray) -> list[float] | None:
    """What covers the middle 95% of each set of draws."""
    if np.isnan(draws).any():
        return None
    lows, highs = np.quantile(draws, [0.025, 0.975], axis=1)
    return [float(lows.min()), float(highs.max())]


def wilson(hits: int, rows: int) -> list[float] | None:
    """The 95% interval of a proportion."""
    if not rows:
        return None
    z2 = 1.96**2
    middle, half = hits + z2 / 2, np.sqrt(z2 * (hits * (rows - hits) / rows + z2 / 4))
    return [max(float(middle - half) / (rows + z2), 0), min(float(middle + half) / (rows + z2), 1)]


def intervals(matrix: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """In the shape of a metrics file, with [low, high] for each score."""
    kinds, support, called = np.argwhere(matrix), matrix.sum(1), matrix.sum(0)
    [worse], [better] = (bootstrap(kinds, matrix[matrix > 0], classes, [hit]) for hit in (False, True))
    ends = {name: interval(worse[name], better[name]) for name in worse}
    return {name: ends[name] for name in metrics.overall(matrix)} | {
        "accuracy": wilson(matrix.trace(), support.sum()),
        "detection_rate": wilson(matrix[1:, 1:].sum(), support[1:].sum()),
        "false_positive_rate": wilson(matrix[0, 1:].sum(), support[0]),
        "classes": {
            name: {
                "precision": wilson(matrix[c, c], called[c]),
                "recall": wilson(matrix[c, c], support[c]),
                "f1": ends[f"classes.{name}.f1"],
            }
            for c, name in enumerate(classes)
        },
    }
