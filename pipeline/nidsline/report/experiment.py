"""The tables of an experiment's page."""

from nidsline.report.results import ExperimentResult, Json
from nidsline.report.tables import Cell, Table, cells, tags
from nidsline.report.wording import SCORES, assignments, decimal, extent, percent, reasons, span
from nidsline.terminal import marked

GUESSES = {
    "forecast": "The forecast",
    "persistence": "The last true label continues",
    "observed_persistence": "The last estimated label continues",
}
MORE_SCORES = {"weighted_f1": "Weighted F1", "mcc": "Matthews correlation"}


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


def tables(experiment: ExperimentResult) -> dict[str, Table]:
    """By name. One that does not apply is left out."""
    makers = (_overall, _classes, _confusion, _attacks, _forecast, _balance, _quality, _lineage)
    found = {table.name: table for make in makers if (table := make(experiment)).rows}
    for table in found.values():
        table.about = f"Experiment {marked(experiment.name, stale=experiment.stale)}: {about(experiment)}"
        table.simulated = experiment.simulated
    return found


def _overall(experiment: ExperimentResult) -> Table:
    scores, intervals = experiment.metrics, experiment.details["intervals"]
    rows = [cells(name, scored(scores, intervals, key)) for key, name in (SCORES | MORE_SCORES).items()]
    return Table("scores", "Overall", ["Score", "Value"], [*rows, cells("AUC", percent(scores["auc"]))])


def _classes(experiment: ExperimentResult) -> Table:
    intervals, unseen = experiment.details["intervals"]["classes"], experiment.lineage.split.unseen
    rows = [
        cells(
            Cell(name, tags=tags(unseen=name in unseen, untested=not scores["support"])),
            scores["support"],
            # A share of no rows is stored as 0, and has no interval.
            *(
                scored(scores, intervals[name], key)
                if intervals[name][key]
                else Cell(percent(None), faint=True)
                for key in ("precision", "recall", "f1")
            ),
        )
        for name, scores in experiment.metrics["classes"].items()
    ]
    return Table("classes", "Class by class", ["Class", "Test rows", "Precision", "Recall", "F1"], rows)


def _confusion(experiment: ExperimentResult) -> Table:
    classes = experiment.details["classes"]
    rows = [
        cells(
            truth,
            *(
                Cell(
                    count, faint=not count, shade=(1 if called == truth else -1) * count / max(sum(counts), 1)
                )
                for called, count in zip(classes, counts, strict=True)
            ),
        )
        for truth, counts in zip(classes, experiment.details["confusion"], strict=True)
    ]
    return Table("confusion", "Confusion matrix", ["Truth / prediction", *classes], rows)


def _attacks(experiment: ExperimentResult) -> Table:
    rows = [
        cells(
            Cell(each["attack"], tags=tags(unseen=not each["seen_in_training"])),
            each["rows"],
            each["rows"] - each["alerts"],
            Cell(percent(share := each["alerts"] / each["rows"]), bar=share),
        )
        for each in sorted(experiment.details["attacks"], key=lambda each: each["alerts"] - each["rows"])
    ]
    return Table("attacks", "Alerts by attack type", ["Attack", "Test rows", "Missed", "Detected (%)"], rows)


def _forecast(experiment: ExperimentResult) -> Table:
    forecast = experiment.metrics.get("forecast", {})
    shares = {
        "accuracy": "Accuracy (%)",
        "binary_accuracy": "Attack or not (%)",
        "onset_recall": "Onsets foreseen (%)",
    }
    rows = [
        cells(
            name, *(percent(forecast[guess][key]) for key in shares), decimal(forecast[guess]["lead_rows"], 1)
        )
        for guess, name in GUESSES.items()
        if guess in forecast
    ]
    return Table("forecast", "Forecast against persistence", ["Guess", *shares.values(), "Lead (rows)"], rows)


def _balance(experiment: ExperimentResult) -> Table:
    parts = experiment.lineage.split.classes
    columns = {"Training": parts["train"]}
    if resampled := experiment.resample and experiment.resample.classes:
        columns |= {"After resampling": resampled["after"], "Of which synthetic": resampled["synthetic"]}
    columns |= {"Validation": parts["validation"], "Test": parts["test"]}
    largest = max(max(counts.values(), default=0) for counts in columns.values())
    rows = [
        cells(
            name,
            *(Cell(n := counts.get(name, 0), faint=not n, bar=n / largest) for counts in columns.values()),
        )
        for name in dict.fromkeys(name for counts in columns.values() for name in counts)
    ]
    return Table("balance", "Class balance", ["Class", *columns], rows)


def _quality(experiment: ExperimentResult) -> Table:
    classes = ((experiment.resample and experiment.resample.quality) or {}).get("classes", {})
    columns = {
        "Recall from synthetic rows (%)": ("synthetic_recall", percent),
        "Recall from real rows (%)": ("real_recall", percent),
        "Distance of synthetic rows": ("synthetic_distance", decimal),
        "Distance of held-out rows": ("held_distance", decimal),
        "Copies (%)": ("synthetic_copies", percent),
        "Spread": ("spread_ratio", decimal),
    }
    rows = [
        cells(name, each["held_rows"], *(show(each[key]) for key, show in columns.values()))  # type: ignore[operator]
        for name, each in classes.items()
    ]
    return Table("quality", "How good the synthetic rows are", ["Class", "Held-out rows", *columns], rows)


def _lineage(experiment: ExperimentResult) -> Table:
    rows = [
        cells(
            step.stage,
            step.name,
            next(iter(step.output.values()))[:12],
            reasons(step.rows.excluded | step.rows.rejected),
            step.rows.total,
            step.rows.kept,
        )
        for step in experiment.lineage
    ]
    header = ["Stage", "Name", "SHA-256 of its output", "Excluded or rejected", "Rows in", "Rows kept"]
    return Table("lineage", "Lineage", header, rows, words=4)


def settings(experiment: ExperimentResult) -> dict[str, str]:
    """Those that produced the scores, by stage."""
    steps = filter(None, map(experiment.lineage.find, ("split", "resample", "train")))
    return {step.stage: assignments(step.settings) for step in steps}
