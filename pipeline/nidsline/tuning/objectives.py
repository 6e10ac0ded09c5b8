"""The score that a search maximises, from the confusion matrix of the validation rows."""

import numpy as np

from nidsline.errors import UserError
from nidsline.evaluation import metrics


def capped_f1(matrix: np.ndarray) -> float:
    """Macro-F1 in which a class with few rows counts in proportion to them, so that no one row decides."""
    weights = np.minimum(matrix.sum(1), metrics.FEWEST_TO_ASSESS)
    return float(np.average(metrics.per_class(matrix)["f1"], weights=weights))


def score(objective: str, matrix: np.ndarray) -> float:
    value = (
        capped_f1(matrix) if objective == "capped_f1" else metrics.plain(metrics.overall(matrix)[objective])
    )
    if value is None:
        raise UserError(f"The validation rows are too few for {objective}. Choose another objective.")
    return value
