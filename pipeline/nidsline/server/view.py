"""A scored file, reduced to what a page can show."""

from typing import Any

import polars as pl

from nidsline.detectors.settings import HrcSettings
from nidsline.model.scoring import Scorer

POINTS = 400
ALERTS = 200
HOSTS = 50


class ScoreView:
    """Give it each frame of a scorer."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self._scores, self._hosts = list[pl.DataFrame](), list[pl.DataFrame]()
        self._alerts = pl.DataFrame()

    def add(self, frame: pl.DataFrame) -> None:
        forecasts = "forecasted" in frame
        score = pl.coalesce(pl.col("ungated_score").fill_nan(None) if forecasts else None, "attack_score")
        readable, alerts = frame.filter(pl.col("error").is_null()), frame.filter("alert")
        self._scores.append(
            readable.select("line", "alert", score=score, forecasted="forecasted" if forecasts else False)
        )
        if "src_ip" in frame:
            time = pl.col("timestamp") if "timestamp" in frame else pl.lit(None, pl.String)
            timed = alerts.drop_nulls("src_ip").with_columns(time=time).group_by(host="src_ip")
            self._hosts.append(
                timed.agg(alerts=pl.len(), first_seen=pl.min("time"), last_seen=pl.max("time"))
            )
        self._alerts = _in_turns(pl.concat([self._alerts, alerts], how="diagonal")).head(ALERTS)

    def result(self) -> dict[str, Any]:
        scorer, settings = self.scorer, self.scorer.model.detector.settings
        alerts = self._alerts.sort("attack_score", descending=True, maintain_order=True)
        shown = [c.name for c in alerts if c.name not in ("alert", "model") and c.null_count() < len(alerts)]
        forecasts = isinstance(settings, HrcSettings)
        return {
            "summary": scorer.summary(),
            "warnings": scorer.warnings(),
            "records": scorer.records,
            "unreadable": scorer.errors.total(),
            "labels": dict(scorer.labels.most_common()),
            "forecasts": forecasts,
            "forecaster": settings.model_dump(include={"look_back", "horizon", "gate"}) or None,
            "timeline": self._timeline().to_dicts(),
            "hosts": self._busiest_hosts(),
            "alerts": alerts.select(shown).fill_nan(None).to_dicts(),
        }

    def _timeline(self) -> pl.DataFrame:
        """In the file's order. Where a point is `forecasted`, its `score` is the forecast before the gate."""
        point = (pl.int_range(pl.len()) * POINTS // pl.len()).alias("point")
        return (
            pl.concat(self._scores)
            .group_by(point, "forecasted", maintain_order=True)
            .agg(pl.first("line"), pl.mean("score", "alert"), peak=pl.max("score"), records=pl.len())
            .drop("point")
        )

    def _busiest_hosts(self) -> list[dict[str, Any]]:
        if not self._hosts:
            return []
        hosts = pl.concat(self._hosts).group_by("host")
        totals = hosts.agg(pl.sum("alerts"), pl.min("first_seen"), pl.max("last_seen"))
        return totals.sort("alerts", "host", descending=[True, False]).head(HOSTS).to_dicts()


def _in_turns(alerts: pl.DataFrame) -> pl.DataFrame:
    """Each label gets its turn, and each host within a label, or one flood would fill the list."""
    alerts = alerts.sort("attack_score", descending=True, maintain_order=True)
    for group in (["label", "src_ip"], ["label"]):
        if set(group) <= set(alerts.columns):
            alerts = alerts.sort(pl.int_range(pl.len()).over(group), maintain_order=True)
    return alerts
