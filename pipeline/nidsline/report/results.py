"""What the report is made from: the content of metrics, details, validation and lineage files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from nidsline.evaluation.summary import Summary
from nidsline.lineage.steps import DataStep, Lineage, ResampleStep
from nidsline.papers.paper import Placement

type Json = dict[str, Any]


@dataclass(frozen=True)
class ExperimentResult:
    name: str
    model: str
    recipe: str
    dataset: str
    protocol: str
    metrics: Json  # empty, like `details`, until it has finished
    details: Json
    stale: bool = False
    edited: bool = False  # its scores come from other settings than it has now
    repeats: Sequence[Json] = ()  # the fresh ones

    @property
    def summary(self) -> Summary:
        return Summary(self.metrics, () if self.stale else self.repeats)

    @property
    def simulated(self) -> bool:
        return self.metrics["simulated"]

    @property
    def page(self) -> str:
        return f"pages/experiments/{self.name}.html"

    @property
    def method(self) -> str:
        """The model that was scored, and its sampler."""
        sampler = self.resample.settings["sampler"] if self.resample else None
        return " + ".join(filter(None, [self.lineage.training.settings["model"], sampler]))

    @property
    def caveats(self) -> list[str]:
        """What belongs beside its scores wherever they are quoted."""
        found = ["Stale: its data, settings or code have changed since it ran."] if self.stale else []
        if leaks := ", ".join(self.lineage.split.identifiers_as_features):
            found.append(f"Identifiers are used as features, and can give the label away: {leaks}.")
        if (forecast := self.metrics.get("forecast")) and forecast["rows"]:
            own, naive = (forecast[guess]["accuracy"] for guess in ("forecast", "persistence"))
            found.append(
                f"Its forecasts are {own:.2%} accurate. Repeating the last true label is {naive:.2%}."
            )
        return found + self.details["run"]["notes"]

    @property
    def attacks(self) -> list[Json]:
        """Each attack type's test rows and alerts, the most missed first."""
        return sorted(self.details["attacks"], key=lambda each: (each["alerts"] - each["rows"], each["rows"]))

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage.parse(self.details.get("lineage", ()))

    @property
    def resample(self) -> ResampleStep | None:
        return next(iter(self.lineage.all(ResampleStep)), None)

    @property
    def merge(self) -> DataStep | None:
        return data if (data := self.lineage.latest(DataStep)).stage == "merge" else None


@dataclass(frozen=True)
class RepeatResult:
    name: str
    experiment: str
    scores: Json  # empty until it has finished
    stale: bool = False


@dataclass(frozen=True)
class TuningResult:
    experiment: str
    found: Json
    stale: bool = False

    @property
    def page(self) -> str:
        return f"pages/tuning/{self.experiment}.html"


@dataclass(frozen=True)
class DatasetResult:
    name: str
    validation: Json  # empty until it has been checked
    lineage: Lineage
    stale: bool
    rejected: Path  # a CSV file of every rejected row

    @property
    def failures(self) -> list[str]:
        return self.validation.get("failures", [])

    @property
    def summary(self) -> DataStep:
        """The step that was validated: a clean or a merge."""
        return self.lineage.latest(DataStep)

    @property
    def simulated(self) -> bool:
        return self.summary.simulated

    @property
    def page(self) -> str:
        return f"pages/datasets/{self.name}.html"


@dataclass(frozen=True)
class Results:
    experiments: dict[str, ExperimentResult]
    repeats: list[RepeatResult]
    datasets: dict[str, DatasetResult]
    placements: list[Placement]
    tunings: list[TuningResult] = field(default_factory=list)  # those that have finished

    @property
    def finished(self) -> list[ExperimentResult]:
        return [experiment for experiment in self.experiments.values() if experiment.metrics]

    @property
    def checked(self) -> list[DatasetResult]:
        return [dataset for dataset in self.datasets.values() if dataset.validation]
