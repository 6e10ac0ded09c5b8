"""What is kept in git of each experiment: its scores, and enough of its lineage to say what they are of."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from nidsline.files import read_json
from nidsline.project.folder import Project
from nidsline.report.results import ExperimentResult, Json
from nidsline.stages.report import results

Records = dict[str, ExperimentResult]

# Of each step of a lineage, beside its stage and name.
KEPT = {
    "clean": ("simulated", "inputs", "rows", "origin", "files"),
    "merge": ("labels", "labels_by_parent"),
    "split": ("settings", "classes", "identifiers_as_features"),
    "resample": ("settings", "classes"),
    "train": ("settings", "versions"),
}


def save(project: Project, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("*.json"):
        old.unlink()
    for experiment in results(project).finished:
        record = asdict(replace(experiment, details=_trimmed(experiment.details)))
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
        (folder / f"{experiment.name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def load(folder: Path) -> Records:
    return {path.stem: ExperimentResult(**read_json(path)) for path in folder.glob("*.json")}


def _trimmed(details: Json) -> Json:
    return {
        "classes": details["classes"],
        "confusion": details["confusion"],
        "run": {key: value for key, value in details["run"].items() if key != "history"},
        "lineage": [_step(step) for step in details["lineage"] if step["stage"] in KEPT],
    }


def _step(step: Json) -> Json:
    kept = {key: step[key] for key in ("stage", "name", *KEPT[step["stage"]])}
    if step["stage"] == "clean":
        kept |= {
            "files": {name: {} for name in step["files"]},
            "origin": {k: step["origin"][k] for k in ("name", "title", "rows")},
        }
    return kept
