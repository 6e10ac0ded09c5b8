"""What a person needs to judge an incident, beyond its record."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import polars as pl

from nidsline.incidents.incident import Incident, busiest, iso
from nidsline.incidents.reasons import TIMER, duration, measure, size

FLOW = "file line src_ip src_port dst_ip port transport seconds bytes_sent bytes_received failed".split()


def details(incident: Incident, zoned: bool, explained: pl.DataFrame) -> dict[str, Any]:
    """`explained` has the `file`, `line` and `evidence` of a model's alerts on its first flows."""
    evidence = {(file, line): text for file, line, text in explained.rows()}
    return {
        "measure": measure(incident),
        "facts": dict(_facts(incident)),
        **{name: _counts(getattr(incident, name)) for name in ("peers", "ports", "sources")},
        "step_seconds": incident.step,
        "timeline": [
            [iso(at * incident.step * 10**6, zoned), flows] for at, flows in sorted(incident.timeline.items())
        ],
        "first_flows": [
            {"time": iso(flow["time"], zoned), "evidence": evidence.get((flow["file"], flow["line"]))}
            | {name: _finite(flow[name]) for name in FLOW}
            for flow in incident.examples
        ],
    }


def _facts(incident: Incident) -> Iterator[tuple[str, str]]:
    yield "Flows", f"{incident.flows:,}"
    if incident.peak["failed"] is not None:
        yield "Unanswered", f"{incident.failed:,}"
    yield "Sent", size(incident.bytes_sent)
    yield "Received", size(incident.bytes_received)
    if incident.signal.unit == TIMER:
        yield "Period", duration(incident.peak["conversation period"])
    directions = [name for name in ("inbound", "outbound", "internal") if incident.peak[name]]
    yield from (("Direction", name) for name in directions)


def _counts(counts: Counter[Any]) -> dict[str, Any]:
    return {"distinct": len(counts), "busiest": [[name, counts[name]] for name in busiest(counts)]}


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
