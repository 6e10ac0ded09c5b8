"""Which stages a paper's flow is to bring up to date."""

from nidsline.datasets.sources import format_of
from nidsline.experiments import papers
from nidsline.papers import load
from nidsline.project.folder import Project
from nidsline.terminal import say


def stages_of(
    project: Project, paper: str, table: str | None, dataset: str | None, recipe: str | None
) -> list[str]:
    """A table's, which are added as needed. With no table, the paper's in params.yaml, or else all."""
    load(paper)
    if table is None and (stages := _present(project, paper, dataset, recipe)):
        say(f"Running the experiments of {paper} that are in params.yaml. For more, give --table.")
        return stages
    stages = papers.add(project, paper, table, dataset, recipe or "fast")
    say(f"Running {f'the table {table}' if table else 'every table'} of {paper}: {len(stages)} results.")
    return stages


def _present(project: Project, paper: str, dataset: str | None, recipe: str | None) -> list[str]:
    params = project.params()
    own = [name for name, entry in params.datasets.items() if not entry.origin]
    formats = {name: format_of(project, name) for name in own}
    cells = [
        cell
        for cell in papers.placements(params, formats)
        for experiment in [params.experiments[cell.experiment]]
        if cell.paper == paper
        and dataset in (None, params.splits[experiment.split].dataset)
        and recipe in (None, experiment.recipe)
    ]
    if all(cell.run.variant and not cell.experiment.startswith(paper) for cell in cells):
        return []  # a baseline that the user trained for its own sake is not yet the paper
    stages = []
    for cell in cells:
        repeats = [f"repeat@{n}" for n, each in params.repeats.items() if each.experiment == cell.experiment]
        stages += repeats if repeats and cell.run.folds else [f"evaluate@{cell.experiment}", *repeats]
    return list(dict.fromkeys(stages))
