"""Edited nearest neighbours (Wilson, 1972)."""

import numpy as np
from imblearn.under_sampling import EditedNearestNeighbours

from nidsline.resampling.neighbours import nearest_rows


class ENN(EditedNearestNeighbours):
    """Drop, in every class, each row that has another class among its `n_neighbors` nearest rows."""

    def __init__(self, *, n_neighbors: int = 3) -> None:
        super().__init__(sampling_strategy="all", n_neighbors=n_neighbors)

    def _fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        codes = np.unique(y, return_inverse=True)[1]
        others = nearest_rows(X, min(self.n_neighbors + 1, len(y)), codes)[:, 1:]
        kept = np.flatnonzero((codes[others] == codes[:, None]).all(axis=1))
        self.sample_indices_ = kept[codes[kept].argsort(kind="stable")]  # imbalanced-learn's order
        return X[self.sample_indices_], y[self.sample_indices_]
