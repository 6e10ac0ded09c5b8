"""The command that tunes an experiment."""

import os
from typing import Annotated

import typer

from nidsline.cli.experiments import NoRun, parse_assignments, print_results
from nidsline.cli.flows import Scheduler, run_flow
from nidsline.files import read_json
from nidsline.project.folder import Project
from nidsline.project.transactions import transaction
from nidsline.terminal import marked, percent, printable

app = typer.Typer()


@app.command()
def tune(
    experiment: str,
    trials: Annotated[
        int | None, typer.Option(min=1, help="How many settings to try, its own included.  [default: 30]")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="Of the tuned experiment.  [default: EXPERIMENT-tuned]")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="space, objective, seed, prune or batch."),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="The most fits at once.  [default: one a core]")
    ] = None,
    scheduler: Scheduler = None,
    no_run: NoRun = False,
) -> None:
    """Search for better settings on the validation rows, then train and evaluate the best."""
    from nidsline.orchestration.serial import reproduce
    from nidsline.report.results import TuningResult
    from nidsline.report.wording import CAPPED_F1
    from nidsline.report.wording import assignments as in_words
    from nidsline.tuning.entries import write_tuned, write_tuning
    from nidsline.tuning.workers import JOBS

    project, settings = (
        Project.find(),
        parse_assignments(assignments) | ({"trials": trials} if trials else {}),
    )
    if jobs:
        os.environ[JOBS] = str(jobs)
    with transaction(project) as change:
        name = write_tuning(change, experiment, name, settings)
        if no_run:
            print(f"Wrote tunings.{experiment} to params.yaml. Run it with: nids tune {experiment}")
            return
        if not scheduler:
            reproduce(change, f"tune@{experiment}")
    if scheduler:  # a flow takes the project's lock itself
        run_flow(project, "pipeline", [f"tune@{experiment}"], scheduler, jobs)
    with transaction(project) as change:
        write_tuned(change, experiment, name)
        stale = reproduce(change, f"evaluate@{name}")

    found = read_json(project.tuning(experiment))
    own, best = (percent(found["trials"][at]["score"]) for at in (0, found["best_trial"]))
    rows = marked("validation rows", simulated=found["simulated"])
    print(f"{found['objective']} on the {rows}: {own} with its own settings, {best} with the best.")
    if found["objective"] == "capped_f1":
        print(CAPPED_F1)
    if found["best_trial"]:
        print(printable(f"Best, in trial {found['best_trial']}: {in_words(found['best'])}"))
    else:
        print(f"No trial did better, so {name} has the same settings as {experiment}.")
    print(f"Trials: {project.report.parent / TuningResult(experiment, found).page}\n")
    print_results(project, [experiment, name], stale)
