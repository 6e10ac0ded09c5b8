"""A fit at a share of its cost. It runs its whole learning-rate schedule, so it resembles the full one."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from nidsline.detectors.base import Examples
from nidsline.detectors.imbalance import stratified_sample
from nidsline.detectors.settings import BoostedSettings, ModelSettings
from nidsline.model.fitting import TrainingData


def can_shorten(settings: ModelSettings) -> bool:
    """Networks and boosting can."""
    return hasattr(settings, "epochs") or hasattr(settings, "rounds")


def savings(settings: ModelSettings, budget: float) -> dict[str, Any]:
    """For settings that are not being tuned. The pilot fits for ratios would double a short fit's cost."""
    return {"ratio_features": 0} if budget < 1 and isinstance(settings, BoostedSettings) else {}


def shortened(
    data: TrainingData, settings: ModelSettings, budget: float
) -> tuple[TrainingData, ModelSettings]:
    """Fewer epochs, and a sample of the rows for what whole epochs leave over. Trees get only the sample."""
    own = settings.model_dump()
    fewer = {key: math.ceil(value * budget) for key, value in own.items() if key.endswith("epochs")}
    share = budget * own["epochs"] / fewer["epochs"] if fewer else budget

    def sample(rows: Examples) -> Examples:
        return rows.take(stratified_sample(rows.y, int(share * len(rows.y)), settings.seed))

    if share < 1 and not settings.sequential:
        # A sample keeps rare classes whole. Unweighted, it would favour settings that do less for them.
        train = replace(
            sample(data.train), class_sizes=np.bincount(data.train.y, minlength=len(data.classes))
        )
        data = replace(data, train=train, validation=sample(data.validation))
    return data, settings.model_copy(update=fewer)
