"""The search space of each built-in model.

None changes a network's layers, loss or epochs: it stays the method that was asked for, at its budget.
"""

from nidsline.detectors.settings import ModelSettings, NetworkSettings, TrainingSettings
from nidsline.project.settings import Range, Space


def _log(low: float, high: float) -> Range:
    return Range(low=low, high=high, log=True)


DROPOUT, BALANCE = Range(low=0.0, high=0.5), Range(low=0.0, high=1.0)
TRAINING: Space = {"learning_rate": _log(5e-4, 3e-2), "weight_decay": _log(1e-4, 0.3)}
OF_LOSS: dict[str, Space] = {
    "balanced": {"balance": BALANCE},
    # At a balance of 0, every class has the same alpha.
    "focal": {"focal_alpha": ["per-class"], "balance": BALANCE, "focal_gamma": Range(low=0.0, high=3.0)},
}
OF_MODEL: dict[str, Space] = {
    "boosted": {
        "learning_rate": _log(0.1, 0.3),
        "depth": Range(low=4, high=10),
        "column_share": Range(low=0.15, high=0.7),
        "row_share": Range(low=0.6, high=1.0),
        "leaf_weight": _log(0.01, 3.0),
        "l2": _log(0.1, 10.0),
        "balance": BALANCE,
    },
    "hist-boosting": {"learning_rate": _log(0.02, 0.3), "rounds": _log(50, 400)},
    "random-forest": {"trees": _log(50, 400), "depth": [None, 8, 12, 16, 24, 32]},
    "svm": {"cost": _log(0.1, 1000.0)},
    "knn": {"neighbours": _log(1, 50)},
    "naive-bayes": {"smoothing": _log(1e-10, 1.0)},
    "novelty": {"prototypes": _log(32, 4096)},
    "cbf-ids": {"dropout": DROPOUT},
    "adfcnn-bilstm": {"dropout": DROPOUT},
    "cnn-wdlstm": {"weight_drop": DROPOUT},
    "hrc": {"gate": Range(low=0.3, high=0.9), "selected_features": Range(low=5, high=20)},
}


def default_space(settings: ModelSettings) -> Space:
    """Empty for a user's classifier."""
    training = TRAINING if isinstance(settings, TrainingSettings) else {}
    loss = OF_LOSS.get(settings.loss, {}) if isinstance(settings, NetworkSettings) else {}
    return training | loss | OF_MODEL.get(settings.model, {})
