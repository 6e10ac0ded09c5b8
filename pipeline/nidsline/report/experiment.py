"""The tables of an experiment's page."""

from collections.abc import Callable

from nidsline.evaluation.metrics import FEWEST_TO_ASSESS
from nidsline.evaluation.summary import LARGE_CLASSES, Summary, differs
from nidsline.report.results import ExperimentResult, Json
from nidsline.report.tables import Cell, ReportTable, filled, tags
from nidsline.report.wording import (
    CLASS_SCORES,
    INCIDENTS,
    LARGE_CLASSES_TITLE,
    SCORES,
    assignments,
    decimal,
    extent,
    percent,
    quantity,
    reasons,
    span,
    spread,
)
from nidsline.terminal import marked

GUESSES = {
    "forecast": "The forecast",
    "persistence": "The last true label continues",
    "observed_persistence": "The last estimated label continues",
}
MORE_SCORES = {"weighted_f1": "Weighted F1", "mcc": "Matthews correlation"}
LARGE_CLASSES_NOTE = f"Large classes are those with {FEWEST_TO_ASSESS} test rows or more."


def about(experiment: ExperimentResult) -> str:
    split, merge = experiment.lineage.split, experiment.merge.settings if experiment.merge else {}
    across = split.settings["protocol"] == "official" and merge.get("test_on_second")
    chosen = f"{split.rows.kept:,} chosen rows of " if split.rows.excluded else ""
    return (
        f"{sum(split.classes['test'].values()):,} test rows under the {split.settings['protocol']} "
        f"protocol, from {chosen}{extent(experiment.lineage)}."
    ) + (f" It trains on {merge['first']} and is tested on {merge['second']}." if across else "")


def scored(scores: Json, intervals: Json, key: str) -> Cell:
    return Cell(percent(scores[key]), span(intervals[key]))


def titles(*summaries: Summary) -> dict[str, str]:
    """The headline scores, with the macro-F1 of large classes if it differs for any of these."""
    large = {LARGE_CLASSES: LARGE_CLASSES_TITLE} if any(differs(each.scores) for each in summaries) else {}
    return {"macro_f1": SCORES["macro_f1"]} | large | SCORES


def headline(experiment: ExperimentResult, key: str) -> Cell:
    """The mean and spread of its repeats, or else the score and interval of its one run."""
    if (summary := experiment.summary).runs:
        return Cell(percent(summary.scores.get(key)), spread(summary.deviations.get(key)))
    return Cell(percent(summary.scores.get(key)), span(experiment.details["intervals"].get(key)))


def with_spread(summary: Summary, key: str) -> str:
    return f"{percent(summary.scores.get(key))} {spread(summary.deviations.get(key))}".strip()


def validated(experiment: ExperimentResult) -> str:
    """The score that it is ranked by."""
    validation = experiment.summary.validation
    return percent(None) if validation.macro_f1 is None else with_spread(validation, "macro_f1")


def tables(experiment: ExperimentResult) -> dict[str, ReportTable]:
    """By name. One that does not apply is left out."""
    makers = (_overall, _classes, _confusion, _attacks, _incidents, _forecast, _balance, _quality, _lineage)
    data = f"Experiment {marked(experiment.name, stale=experiment.stale)}: {about(experiment)}"
    return filled((make(experiment) for make in makers), data, experiment.simulated)


def _overall(experiment: ExperimentResult) -> ReportTable:
    summary, intervals = experiment.summary, experiment.details["intervals"]
    others = {f"Mean of {summary.runs} (%)": summary} if summary.runs else {}
    if summary.validation.metrics:
        others["Validation (%)"] = summary.validation
    table = ReportTable("scores", "Overall", ["Score", "Value", *others])
    for key, name in (titles(summary) | MORE_SCORES | {"auc": "AUC"}).items():
        own = Cell(percent(experiment.metrics.get(key)), span(intervals.get(key)))
        table.add(name, own, *(with_spread(each, key) for each in others.values()))
    return table


def _incidents(experiment: ExperimentResult) -> ReportTable:
    table = ReportTable("incidents", "Incidents", ["Measure", "On the test rows"])
    if figures := experiment.metrics.get("incidents"):
        for key, name in INCIDENTS.items():
            table.add(name, quantity(figures[key]))
    return table


