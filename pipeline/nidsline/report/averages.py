"""What the averages in a paper's table are over. With fewer classes, ours could seem to beat the paper's."""

from collections.abc import Iterator, Mapping

from nidsline.formats.base import key
from nidsline.papers.paper import CLASSES, Grid, Paper, Run
from nidsline.report.results import ExperimentResult
from nidsline.report.wording import CLASS_SCORES

AVERAGES = ("macro", "weighted", "")  # what a score over all classes is `of`


def kind(grid: Grid) -> str:
    """Where the table's headings do not say it."""
    if {cell.of for cell in grid.cells if cell.score in CLASS_SCORES} == {"macro"}:
        return "Precision, recall and F1 are macro averages, in which every class counts the same. "
    return ""


def untested(paper: Paper, grid: Grid, experiments: Mapping[Run, ExperimentResult]) -> list[str]:
    """A warning for each set of classes, of the data or of the paper, that has no test rows."""
    averaged = {cell.run for cell in grid.cells if cell.of in AVERAGES}
    warnings = []
    for run in (run for run in experiments if run in averaged):
        trained, tested = (experiments[run].lineage.split.classes[part] for part in ("train", "test"))
        classes = {key(name): name for name in (*_published_classes(paper, run), *trained, *tested)}
        if missing := sorted(name for name in classes.values() if not tested.get(name)):
            warnings.append(
                f"{len(missing)} of {len(classes)} classes {'are' if missing[1:] else 'is'} untested, "
                f"with no test row: {', '.join(missing)}. So the measured averages are not over all classes"
                f"{', and cannot be compared with the published ones' if grid.source else ''}."
            )
    return list(dict.fromkeys(warnings))


def _published_classes(paper: Paper, run: Run) -> Iterator[str]:
    """Those that the paper lists one by one, in any table on the same dataset and labels."""
    for table in paper.tables.values():
        for cell in (cell for grid in table.grids if grid.dataset == run.dataset for cell in grid.cells):
            same = all(cell.run.settings.get(name) == run.settings.get(name) for name in CLASSES)
            of_class = cell.score in CLASS_SCORES or cell.score.startswith("rows")
            if same and of_class and cell.of not in (*AVERAGES, "attacks") and cell.published != "0":
                yield cell.of
