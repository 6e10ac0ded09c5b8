"""SMOTE, then edited nearest neighbours (Wilson, 1972; Batista et al., 2004)."""

import numpy as np
from imblearn import combine
from imblearn.under_sampling import EditedNearestNeighbours
from scipy.sparse import issparse
from sklearn.base import clone

from nidsline.resampling.arrays import OneHotBlocks, class_counts, require_memory
from nidsline.resampling.neighbours import nearest_rows
from nidsline.resampling.records import Resampled
from nidsline.resampling.settings import Sampling
from nidsline.resampling.smote import SMOTE
from nidsline.terminal import say

PEAK_COPIES = 6  # of the oversampled rows, at most, while their neighbours are found


class SMOTEENN(combine.SMOTEENN):
    """imbalanced-learn's SMOTEENN, with its parameters and its result, from a pruned neighbour search.

    It also takes classes too small for five neighbours. A `smote` or `enn` that you pass is used as it is.
    """

    def _fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.smote is None and not issparse(X):
            require_memory(len(y) + sum(self.sampling_strategy_.values()), X.shape[1], PEAK_COPIES)
        smote = SMOTE(sampling_strategy=self.sampling_strategy, random_state=self.random_state)
        self.smote_, self.enn_ = clone(self.smote or smote), clone(self.enn or _ENN(sampling_strategy="all"))
        return self.enn_.fit_resample(*self.smote_.fit_resample(X, y))


class _ENN(EditedNearestNeighbours):
    """Drop, in every class, each row that has another class among its `n_neighbors` nearest rows."""

    def _fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        codes = np.unique(y, return_inverse=True)[1]
        others = nearest_rows(X, min(self.n_neighbors + 1, len(y)), codes)[:, 1:]
        kept = np.flatnonzero((codes[others] == codes[:, None]).all(axis=1))
        self.sample_indices_ = kept[codes[kept].argsort(kind="stable")]  # imbalanced-learn's order
        return X[self.sample_indices_], y[self.sample_indices_]


def resample(x: np.ndarray, y: np.ndarray, settings: Sampling, blocks: OneHotBlocks) -> Resampled:
    counts = class_counts(y)
    target = min(max(counts.values()), settings.smote_cap or len(y))
    targets = {label: max(rows, target) for label, rows in counts.items()}
    require_memory(len(y), x.shape[1], PEAK_COPIES, "Train on fewer rows, or choose another sampler.")
    require_memory(sum(targets.values()), x.shape[1], PEAK_COPIES, f"Set smote_cap below {target:,}.")

    say(f"SMOTE-ENN: finding the neighbours of {sum(targets.values()):,} rows")
    sampler = SMOTEENN(smote=SMOTE(sampling_strategy=targets, blocks=blocks, random_state=settings.seed))
    left_x, left_y = sampler.fit_resample(x, y)
    left = sampler.enn_.sample_indices_  # among the real rows, followed by the synthetic ones
    synthetic = left >= len(y)
    erased = np.flatnonzero(~np.isin(y, left_y))  # a class that ENN would erase keeps its real rows
    return Resampled(np.union1d(left[~synthetic], erased), left_x[synthetic], left_y[synthetic], "smote")
