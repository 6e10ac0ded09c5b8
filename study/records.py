"""What is kept in git of each experiment: each seed's scores, and enough lineage to say what they are of."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean

import numpy as np
import polars as pl

from nidsline.data import parts
from nidsline.evaluation.results import spread
from nidsline.experiments.runs import Result
from nidsline.experiments.significance_table import tabulate
from nidsline.files import atomic_folder, read_json, write_json
from nidsline.formats import BENIGN
from nidsline.lineage.steps import Lineage
from nidsline.project.folder import Project
from nidsline.report.results import Json
from nidsline.report.wording import SCORES
from study import versions
from study.claims import Comparison
from study.experiments import Experiment

INCIDENTS = "incidents.json"
# Of each step of a lineage, beside its stage and name.
KEPT = {
    "clean": ("simulated", "inputs", "rows", "origin", "files"),
    "split": ("settings", "classes", "identifiers_as_features"),
    "resample": ("settings", "classes"),
    "train": ("settings", "versions"),
}


@dataclass(frozen=True)
class Record:
    runs: list[Json]  # one for each seed
    ceiling: float = 1.0  # of the accuracy, given the test rows with equal features and different labels
    steps: list[Json] = field(default_factory=list)  # of the first seed
    code: list[str] = field(default_factory=list)
    comparisons: dict[str, list[Json]] = field(default_factory=dict)  # a test for each rival, by `key`

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage.parse(self.steps)

    @property
    def confusion(self) -> np.ndarray:
        """The first seed's."""
        return np.array(self.runs[0]["confusion"])

    def values(self, score: str) -> list[float]:
        return [run[score] for run in self.runs]

    def mean(self, score: str) -> float:
        return fmean(self.values(score))


type Records = dict[str, Record]


def take(
    project: Project, experiments: Collection[Experiment], comparisons: Collection[Comparison]
) -> Records:
    """From a project that has run. Paired tests are made here, as the predictions are too large to keep."""
    found = {each.name: _record(project, each) for each in experiments}
    for claim in comparisons:
        results = {each.name: _result(project, each) for each in (claim.experiment, *claim.rivals.values())}
        found[claim.experiment.name].comparisons[claim.key] = [
            {"interval": each.interval, "p_corrected": each.p_corrected, "verdict": each.verdict}
            for each in tabulate(results, [claim.score], all_pairs=False).differences
        ]
    return found


def save(records: Records, incidents: Json, folder: Path) -> None:
    """In place of all that the folder had."""
    with atomic_folder(folder) as partial:
        write_json(partial / INCIDENTS, incidents)
        for name, record in records.items():
            lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in asdict(record).items())
            (partial / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def load(folder: Path) -> tuple[Records, Json]:
    incidents = read_json(folder / INCIDENTS)
    paths = (path for path in sorted(folder.glob("*.json")) if path.name != INCIDENTS)
    return {path.stem: Record(**read_json(path)) for path in paths}, incidents


def _record(project: Project, experiment: Experiment) -> Record:
    details = {name: read_json(project.details(name)) for name, _ in experiment.plans()}
    first, *_ = details.values()
    return Record(
        [_run(project, name, each, experiment.relabel) for name, each in details.items()],
        first["audit"]["accuracy_ceiling"],
        list(_trimmed(first["lineage"])),
        versions.of_steps(step for each in details.values() for step in Lineage.parse(each["lineage"])),
    )


def _run(project: Project, name: str, details: Json, relabel: str) -> Json:
    scores = read_json(project.metrics(name))
    run = {key: scores[key] for key in (*SCORES, "forecast") if key in scores}
    run |= {key: details[key] for key in ("classes", "confusion")}
    run["seconds"] = details["run"]["train_cpu_seconds"]
    if relabel:
        test = parts.scan(project.split(Lineage.parse(details["lineage"]).split.name) / "test")
        # The predictions are in the order of the test rows.
        rows = pl.read_parquet(project.predictions(name)).hstack(test.select("attack").collect())
        truth = pl.when(attack=relabel).then(pl.lit(BENIGN)).otherwise("truth")
        run["relabelled_accuracy"] = rows.select((truth == pl.col("label")).mean()).item()
        run["validation_losses"] = [round(each["validation_loss"], 6) for each in details["run"]["history"]]
    return run


def _result(project: Project, experiment: Experiment) -> Result:
    """Its seeds, as the repeat of the first."""
    names = [name for name, _ in experiment.plans()]
    scores = [read_json(project.metrics(name)) for name in names]
    overall = [{key: each[key] for key in SCORES} for each in scores]
    repeat = spread(overall) | {"seeds": len(names), "runs": dict(zip(names, overall, strict=True))}
    return Result(scores[0], [repeat], pl.read_parquet(project.predictions(names[0])))


def _trimmed(steps: Sequence[Json]) -> Iterator[Json]:
    for step in (step for step in steps if step["stage"] in KEPT):
        kept = {key: step[key] for key in ("stage", "name", *KEPT[step["stage"]])}
        if step["stage"] == "clean":
            kept["files"] = {name: {} for name in step["files"]}
            kept["origin"] = step["origin"] and {
                key: step["origin"][key] for key in ("name", "title", "rows")
            }
        yield kept
