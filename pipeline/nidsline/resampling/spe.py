"""Self-paced ensemble undersampling (Liu et al., 2020), for any number of classes."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from imblearn.under_sampling.base import BaseUnderSampler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_scalar

from nidsline.resampling.arrays import OneHotBlocks, Seed, at_most, class_counts, generator
from nidsline.resampling.records import Resampled
from nidsline.resampling.rule import undersampling_targets
from nidsline.resampling.settings import Sampling
from nidsline.training.progress import Progress

SCORE_ROWS = 65_536
SMALL_CLASS = 1_000  # a tree sees this many rows of each class, if the draw has them


@dataclass(kw_only=True, eq=False, repr=False)
class SPE(BaseUnderSampler):
    """Keep the rows near class boundaries, and enough easy ones to hold each class's shape.

    Each round draws rows by their hardness under the trees so far and fits one more tree to the draw.
    The last draw is the result.

    Attributes:
        sample_indices_: The rows kept, in input order.
        hardness_: One minus the trees' mean probability of the true class, per input row.
        estimators_: The trees. Their classes are positions in `np.unique(y)`.
    """

    sampling_strategy: Any = "auto"  # as in imbalanced-learn; a dict gives the rows to keep per class
    rounds: int = 50  # draws
    bins: int = 5  # of hardness, per class
    tree_rows: int | None = 200_000  # a tree is fitted on about this many rows at most; None is a whole draw
    random_state: Seed = None

    @classmethod
    def from_settings(cls, settings: Sampling) -> Self:
        return cls(rounds=settings.spe_rounds, tree_rows=settings.spe_tree_rows, random_state=settings.seed)

    def _fit_resample(
        self, X: np.ndarray, y: np.ndarray, added: tuple[np.ndarray, np.ndarray] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`added` is dense rows and their labels that join every draw and stay out of the result."""
        for name in ["rounds", "bins"] if self.tree_rows is None else ["rounds", "bins", "tree_rows"]:
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        rng = generator(self.random_state)
        classes, codes = np.unique(y, return_inverse=True)
        members = [np.flatnonzero(codes == code) for code in range(len(classes))]
        sizes = [self.sampling_strategy_.get(label, rows) for label, rows in class_counts(y).items()]
        added_codes = codes[:0] if added is None else classes.searchsorted(added[1])
        joining = [np.flatnonzero(added_codes == code) for code in range(len(classes))]
        share = min(1.0, (self.tree_rows or math.inf) / max(1, sum(sizes) + len(added_codes)))

        def for_tree(groups: list[np.ndarray]) -> np.ndarray:
            return np.concatenate([at_most(g, max(SMALL_CLASS, round(share * len(g))), rng) for g in groups])

        self.estimators_: list[DecisionTreeClassifier] = []
        self.hardness_ = np.zeros(len(y), np.float32)
        for done in Progress("SPE", self.rounds).track(range(self.rounds), f"{self.rounds} rounds"):
            alpha = math.tan(math.pi / 2 * done / max(1, self.rounds - 1))
            draw = [
                rows[self_paced_draw(self.hardness_[rows], size, alpha, self.bins, rng)]
                for rows, size in zip(members, sizes, strict=True)
            ]
            if done == self.rounds - 1 or sum(sizes) == len(y):
                break
            rows = for_tree(draw)
            tree_x, tree_y = X[rows], codes[rows]
            if added is not None:
                rows = for_tree(joining)
                tree_x, tree_y = np.vstack([tree_x, added[0][rows]]), np.r_[tree_y, added_codes[rows]]
            # Fitting is nearly all the time, and each split costs in proportion to the features it tries.
            tree = DecisionTreeClassifier(max_features="sqrt", random_state=rng.integers(2**31))
            self.estimators_.append(tree.fit(tree_x, tree_y))
            self.hardness_ += (_hardness(tree, X, codes, len(classes)) - self.hardness_) / (done + 1)

        self.sample_indices_ = np.sort(np.concatenate(draw))
        return X[self.sample_indices_], y[self.sample_indices_]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.sampler_tags.sample_indices = True
        return tags


def resample(x: np.ndarray, y: np.ndarray, settings: Sampling, blocks: OneHotBlocks) -> Resampled:
    spe = SPE.from_settings(settings).set_params(sampling_strategy=undersampling_targets(y, settings))
    spe.fit_resample(x, y)
    return Resampled.subset(x, y, spe.sample_indices_)


def self_paced_draw(
    hardness: np.ndarray, size: int, alpha: float, bins: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw `size` distinct positions. A bin's rows share the weight 1 / (mean hardness + alpha)."""
    if size >= len(hardness):
        return np.arange(len(hardness))
    keys = rng.standard_exponential(len(hardness))
    low, high = hardness.min(), hardness.max()
    if high > low:
        level = ((hardness - low) / (high - low) * bins).astype(np.intp).clip(max=bins - 1)
        # rows * (mean hardness + alpha) is the inverse of a row's weight.
        keys *= (np.bincount(level, hardness) + alpha * np.bincount(level))[level]
    # The smallest exponential keys, each divided by its weight, are a weighted draw without replacement.
    return np.sort(keys.argpartition(size)[:size])


def _hardness(tree: DecisionTreeClassifier, x: np.ndarray, codes: np.ndarray, classes: int) -> np.ndarray:
    """One minus the tree's probability of each row's class, without a (rows, classes) array."""
    miss = np.ones((tree.tree_.node_count, classes), np.float32)
    miss[:, tree.classes_] -= tree.tree_.value[:, 0]
    leaves = [tree.apply(x[start : start + SCORE_ROWS]) for start in range(0, len(codes), SCORE_ROWS)]
    return miss[np.concatenate(leaves), codes]
