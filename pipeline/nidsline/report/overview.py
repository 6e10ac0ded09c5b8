"""The first page's lists of everything else."""

from collections.abc import Sequence

from nidsline.report.experiment import about
from nidsline.report.leaderboards import Leaderboard
from nidsline.report.results import Results
from nidsline.report.tables import Cell, Table, cells, tags
from nidsline.report.wording import SCORES, extent, percent


def answers(leaderboards: Sequence[Leaderboard]) -> Table:
    """A line for each set of test rows."""
    rows = []
    for leaderboard in leaderboards:
        best, settings = leaderboard.best, leaderboard.split.settings
        data = Cell(
            settings["dataset"],
            link=f"index.html#best-{best.name}",
            tags=tags(simulated=best.simulated, excerpt="excerpt" in extent(best.lineage)),
        )
        rows.append(
            cells(
                data,
                settings["protocol"],
                Cell(leaderboard.method(best), link=best.page, tags=tags(stale=best.stale)),
                len(leaderboard.ranked),
                len(leaderboard.split.classes["test"]),
                sum(leaderboard.split.classes["test"].values()),
                *(percent(best.metrics[key]) for key in SCORES),
            )
        )
    header = [
        "Data",
        "Protocol",
        "Best detector",
        "Of",
        "Classes",
        "Test rows",
        *(f"{name} (%)" for name in SCORES.values()),
    ]
    return Table("best", "The best detector for each set of test rows", header, rows, words=3)


def unfinished(results: Results) -> Table:
    rows = [
        cells(Cell(each.name, tags=("not run",)), each.model, each.dataset, each.protocol, each.recipe)
        for each in results.experiments.values()
        if not each.metrics
    ]
    return Table(
        "unfinished", "Not run yet", ["Experiment", "Model", "Dataset", "Protocol", "Recipe"], rows, words=5
    )


def repeats(results: Results) -> Table:
    rows = []
    for repeat in sorted(results.repeats, key=lambda each: _test_rows(results, each.experiment)):
        found, experiment = repeat.scores, results.experiments[repeat.experiment]
        states = tags(simulated=found.get("simulated"), stale=found and repeat.stale, not_run=not found)
        scores = [
            Cell(percent(found["mean"][key]), percent(found["std"][key])) if found else Cell("")
            for key in SCORES
        ]
        name = Cell(repeat.name, link=experiment.page if experiment.metrics else "", tags=states)
        rows.append(
            cells(name, _test_rows(results, experiment.name), len(found["runs"]) if found else "", *scores)
        )
    header = ["Repeat", "Data", "Runs", *SCORES.values()]
    remark = "Only lines with the same data can be compared. Folds test on all of a split's rows in turn."
    return Table("repeats", "Folds and seeds", header, rows, remark, words=2, pair=("mean %", "std"))


def _test_rows(results: Results, name: str) -> str:
    experiment = results.experiments[name]
    return about(experiment) if experiment.metrics else f"{experiment.dataset}, {experiment.protocol}"


def datasets(results: Results) -> Table:
    rows = []
    for each in results.datasets.values():
        if not each.validation:
            rows.append(cells(Cell(each.name, tags=("not validated",)), "", "", ""))
            continue
        name = Cell(each.name, link=each.page, tags=tags(simulated=each.simulated, stale=each.stale))
        rows.append(cells(name, extent(each.lineage), each.summary.rows.kept, len(each.summary.labels)))
    return Table("data", "Datasets", ["Dataset", "Data", "Rows kept", "Labels"], rows, words=2)
