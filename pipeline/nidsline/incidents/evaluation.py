"""How well the list of incidents serves on a split's test rows."""

from collections.abc import Iterable
from statistics import median
from typing import TYPE_CHECKING, Any

import polars as pl

from nidsline.features.ordering import in_time_order
from nidsline.features.windows import is_placed
from nidsline.formats import BENIGN
from nidsline.incidents.alerts import alert_columns
from nidsline.incidents.baseline import as_flows
from nidsline.incidents.signals import MEDIUM
from nidsline.incidents.tracker import Tracker

if TYPE_CHECKING:
    from nidsline.model.trained import Model

PAUSE = 3600 * 10**6  # a longer time without flows was not watched


def incident_scores(model: Model, frames: Iterable[pl.DataFrame], labels: pl.Series) -> dict[str, Any]:
    """`labels` are the model's, for these rows. An incident is true if most of its flows are attacks."""
    pieces = [
        as_flows(frame).with_columns(
            attack=frame["label"] != BENIGN, unusual=model.is_unusual(model.features.encoder.transform(frame))
        )
        for frame in frames
    ]
    flows = pl.concat(pieces).with_columns(label=labels).filter(is_placed())
    flows = flows.drop("label", "unusual").hstack(alert_columns(model, flows))
    tracker = Tracker()
    tracker.use_baseline(model.baseline.peaks if model.baseline else None)
    for run in in_time_order([flows]):
        tracker.add(run)
    attacks = (
        flows.filter("attack", ~pl.col("reply"))
        .group_by("src_ip")
        .agg(pl.col("timestamp").min().to_physical())
    )
    began, found, false = dict(attacks.rows()), dict[str, int](), []
    for incident in tracker.ranked():
        if 2 * incident.attacks <= incident.flows:
            false.append(incident)
            continue
        for host in began.keys() & (incident.sources or {incident.host}):
            found[host] = min(found.get(host, incident.opened), incident.opened)
    days = int(flows["timestamp"].to_physical().sort().diff().clip(0, PAUSE).sum()) / 86_400e6
    return {
        "attacking_hosts": len(began),
        "hosts_found": len(found),
        "seconds_to_detection": median(max(at - began[host], 0) / 1e6 for host, at in found.items())
        if found
        else None,
        "false_per_day": len(false) / days if days else None,
        "false_serious_per_day": sum(each.level >= MEDIUM for each in false) / days if days else None,
    }
