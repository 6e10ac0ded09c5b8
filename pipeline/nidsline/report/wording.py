"""Numbers, settings and data in words."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from nidsline.evaluation.metrics import FEWEST_TO_ASSESS
from nidsline.lineage.steps import CleanStep, Lineage

UNKNOWN = "n/a"
DASH = "\N{EN DASH}"
CLASS_SCORES = ("precision", "recall", "f1")
SCORES = {
    "macro_f1": "Macro-F1",
    "accuracy": "Accuracy",
    "detection_rate": "Attacks detected",
    "false_positive_rate": "False alarms",
}
LARGE_CLASSES_TITLE = "Large-class macro-F1"
CAPPED_F1 = f"capped_f1 is a macro-F1 in which classes with under {FEWEST_TO_ASSESS} rows weigh less."
INCIDENTS = {
    "attacking_hosts": "Attacking hosts",
    "hosts_found": "Attacking hosts found",
    "seconds_to_detection": "Median time to detection (seconds)",
    "false_per_day": "False incidents a day",
    "false_serious_per_day": "False incidents a day, medium or above",
}


def percent(share: float | None) -> str:
    """Without the sign, which a table has in its heading."""
    return UNKNOWN if share is None else f"{100 * share:.2f}"


def spread(deviation: float | None) -> str:
    return "" if deviation is None else f"± {percent(deviation)}"


def quantity(value: float | None) -> str:
    """A count, a time or a rate. Unlike a score, it is no percentage."""
    return UNKNOWN if value is None else f"{value:,.2f}".removesuffix(".00")


def span(interval: Sequence[float] | None) -> str:
    return "" if interval is None else DASH.join(map(percent, interval))


def decimal(value: float | None, digits: int = 2) -> str:
    return UNKNOWN if value is None else f"{value:.{digits}f}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def reasons(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{reason}: {count:,}" for reason, count in counts.items())


def assignments(settings: Mapping[str, Any]) -> str:
    """As `--set` takes them."""
    return ", ".join(f"{key}={setting(value)}" for key, value in settings.items())


def setting(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def extent(lineage: Lineage) -> str:
    """Which data a lineage starts from, and how much of it."""
    return " merged with ".join(_source(step) for step in lineage.all(CleanStep))


def _source(step: CleanStep) -> str:
    origin, rows = step.origin, step.rows.records
    if step.simulated:
        return f"a simulation{' of ' + origin['title'] if origin else ''} ({rows:,} rows)"
    if origin is None:
        return f"{rows:,} rows not known to be from a public dataset"
    if origin["rows"] is None:
        return f"{plural(len(step.files), 'file')} of {origin['title']} ({rows:,} rows, perhaps an excerpt)"
    if rows < origin["rows"]:
        return f"an excerpt of {origin['title']} ({rows:,} of its {origin['rows']:,} rows)"
    return f"{origin['title']} ({rows:,} rows)"