def _classes(experiment: ExperimentResult) -> ReportTable:
    table = ReportTable("classes", "Class by class", ["Class", "Test rows", "Precision", "Recall", "F1"])
    unknown = Cell(percent(None), faint=True)  # a share of no rows is stored as 0, and has no interval
    for name, scores in experiment.metrics["classes"].items():
        intervals = experiment.details["intervals"]["classes"][name]
        states = tags(unseen=name in experiment.lineage.split.unseen, untested=not scores["support"])
        shown = (scored(scores, intervals, key) if intervals[key] else unknown for key in CLASS_SCORES)
        table.add(Cell(name, tags=states), scores["support"], *shown)
    return table


def _confusion(experiment: ExperimentResult) -> ReportTable:
    classes = experiment.details["classes"]
    table = ReportTable("confusion", "Confusion matrix", ["Truth / prediction", *classes])
    for truth, counts in enumerate(experiment.details["confusion"]):
        shades = [(n if called == truth else -n) / max(sum(counts), 1) for called, n in enumerate(counts)]
        table.add(classes[truth], *(Cell(n, faint=not n, shade=shades[at]) for at, n in enumerate(counts)))
    return table


def _attacks(experiment: ExperimentResult) -> ReportTable:
    table = ReportTable("attacks", "Alerts by attack type", ["Attack", "Test rows", "Missed", "Detected (%)"])
    for each in experiment.attacks:
        name = Cell(each["attack"], tags=tags(unseen=not each["seen_in_training"]))
        share = each["alerts"] / each["rows"]
        table.add(name, each["rows"], each["rows"] - each["alerts"], Cell(percent(share), bar=share))
    return table


def _forecast(experiment: ExperimentResult) -> ReportTable:
    header = ["Guess", "Accuracy (%)", "Attack or not (%)", "Onsets foreseen (%)", "Lead (rows)"]
    table = ReportTable("forecast", "Forecast against persistence", header)
    for guess, name in GUESSES.items():
        if scores := experiment.metrics.get("forecast", {}).get(guess):
            shares = (percent(scores[key]) for key in ("accuracy", "binary_accuracy", "onset_recall"))
            table.add(name, *shares, decimal(scores["lead_rows"], 1))
    return table


def _balance(experiment: ExperimentResult) -> ReportTable:
    parts = experiment.lineage.split.classes
    columns = {"Training": parts["train"]}
    if resampled := experiment.resample and experiment.resample.classes:
        columns |= {"After resampling": resampled["after"], "Of which synthetic": resampled["synthetic"]}
    columns |= {"Validation": parts["validation"], "Test": parts["test"]}
    largest = max(max(counts.values(), default=0) for counts in columns.values())
    table = ReportTable("balance", "Class balance", ["Class", *columns])
    for name in dict.fromkeys(name for counts in columns.values() for name in counts):
        sizes = (counts.get(name, 0) for counts in columns.values())
        table.add(name, *(Cell(size, faint=not size, bar=size / largest) for size in sizes))
    return table


def _quality(experiment: ExperimentResult) -> ReportTable:
    classes = ((experiment.resample and experiment.resample.quality) or {}).get("classes", {})
    columns: dict[str, tuple[str, Callable[..., str]]] = {
        "Recall from synthetic rows (%)": ("synthetic_recall", percent),
        "Recall from real rows (%)": ("real_recall", percent),
        "Distance of synthetic rows": ("synthetic_distance", decimal),
        "Distance of held-out rows": ("held_distance", decimal),
        "Copies (%)": ("synthetic_copies", percent),
        "Spread": ("spread_ratio", decimal),
    }
    table = ReportTable("quality", "How good the synthetic rows are", ["Class", "Held-out rows", *columns])
    for name, each in classes.items():
        table.add(name, each["held_rows"], *(show(each[key]) for key, show in columns.values()))
    return table


def _lineage(experiment: ExperimentResult) -> ReportTable:
    header = ["Stage", "Name", "SHA-256 of its output", "Excluded or rejected", "Rows in", "Rows kept"]
    table = ReportTable("lineage", "Lineage", header, words=4)
    for step in experiment.lineage:
        digest, lost = next(iter(step.output.values())), reasons(step.rows.excluded | step.rows.rejected)
        table.add(step.stage, step.name, digest[:12], lost, step.rows.total, step.rows.kept)
    return table


def settings(experiment: ExperimentResult) -> dict[str, str]:
    """Those that produced the scores, by stage."""
    steps = filter(None, map(experiment.lineage.find, ("split", "resample", "train")))
    return {step.stage: assignments(step.settings) for step in steps}
