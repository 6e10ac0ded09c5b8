"""SMOTE, then edited nearest neighbours (Batista et al., 2004)."""

import numpy as np
from imblearn import combine
from scipy.sparse import issparse

from nidsline.resampling.enn import ENN
from nidsline.resampling.memory import require_memory
from nidsline.resampling.smote import SMOTE

PEAK_COPIES = 6  # of the oversampled rows, reached while their duplicates are found


class SMOTEENN(combine.SMOTEENN):
    """imbalanced-learn's SMOTEENN, with its parameters and its result, from a pruned neighbour search.

    It also takes classes too small for five neighbours. A `smote` or `enn` that you pass is used as it is.
    """

    def _validate_estimator(self) -> None:
        super()._validate_estimator()
        if self.smote is None:
            self.smote_ = SMOTE(sampling_strategy=self.sampling_strategy, random_state=self.random_state)
        if self.enn is None:
            self.enn_ = ENN()

    def _fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.smote is None and not issparse(X):
            rows = len(y) + sum(self.sampling_strategy_.values())
            require_memory(rows, X.shape[1], PEAK_COPIES, "Ask for fewer rows with sampling_strategy.")
        return super()._fit_resample(X, y)
