"""How serious a flow's signal is: 1 to 2 is low, 2 to 3 medium, and 3 to 4 high."""

import math
from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from nidsline.incidents.baseline import Usual
from nidsline.incidents.inside import with_direction
from nidsline.incidents.signals import HIGH, LOW, MEDIUM, Signal
from nidsline.reading.addresses import Network

NOISE_SHARE = 0.1  # the bottom of each severity, which is kept for the Internet's background noise


def hits(flows: pl.DataFrame, signal: Signal, usual: Usual | None, local: Sequence[Network]) -> pl.DataFrame:
    """Of flows that pass the signal's first level, those that still do after its baseline and allowances."""
    rows = with_direction(flows, local).with_columns(pl.lit(usual is None).alias("no baseline"))
    rows = usual.join(rows) if usual else rows.with_columns(usual=pl.lit(None, pl.Float32), limit=0.0)
    if "like a usual beacon" not in rows.collect_schema():
        rows = rows.with_columns(pl.lit(False).alias("like a usual beacon"))
    least = signal.levels[0]
    excess = pl.col("value") * least / pl.max_horizontal("limit", least)
    bounds: list[pl.Expr] = [pl.when(each.when).then(each.at_most) for each in signal.allowances]
    bounds.append(pl.when(signal.noise).then(MEDIUM).otherwise(HIGH))
    weighted = excess / signal.divisor
    if signal.kind == "scan":  # to be scanned is never usual, and no baseline or allowance hides it
        weighted = pl.when("inbound").then(weighted.clip(least)).otherwise(weighted)
    rows = rows.with_columns(value=signal.value.cast(pl.Float64)).with_columns(weighted=weighted)
    rows = rows.filter(pl.col("weighted") >= least).with_columns(
        level=_level(signal), top=pl.min_horizontal(bounds)
    )
    return rows.with_columns(level=_bounded(signal.noise)).collect(engine="in-memory")


def _level(signal: Signal) -> pl.Expr:
    """Linear in the value's logarithm, between the signal's levels."""
    logarithm, marks = pl.col("weighted").log(), [math.log(level) for level in signal.levels]
    steps = [((logarithm - low) / (high - low)).clip(0, 1) for low, high in pairwise(marks)]
    return LOW + pl.sum_horizontal(*steps, (logarithm - marks[-1]).clip(0) / math.log(10))


def _bounded(noise: pl.Expr) -> pl.Expr:
    """In its top severity, a level goes on rising without reaching the next."""
    severity = pl.min_horizontal(pl.col("level").floor(), "top")
    beyond = pl.col("level") - severity
    within = pl.when(severity == pl.col("top")).then(beyond / (1 + beyond)).otherwise(beyond)
    return severity + pl.when(noise).then(NOISE_SHARE * within).otherwise(
        NOISE_SHARE + (1 - NOISE_SHARE) * within
    )
