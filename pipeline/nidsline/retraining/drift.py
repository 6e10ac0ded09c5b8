"""How a batch differs from the rows that a model learned from."""

from collections import Counter
from collections.abc import Collection
from typing import Any

import polars as pl

from nidsline.accounting import by_count
from nidsline.evaluation.drift import FEWEST_ROWS, SAMPLED_ROWS
from nidsline.model.trained import Model


def drift(model: Model, rows: pl.DataFrame, trained_attacks: Collection[str]) -> dict[str, Any]:
    """`features` maps those that moved to their PSI, and is None if the rows are too few to tell."""
    x = model.features.encoder.transform(rows.sample(min(len(rows), SAMPLED_ROWS), seed=0))
    attacks = Counter(dict(rows["attack"].value_counts().rows()))
    return {
        "rows": len(rows),
        "features": model.reference.drifted(x, model.features.encoder.outputs)
        if len(x) >= FEWEST_ROWS
        else None,
        "new_attacks": {
            name: count for name, count in by_count(attacks).items() if name not in trained_attacks
        },
    }
