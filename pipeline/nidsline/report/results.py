"""What the report is made from: the content of metrics, details, validation and lineage files."""

from dataclasses import dataclass
from typing import Any

from nidsline.papers.paper import Placement

Json = dict[str, Any]


@dataclass(frozen=True)
class Experiment:
    name: str
    model: str
    recipe: str
    dataset: str
    protocol: str
    metrics: Json  # empty, like `details`, until it has finished
    details: Json
    stale: bool = False
    edited: bool = False  # its scores come from other settings than it has now

    @property
    def simulated(self) -> bool:
        return self.metrics["simulated"]

    @property
    def page(self) -> str:
        return f"pages/experiments/{self.name}.html"

    @property
    def method(self) -> str:
        """The model that was scored, and its sampler."""
        sampler = self.step("resample").get("settings", {}).get("sampler")
        return " + ".join(filter(None, [self.step("train")["settings"]["model"], sampler]))

    @property
    def caveats(self) -> list[str]:
        """What belongs beside its scores wherever they are quoted."""
        found = ["Stale: its data, settings or code have changed since it ran."] * self.stale
        if leaks := self.step("split")["identifiers_as_features"]:
            found.append(
                f"Identifiers are used as features, and can give the label away: {', '.join(leaks)}."
            )
        if (forecast := self.metrics.get("forecast")) and forecast["rows"]:
            own, naive = (forecast[guess]["accuracy"] for guess in ("forecast", "persistence"))
            found.append(
                f"Its forecasts are {own:.2%} accurate. Repeating the last true label is {naive:.2%}."
            )
        return found + self.details["run"]["notes"]

    def step(self, stage: str) -> Json:
        """The last step of that stage in its lineage, if there is one."""
        return next((step for step in reversed(self.details["lineage"]) if step["stage"] == stage), {})


@dataclass(frozen=True)
class Repeat:
    name: str
    experiment: str
    scores: Json  # empty until it has finished
    stale: bool = False


@dataclass(frozen=True)
class Dataset:
    name: str
    validation: Json  # empty until it has passed
    lineage: list[Json]
    stale: bool = False

    @property
    def summary(self) -> Json:
        """The step that was validated: a clean or a merge."""
        return self.lineage[-2]

    @property
    def simulated(self) -> bool:
        return self.summary["simulated"]

    @property
    def page(self) -> str:
        return f"pages/datasets/{self.name}.html"


@dataclass(frozen=True)
class Results:
    experiments: dict[str, Experiment]
    repeats: list[Repeat]
    datasets: dict[str, Dataset]
    placements: list[Placement]

    @property
    def finished(self) -> list[Experiment]:
        return [experiment for experiment in self.experiments.values() if experiment.metrics]

    @property
    def validated(self) -> list[Dataset]:
        return [dataset for dataset in self.datasets.values() if dataset.validation]
