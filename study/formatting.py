"""A record's figures as text."""

from collections.abc import Sequence
from statistics import fmean, stdev

from nidsline.data.catalog import CATALOG
from nidsline.report.wording import UNKNOWN, percent, spread
from study.experiments import Experiment
from study.records import Record


def mean(values: Sequence[float | None]) -> str:
    """With the standard deviation, if there are several."""
    if not (known := [value for value in values if value is not None]):
        return UNKNOWN
    return f"{percent(fmean(known))} {spread(stdev(known) if known[1:] else None)}".strip()


def scores(record: Record, *names: str) -> list[str]:
    return [mean(record.values(name)) for name in names]


def published(experiment: Experiment, score: str = "accuracy") -> str:
    return percent(experiment.published[score]) if score in experiment.published else ""


def seconds(record: Record) -> str:
    taken = record.mean("seconds")
    return f"{taken:,.{int(taken < 10)}f} s"


def dataset(experiment: Experiment) -> str:
    name = experiment.plan.dataset
    return CATALOG[name].title.partition(",")[0] if name in CATALOG else name.upper()


def rows(experiment: Experiment, record: Record) -> str:
    """Such as "NSL-KDD, 148,517 rows"."""
    size = sum(sum(part.values()) for part in record.lineage.split.classes.values())
    return f"{dataset(experiment)}, {size:,} rows"
