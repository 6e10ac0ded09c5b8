"""The first page's lists of everything else."""

from collections.abc import Sequence

from nidsline.report.experiment import about, validated
from nidsline.report.leaderboards import Leaderboard
from nidsline.report.results import Results
from nidsline.report.tables import Cell, ReportTable, tags
from nidsline.report.wording import SCORES, extent, percent


def summary(leaderboards: Sequence[Leaderboard]) -> tuple[list[Leaderboard], list[Leaderboard]]:
    """Each dataset's first, so that no dataset pushes another off the screen, and the others."""
    datasets = [each.split.settings["dataset"] for each in leaderboards]
    first, others = list[Leaderboard](), list[Leaderboard]()
    for at, leaderboard in enumerate(leaderboards):
        (others if datasets[at] in datasets[:at] else first).append(leaderboard)
    return first, others


def answers(leaderboards: Sequence[Leaderboard]) -> ReportTable:
    """The summary, as it is exported: a line for each set of test rows."""
    header = ["Data", "Protocol", "Best detector", "Worst miss", "Experiments", "Classes", "Test rows"]
    header += [f"{name} (%)" for name in SCORES.values()]
    header += ["Validation macro-F1 (%)", "Runs"]
    table = ReportTable("best", "The best detector for each set of test rows", header, words=4)
    for leaderboard in leaderboards:
        best, settings, miss = leaderboard.best, leaderboard.split.settings, leaderboard.worst_miss
        data = Cell(settings["dataset"], tags=leaderboard.tags)
        missed = f"{miss['attack']} ({miss['rows'] - miss['alerts']:,} of {miss['rows']:,})" if miss else ""
        tested = leaderboard.split.classes["test"]
        sizes = len(leaderboard.ranked), len(tested), sum(tested.values())
        scores = (percent(best.summary.scores[key]) for key in SCORES)
        basis = validated(best), best.summary.runs or "1"
        table.add(data, settings["protocol"], leaderboard.method(best), missed, *sizes, *scores, *basis)
    return table


def unfinished(results: Results) -> ReportTable:
    header = ["Experiment", "Model", "Dataset", "Protocol", "Recipe"]
    table = ReportTable("unfinished", "Not run yet", header, words=5)
    for each in results.experiments.values():
        if not each.metrics:
            table.add(
                Cell(each.name, tags=("not run",)), each.model, each.dataset, each.protocol, each.recipe
            )
    return table


def repeats(results: Results) -> ReportTable:
    header = ["Repeat", "Data", "Runs", *SCORES.values()]
    remark = "Only lines with the same data can be compared. Folds and splits each test on other rows of it."
    table = ReportTable("repeats", "Repeats", header, remark, words=2, pair=("mean %", "std"))
    for repeat in sorted(results.repeats, key=lambda each: _test_rows(results, each.experiment)):
        found, experiment = repeat.scores, results.experiments[repeat.experiment]
        states = tags(simulated=found.get("simulated"), stale=found and repeat.stale, not_run=not found)
        name = Cell(repeat.name, link=experiment.page if experiment.metrics else "", tags=states)
        scores = (Cell(percent(found["mean"][k]), percent(found["std"][k])) if found else "" for k in SCORES)
        table.add(name, _test_rows(results, experiment.name), len(found["runs"]) if found else "", *scores)
    return table


def _test_rows(results: Results, name: str) -> str:
    experiment = results.experiments[name]
    return about(experiment) if experiment.metrics else f"{experiment.dataset}, {experiment.protocol}"


def datasets(results: Results) -> ReportTable:
    table = ReportTable("data", "Datasets", ["Dataset", "Data", "Rows kept", "Labels"], words=2)
    for each in results.datasets.values():
        if each.validation:
            states = tags(simulated=each.simulated, stale=each.stale, failed=each.failures)
            name = Cell(each.name, link=each.page, tags=states)
            table.add(name, extent(each.lineage), each.summary.rows.kept, len(each.summary.labels))
        else:
            table.add(Cell(each.name, tags=("not validated",)), "", "", "")
    return table
