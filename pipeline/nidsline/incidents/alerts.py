"""A model's answers, as the tracker takes them."""

from typing import TYPE_CHECKING

import polars as pl

from nidsline.formats import BENIGN
from nidsline.incidents.signals import CLASSIFIED, UNUSUAL

if TYPE_CHECKING:
    from nidsline.model.trained import Model

USUAL_RATE = 0.01  # of false alarms, where a model does not know its own


def alert_columns(model: Model, scores: pl.DataFrame) -> pl.DataFrame:
    """From each flow's `label`, and whether it is `unusual`."""
    settings, baseline = model.detector.settings, model.baseline
    rate = settings.false_alarm_budget or (baseline.false_alarm_rate if baseline else USUAL_RATE)
    alert, unusual = (pl.col("label") != BENIGN).fill_null(False), pl.col("unusual").fill_null(False)
    kinds = {CLASSIFIED: (alert, rate), UNUSUAL: (unusual & ~alert, USUAL_RATE)}
    if settings.benign_only:  # it names no attack
        kinds = {CLASSIFIED: (pl.lit(False), rate), UNUSUAL: (alert, rate)}
    columns = {kind: flags for kind, (flags, _) in kinds.items()}
    columns |= {f"{kind} rate": pl.lit(rate) for kind, (_, rate) in kinds.items()}
    return scores.with_columns(**columns).select("label", *columns)
