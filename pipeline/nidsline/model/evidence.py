"""The features behind an alert."""

import numpy as np
import polars as pl

from nidsline.model.trained import Model

SHOWN = 3


def evidence(model: Model, x: np.ndarray, values: pl.DataFrame, alerts: np.ndarray) -> pl.Series:
    """For each alert, the features that count most towards it, as `name=value; ...`. Null for other rows."""
    encoder, column = model.features.encoder, pl.Series([None] * len(x), dtype=pl.String)
    if not alerts.any():
        return column
    spans = [(at, at + 1) for at in range(len(encoder.numbers))] + encoder.blocks
    weights = model.detector.contributions(x[alerts], spans, np.array(model.reference.benign, np.float32))
    order = np.argsort(-weights, axis=1, kind="stable")[:, :SHOWN]
    shown = values.filter(alerts)
    spelled = (shown[name].cast(pl.String).str.strip_suffix(".0").fill_null("") for name in encoder.inputs)
    cells = pl.concat(f"{each.name}=" + each for each in spelled)
    rows = np.arange(len(order))
    chosen = [
        cells.gather(best * len(order) + rows)
        .set(pl.Series((weights[rows, best] <= 0) & (rank > 0)), None)
        .alias(str(rank))
        for rank, best in enumerate(order.T)
    ]
    joined = pl.select(pl.concat_str(chosen, separator="; ", ignore_nulls=True)).to_series()
    return column.scatter(np.flatnonzero(alerts), joined)
