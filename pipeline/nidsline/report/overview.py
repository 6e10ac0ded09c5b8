"""The first page's lists of everything else."""

from collections.abc import Sequence

from nidsline.report.experiment import about
from nidsline.report.leaderboards import Leaderboard
from nidsline.report.results import Results
from nidsline.report.tables import Cell, ReportTable, tags
from nidsline.report.wording import SCORES, extent, percent


def answers(leaderboards: Sequence[Leaderboard]) -> ReportTable:
    """A line for each set of test rows."""
    header = ["Data", "Protocol", "Best detector", "Of", "Classes", "Test rows"]
    header += [f"{name} (%)" for name in SCORES.values()]
    table = ReportTable("best", "The best detector for each set of test rows", header, words=3)
    for leaderboard in leaderboards:
        best, settings = leaderboard.best, leaderboard.split.settings
        states = tags(simulated=best.simulated, excerpt="excerpt" in extent(best.lineage))
        data = Cell(settings["dataset"], link=f"index.html#best-{best.name}", tags=states)
        method = Cell(leaderboard.method(best), link=best.page, tags=tags(stale=best.stale))
        tested = leaderboard.split.classes["test"]
        sizes = len(leaderboard.ranked), len(tested), sum(tested.values())
        table.add(data, settings["protocol"], method, *sizes, *(percent(best.metrics[key]) for key in SCORES))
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
    remark = "Only lines with the same data can be compared. Folds test on all of a split's rows in turn."
    table = ReportTable("repeats", "Folds and seeds", header, remark, words=2, pair=("mean %", "std"))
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
            name = Cell(each.name, link=each.page, tags=tags(simulated=each.simulated, stale=each.stale))
            table.add(name, extent(each.lineage), each.summary.rows.kept, len(each.summary.labels))
        else:
            table.add(Cell(each.name, tags=("not validated",)), "", "", "")
    return table
