from pathlib import Path
from typing import Any

import polars as pl

from nidsline.data import leaks, parts
from nidsline.evaluation import audit, results
from nidsline.files import atomic_folder, atomic_write, read_json, write_json
from nidsline.formats.flows import FLOW
from nidsline.incidents.evaluation import incident_scores
from nidsline.lineage import recording
from nidsline.lineage.steps import Lineage, Step
from nidsline.model.trained import Model
from nidsline.project.folder import Project
from nidsline.registry.folders import load_folder
from nidsline.spreadsheets import escape_formulas
from nidsline.terminal import marked, percent, say

HEADLINES = {
    "accuracy": "accuracy",
    "detection_rate": "attacks detected",
    "false_positive_rate": "false alarms",
}


def run(project: Project, name: str) -> None:
    folder = project.split(project.params().experiments[name].split)
    train, test = folder / "train", folder / "test"
    model = load_folder(project, project.model(name), trust_code=True)  # the pipeline's own output
    step = Step(stage="evaluate", name=name)
    lineage = recording.begin(step, [Lineage.read(project.model(name))])
    predictions = model.predictions(parts.read(test))
    scores = _scores(model, predictions, test) | {"simulated": model.simulated}
    split = lineage.split
    details = results.details(predictions, split.trained_attacks)
    tested, trained = (audit.hashes(parts.read(part), split.features) for part in (test, train))
    sample = leaks.sample(parts.read(train), split.features)
    details["audit"] = audit.audit(predictions, tested, trained, sample, split, split.settings["protocol"])
    if split.classes["validation"]:
        scores["validation"] = _scores(
            model, model.predictions(parts.read(held := folder / "validation")), held
        )
    details["run"] = read_json(project.model(name) / "run.json")

    with atomic_write(project.predictions(name)) as partial:
        predictions.select("file", "line", "truth", "label", "attack_score", *FLOW).write_parquet(partial)
    write_json(project.metrics(name), scores)
    step.rows.kept = len(predictions)
    recording.end(project, step, {path: path for path in (project.predictions(name), project.metrics(name))})
    with atomic_folder(project.details(name).parent) as folder:
        for plot, table in _plots(details).items():
            escape_formulas(table).write_csv(folder / f"{plot}.csv")
        write_json(folder / "details.json", details | {"lineage": lineage.dump()})
    headline = (f"{title} {percent(scores[key])}" for key, title in HEADLINES.items())
    say(f"{marked(name, simulated=model.simulated)}: {', '.join(headline)}")
    for note in details["run"]["notes"]:
        say(note)


def _scores(model: Model, predictions: pl.DataFrame, rows: Path) -> dict[str, Any]:
    scores = results.scores(predictions)
    if "forecasted" in predictions:
        horizon = model.detector.settings.horizon
        scores["forecast"] = results.forecasts(predictions, model.features.format, horizon)
    if model.baseline:
        scores["incidents"] = incident_scores(model, parts.read(rows), predictions["label"])
    return scores


def _plots(details: dict[str, Any]) -> dict[str, pl.DataFrame]:
    """The tables that `dvc plots` draws."""
    cells = [
        {"truth": truth, "predicted": predicted, "rows": rows, "share": rows / max(sum(row), 1)}
        for truth, row in zip(details["classes"], details["confusion"], strict=True)
        for predicted, rows in zip(details["classes"], row, strict=True)
    ]
    losses = dict.fromkeys(("epoch", "train_loss", "validation_loss"), pl.Float64)
    return {
        "confusion": pl.DataFrame(cells),
        "roc": pl.DataFrame(details["curve"]),
        "loss": pl.DataFrame(details["run"]["history"], schema=losses),
    }
