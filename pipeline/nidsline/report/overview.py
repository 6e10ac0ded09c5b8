"""The first page's lists of everything else."""

from nidsline.report.results import Results
from nidsline.report.tables import Cell, Table, cells, tags
from nidsline.report.wording import SCORES, extent, percent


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
    for repeat in results.repeats:
        found, experiment = repeat.scores, results.experiments[repeat.experiment]
        states = tags(simulated=found.get("simulated"), stale=found and repeat.stale, not_run=not found)
        scores = [
            Cell(percent(found["mean"][key]), "± " + percent(found["std"][key])) if found else Cell("")
            for key in SCORES
        ]
        name = Cell(repeat.name, link=experiment.page if experiment.metrics else "", tags=states)
        rows.append(cells(name, len(found["runs"]) if found else "", *scores))
    header = ["Repeat", "Runs", *SCORES.values()]
    return Table("repeats", "Folds and seeds", header, rows, pair=("mean %", "std"))


def datasets(results: Results) -> Table:
    rows = []
    for each in results.datasets.values():
        if not each.validation:
            rows.append(cells(Cell(each.name, tags=("not validated",)), "", "", ""))
            continue
        name = Cell(each.name, link=each.page, tags=tags(simulated=each.simulated, stale=each.stale))
        rows.append(
            cells(name, extent(each.lineage), each.summary["rows"]["kept"], len(each.summary["labels"]))
        )
    return Table("data", "Datasets", ["Dataset", "Data", "Rows kept", "Labels"], rows, words=2)
