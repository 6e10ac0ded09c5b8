"""SMOTE (Chawla et al., 2002) for classes of any size."""

from numbers import Integral
from typing import Self

import numpy as np
from imblearn import over_sampling
from scipy.sparse import issparse

from nidsline.resampling.memory import require_memory
from nidsline.resampling.neighbours import nearest_rows


class SMOTE(over_sampling.SMOTE):
    """imbalanced-learn's SMOTE, with its parameters and its rows, from a pruned neighbour search.

    A class of `k_neighbors` rows or fewer interpolates between the rows it has; a single row is repeated.
    """

    def _validate_estimator(self) -> None:
        super()._validate_estimator()
        if isinstance(self.k_neighbors, Integral):
            self.nn_k_ = _WithinClass(int(self.k_neighbors))

    def _fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not issparse(X):
            rows = len(y) + sum(self.sampling_strategy_.values())
            require_memory(rows, X.shape[1], 2, "Ask for fewer rows with sampling_strategy.")
        return super()._fit_resample(X, y)


class _WithinClass:
    """The two calls that SMOTE makes on its neighbour search. It passes one class's rows to both."""

    def __init__(self, k: int) -> None:
        self.k = k

    def fit(self, rows: np.ndarray) -> Self:
        return self

    def kneighbors(self, rows: np.ndarray, return_distance: bool) -> np.ndarray:
        if rows.shape[0] == 1:
            return np.zeros((1, 2), np.intp)
        return nearest_rows(rows, min(self.k + 1, rows.shape[0]))
