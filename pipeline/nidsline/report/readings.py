"""Every number that a paper's table can ask of an experiment."""

from statistics import fmean, stdev

from nidsline.formats import BENIGN
from nidsline.formats.base import key
from nidsline.lineage.steps import CleanStep
from nidsline.report.results import ExperimentResult, Json
from nidsline.report.wording import CLASS_SCORES

type Readings = dict[tuple[str, str], float | None]  # by score, and by the `key` of what it is a score of


def read(readings: Readings, score: str, of: str) -> float | None:
    """A score of the whole, such as accuracy, is the same whatever it is asked of."""
    return readings.get((score, key(of)), readings.get((score, "")))


def of_scores(scores: Json) -> Readings:
    return {(score, ""): value for score, value in scores.items() if not isinstance(value, dict)}


def of_experiment(experiment: ExperimentResult) -> Readings:
    run = experiment.details["run"]
    seconds = run["train_seconds"] / run["epochs"] if run["epochs"] else None
    return _of_run(experiment.metrics) | _row_counts(experiment) | {("epoch_seconds", ""): seconds}


def of_repeat(repeat: Json) -> tuple[Readings, Readings]:
    """The means and the standard deviations."""
    runs = list(map(_of_run, repeat.get("runs", {}).values()))
    found = {at: [v for run in runs if (v := run.get(at)) is not None] for each in runs for at in each}
    found = {at: values for at, values in found.items() if len(values) > 1}
    return {at: fmean(values) for at, values in found.items()}, {at: stdev(v) for at, v in found.items()}


def _of_run(scores: Json) -> Readings:
    found = of_scores(scores) | _of_attacks(scores)
    tested = {key(name): each for name, each in scores["classes"].items() if each["support"]}
    for score in CLASS_SCORES:
        found[score, "weighted"] = scores[f"weighted_{score}"]
        found[score, "macro"] = fmean(each[score] for each in scores["classes"].values())
        found |= {(score, name): each[score] for name, each in tested.items()}
    for guess, each in scores.get("forecast", {}).items():
        if isinstance(each, dict):
            found |= {(score, key(guess)): value for score, value in each.items()}
    return found


def _of_attacks(scores: Json) -> Readings:
    """All attacks as one class, against Benign."""
    rows = {name: each["support"] for name, each in scores["classes"].items()}
    benign = rows.pop(BENIGN, 0)
    present = sum(rows.values())
    caught = present * (scores["detection_rate"] or 0)
    alerts = caught + benign * (scores["false_positive_rate"] or 0)
    wholes = {"precision": alerts, "recall": present, "f1": (alerts + present) / 2}
    return {(score, "attacks"): caught / whole if whole else None for score, whole in wholes.items()}


def _row_counts(experiment: ExperimentResult) -> Readings:
    origins = {step.name: step.origin["name"] for step in experiment.lineage.all(CleanStep) if step.origin}
    resampled = experiment.resample.classes if experiment.resample else {}
    counts = {f"rows_{when}": rows for when, rows in resampled.items()}
    if merge := experiment.merge:
        counts["rows"] = merge.labels
        counts |= {f"rows_{origins.get(name)}": rows for name, rows in merge.labels_by_parent.items()}
    # A class that is not listed has no rows.
    return {(score, key(name)): n for score, rows in counts.items() for name, n in ({"": 0} | rows).items()}
