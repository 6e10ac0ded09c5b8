"""Commands that reproduce the papers' tables."""

from typing import Annotated

import typer

from nidsline.cli.experiments import Assignments, parse_assignments
from nidsline.cli.tables import print_table
from nidsline.papers import NAMES, load
from nidsline.project.folder import Project
from nidsline.terminal import listed

app = typer.Typer()
paper = typer.Typer(help="Reproduce the five papers' tables.", no_args_is_help=True)
app.add_typer(paper, name="paper")


@paper.command("list")
def list_tables() -> None:
    """Show each paper's tables, and how many experiments each takes."""
    rows = []
    for each in map(load, NAMES):
        for key, table in each.tables.items():
            datasets = ", ".join(grid.dataset for grid in table.grids)
            rows.append((each.name, key, str(len(each.runs(key))), datasets, table.title))
    print_table(("paper", "table", "experiments", "datasets", "shows"), rows, ["experiments"])
    print("\nTables share experiments. Add one with: nids paper add PAPER --table TABLE")


@paper.command()
def add(
    name: Annotated[str, typer.Argument(metavar="PAPER")],
    table: Annotated[str | None, typer.Option(help="See `nids paper list`.  [default: all]")] = None,
    dataset: Annotated[
        str | None, typer.Option(help="Only the cells on this dataset of the project.  [default: all]")
    ] = None,
    recipe: Annotated[str, typer.Option(help="fast or paper.")] = "fast",
    protocol: Annotated[str | None, typer.Option(help="Instead of the recipe's.")] = None,
    assignments: Assignments = None,
) -> None:
    """Write a paper's experiments to params.yaml."""
    from nidsline.experiments import papers

    project = Project.find()
    before = project.params()
    settings = ({"protocol": protocol} if protocol else {}) | parse_assignments(assignments)
    stages = papers.add(project, name, table, dataset, recipe, settings)
    old = {f"evaluate@{key}" for key in before.experiments} | {f"repeat@{key}" for key in before.repeats}
    print_table(("stage", ""), [(stage, "was there" if stage in old else "added") for stage in stages])
    print("\nRun them with `dvc repro`, or side by side with `nids run`.")
    others = (name for name in before.experiments if f"evaluate@{name}" not in stages)
    if waiting := [name for name in others if not project.metrics(name).exists()]:
        print(f"Those also train {listed(waiting)}, unless you take them out with `nids remove`.")
