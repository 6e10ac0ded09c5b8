"""A scored file, reduced to what a page can show."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from nidsline.model.scoring import Scorer

POINTS = 400
ALERTS = 200


def view(scorer: Scorer, frames: Iterable[pl.DataFrame]) -> dict[str, Any]:
    """The timeline is in the file's order. For a forecaster, `score` is the forecast before its gate."""
    pieces, alerts = [], pl.DataFrame()
    for frame in frames:
        forecasts = "ungated_score" in frame
        ungated = pl.col("ungated_score").fill_nan(None) if forecasts else None
        score = pl.coalesce(ungated, "attack_score")
        pieces.append(frame.filter(pl.col("error").is_null()).select("line", "alert", score=score))
        alerts = pl.concat([alerts, frame.filter("alert")], how="diagonal")
        # Each label gets its turn, or one flood would fill the list.
        turn = pl.col("attack_score").rank("ordinal", descending=True).over("label")
        alerts = alerts.sort(turn, maintain_order=True).head(ALERTS)
    timeline = (
        pl.concat(pieces)
        .group_by((pl.int_range(pl.len()) * POINTS // pl.len()).alias("point"), maintain_order=True)
        .agg(
            pl.col("line").first(),
            pl.col("score", "alert").mean(),
            peak=pl.col("score").max(),
            records=pl.len(),
        )
    )
    alerts = alerts.sort("attack_score", descending=True, maintain_order=True)
    shown = [c.name for c in alerts if c.name not in ("alert", "model") and c.null_count() < len(alerts)]
    return {
        "summary": scorer.summary(),
        "warnings": scorer.warnings(),
        "records": scorer.records,
        "unreadable": scorer.errors.total(),
        "labels": dict(scorer.labels.most_common()),
        "forecasts": forecasts,
        "timeline": timeline.drop("point").to_dicts(),
        "alerts": alerts.select(shown).fill_nan(None).to_dicts(),
    }
