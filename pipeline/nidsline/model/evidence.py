"""The features behind an alert."""

import numpy as np
import polars as pl

from nidsline.model.trained import Model

SHOWN = 3


def evidence(model: Model, x: np.ndarray, values: pl.DataFrame, alerts: np.ndarray) -> pl.Series:
    """For each alert, the features that count most, as `name=value (usually 5); ...`. Null for others."""
    encoder, column = model.features.encoder, pl.Series([None] * len(x), dtype=pl.String)
    if not alerts.any():
        return column
    spans = [(at, at + 1) for at in range(len(encoder.numbers))] + encoder.blocks
    weights = model.detector.contributions(x[alerts], spans, np.array(model.reference.benign, np.float32))
    order = np.argsort(-weights, axis=1, kind="stable")[:, :SHOWN]
    shown = values.filter(alerts)
    spelled = (shown[name].cast(pl.String).str.strip_suffix(".0").fill_null("") for name in encoder.inputs)
    usual = usual_values(model)
    cells = pl.concat(f"{each.name}=" + each + f" (usually {usual[each.name]})" for each in spelled)
    rows = np.arange(len(order))
    chosen = [
        cells.gather(best * len(order) + rows)
        .set(pl.Series((weights[rows, best] <= 0) & (rank > 0)), None)
        .alias(str(rank))
        for rank, best in enumerate(order.T)
    ]
    joined = pl.select(pl.concat_str(chosen, separator="; ", ignore_nulls=True)).to_series()
    return column.scatter(np.flatnonzero(alerts), joined)


def usual_values(model: Model) -> dict[str, str]:
    """Each feature of the median benign training row, in the file's own terms."""
    encoder, benign, usual = model.features.encoder, np.array(model.reference.benign), {}
    for number, scaled in zip(encoder.numbers, benign, strict=False):
        value = scaled * number.spread + number.offset
        if encoder.scaling == "log":
            value = np.copysign(np.expm1(abs(value)), value)
        rounded = round(value, 5) + 0.0  # the encoding's error must not show, nor a negative zero
        usual[number.name] = np.format_float_positional(rounded, 5, fractional=False, trim="-")
    for (start, stop), (name, values) in zip(encoder.blocks, encoder.categories.items(), strict=True):
        hot = benign[start:stop]
        usual[name] = (values[hot.argmax()] or "empty") if hot.any() else "mixed"
    return usual
