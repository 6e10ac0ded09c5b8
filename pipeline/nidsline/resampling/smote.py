"""SMOTE (Chawla et al., 2002) for classes of any size."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from imblearn import over_sampling
from scipy.sparse import issparse
from sklearn.neighbors import NearestNeighbors

from nidsline.resampling.arrays import OneHotBlocks, Seed, choose_categories, class_counts, require_memory
from nidsline.resampling.neighbours import nearest_rows
from nidsline.resampling.records import Resampled
from nidsline.resampling.rule import oversampling_targets
from nidsline.resampling.settings import Sampling


@dataclass(kw_only=True, eq=False, repr=False)
class SMOTE(over_sampling.SMOTE):
    """imbalanced-learn's SMOTE, with its parameters and its rows, from a pruned neighbour search.

    A class of `k_neighbors` rows or fewer interpolates between the rows it has; a single row is repeated.
    Given `blocks`, new rows stay within the real rows' range and have one category in each one-hot block.
    """

    sampling_strategy: Any = "auto"
    random_state: Seed = None
    k_neighbors: Any = 5
    blocks: OneHotBlocks | None = None

    def _fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not issparse(X):
            require_memory(len(y) + sum(self.sampling_strategy_.values()), X.shape[1], 2)
        k, counts = self.k_neighbors, class_counts(y)
        pairs = sum(counts[label] ** 2 for label, new in self.sampling_strategy_.items() if new)
        X_all, y_all = over_sampling.SMOTE(
            sampling_strategy=self.sampling_strategy,
            random_state=self.random_state,
            k_neighbors=_WithinClass(int(k) + 1, pairs) if isinstance(k, Integral) else k,
        ).fit_resample(X, y)
        if self.blocks is not None:
            new = X_all[len(y) :]
            new.clip(X.min(axis=0), X.max(axis=0), out=new)  # rounding can step past an end
            choose_categories(new, self.blocks)
        return X_all, y_all


class _WithinClass(NearestNeighbors):
    """SMOTE fits it to one class's rows, and asks for the neighbours of the same rows."""

    def __init__(self, n_neighbors: int, pairs: int) -> None:
        super().__init__(n_neighbors=n_neighbors)
        self.pairs = pairs

    def kneighbors(self, rows: np.ndarray, return_distance: bool) -> np.ndarray:
        if rows.shape[0] == 1:
            return np.zeros((1, 2), np.intp)
        return nearest_rows(rows, min(self.n_neighbors, rows.shape[0]), pairs=self.pairs)


def resample(x: np.ndarray, y: np.ndarray, settings: Sampling, blocks: OneHotBlocks) -> Resampled:
    if not (targets := oversampling_targets(x, y, settings)):
        return Resampled.subset(x, y, np.arange(len(y)))
    # SMOTE copies its input and looks only within a class. It gets the classes that grow, and one other
    # row, because imbalanced-learn refuses a single class.
    growing = np.isin(y, list(targets))
    rows = np.r_[np.flatnonzero(growing), np.flatnonzero(~growing)[:1]]
    smote = SMOTE(sampling_strategy=targets, blocks=blocks, random_state=settings.seed)
    all_x, all_y = smote.fit_resample(x[rows], y[rows])
    return Resampled(np.arange(len(y)), all_x[len(rows) :], all_y[len(rows) :], "smote")
