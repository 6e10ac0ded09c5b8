"""Commands that run flows, retrain and keep to a schedule."""

import json
from contextlib import chdir
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nidsline import papers
from nidsline.cli.experiments import print_results
from nidsline.cli.history import AsJson
from nidsline.cli.papers import paper
from nidsline.cli.tables import print_table
from nidsline.errors import UserError
from nidsline.project.folder import Project
from nidsline.project.git import keep_out_of_git
from nidsline.retraining.inbox import check
from nidsline.retraining.policy import Policy
from nidsline.terminal import listed, marked, say

if TYPE_CHECKING:
    from nidsline.registry.registry import Registry

app = typer.Typer()

Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="A Dask scheduler whose workers share the project folder."),
]
Jobs = Annotated[int | None, typer.Option(min=1, help="The most stages at once.  [default: one a core]")]
Holdout = Annotated[
    float, typer.Option(help="The share of the new rows, the last, that the models are compared on.")
]
MinRows = Annotated[int, typer.Option(help="With fewer rows to compare on, a batch waits.")]
RecallMargin = Annotated[float, typer.Option(help="The recall that a class may lose on the fixed test rows.")]
AlarmMargin = Annotated[float, typer.Option(help="The false-alarm rate that may be gained there.")]
LabelAll = Annotated[str | None, typer.Option(metavar="LABEL", help="For the new rows that have no label.")]
LabelTable = Annotated[
    Path | None,
    typer.Option(exists=True, dir_okay=False, help="Labels for the new rows, by address and time."),
]
SpareRows = Annotated[
    int, typer.Option(help="The fixed test rows that a class may lose, whatever its margin.")
]


@app.command()
def run(
    targets: Annotated[
        list[str] | None, typer.Argument(help="Experiments or stages.  [default: all]")
    ] = None,
    scheduler: Scheduler = None,
    jobs: Jobs = None,
) -> None:
    """Run the stale stages side by side, as a Prefect flow."""

    project = Project.find()
    experiments = project.params().experiments
    stages = [f"evaluate@{name}" if name in experiments else name for name in targets or ()]
    _print_outcome(project, run_flow(project, "pipeline", stages, scheduler, jobs))


@paper.command("run")
def run_paper(
    name: Annotated[str, typer.Argument(metavar="PAPER")],
    table: Annotated[
        str | None, typer.Option(help="A table to add and run.  [default: what params.yaml has of the paper]")
    ] = None,
    dataset: Annotated[str | None, typer.Option(help="Only the cells on this dataset.")] = None,
    recipe: Annotated[str | None, typer.Option(help="fast or paper.")] = None,
    scheduler: Scheduler = None,
    jobs: Jobs = None,
) -> None:
    """Run a paper's experiments and the report, as a Prefect flow."""

    project = Project.find()
    project.params()
    papers.load(name).runs(table)  # a mistake stops the command before a server starts
    _print_outcome(project, run_flow(project, "paper", name, table, dataset, recipe, scheduler, jobs))


@app.command()
def retrain(
    experiment: str,
    inbox: Annotated[Path, typer.Option(metavar="DIR", help="Where new labelled files arrive.")],
    holdout: Holdout = Policy.holdout,
    min_rows: MinRows = Policy.min_rows,
    recall_margin: RecallMargin = Policy.recall_margin,
    false_alarm_margin: AlarmMargin = Policy.false_alarm_margin,
    spare_rows: SpareRows = Policy.spare_rows,
    label_all: LabelAll = None,
    label_table: LabelTable = None,
    reviewed: Annotated[
        bool,
        typer.Option(
            "--reviewed",
            help="Hold no new row for review. With --reconsider, release those of every batch.",
        ),
    ] = False,
    reconsider: Annotated[
        bool,
        typer.Option("--reconsider", help="Take up quarantined batches, held rows and skipped files again."),
    ] = False,
) -> None:
    """Train a challenger on new files, and promote it if it is the better model."""
    from nidsline.retraining.run import Retraining

    labels = label_all, _table(label_table), reviewed
    policy = Policy(holdout, min_rows, recall_margin, false_alarm_margin, spare_rows, *labels)
    registry = _registry(experiment)
    retraining = Retraining(registry, inbox.absolute(), policy)
    if reconsider:
        retraining.reconsider()
    if not (retraining.due() and run_flow(registry.project, "retrain", experiment, retraining.inbox, policy)):
        print(f"No new files to learn from in {inbox}.")


@app.command()
def rollback(experiment: str) -> None:
    """Deploy the model that served before."""
    with (registry := _registry(experiment)).changing(reads_pipeline=False):
        decision = registry.roll_back()
    print(f"{decision['model']}, version {decision['version']}, is deployed again.")
    if decision["batches"]:
        say("The batches behind the undone promotion are quarantined.")


@app.command()
def promote(experiment: str) -> None:
    """Deploy the model of the last `nids train`, in place of a retrained one."""
    with (registry := _registry(experiment)).changing():
        decision = registry.promote_trained()
    print(f"{decision['model']} is deployed, as version {decision['version']}.")


@app.command()
def decisions(experiment: str, as_json: AsJson = False) -> None:
    """Show what retraining has decided, and why."""
    registry = _registry(experiment)
    serving, made = registry.deployed().relative_to(registry.project.root), registry.decisions()
    if as_json:
        print(json.dumps({"in_service": str(serving), "decisions": made}, indent=2))
        return
    rows = []
    for each in made:
        outcome = marked(each["outcome"], simulated=each.get("simulated"))
        files, reasons = listed(each.get("files", ()), 2), "; ".join(each["reasons"])
        rows.append((each["time"], outcome, each.get("model", ""), files, reasons))
    print_table(("time", "outcome", "deployed", "files", "why"), rows)
    print(f"\nDeployed: {serving}")


@app.command()
def schedule(
    experiment: Annotated[str | None, typer.Argument(help="The experiment to retrain.")] = None,
    inbox: Annotated[Path | None, typer.Option(metavar="DIR", help="Where its new files arrive.")] = None,
    paper: Annotated[str | None, typer.Option(help="Run this paper's flow instead.")] = None,
    cron: Annotated[str | None, typer.Option(help='Such as "0 2 * * *".')] = None,
    interval: Annotated[str | None, typer.Option(help="Such as 90s, 15m, 6h or 1d.")] = None,
    timezone: Annotated[str, typer.Option(help="Of the cron line.")] = "UTC",
    port: Annotated[int, typer.Option(min=0, max=65535, help="Of the dashboard; 0 is any free one.")] = 0,
    scheduler: Scheduler = None,
    holdout: Holdout = Policy.holdout,
    min_rows: MinRows = Policy.min_rows,
    recall_margin: RecallMargin = Policy.recall_margin,
    false_alarm_margin: AlarmMargin = Policy.false_alarm_margin,
    spare_rows: SpareRows = Policy.spare_rows,
    label_all: LabelAll = None,
    label_table: LabelTable = None,
) -> None:
    """Retrain, or run a paper, on a schedule until stopped. With no arguments, serve flows/deployments.py."""
    from nidsline.orchestration import flows, server

    project = Project.find()
    parameters: dict[str, Any] = {}
    if experiment and inbox and not (paper or scheduler):
        _registry(experiment).deployed()
        check(inbox)
        keep_out_of_git(project, [inbox])
        labels = label_all, _table(label_table)
        policy = asdict(Policy(holdout, min_rows, recall_margin, false_alarm_margin, spare_rows, *labels))
        parameters = {"experiment": experiment, "inbox": str(inbox.absolute()), "policy": policy}
    elif paper and not (experiment or inbox):
        parameters = {"name": papers.load(paper).name, "scheduler": scheduler}
    elif any((experiment, inbox, cron, interval, scheduler)):
        raise UserError("Say what to schedule: either EXPERIMENT --inbox DIR, or --paper PAPER.")
    server.configure(project)
    when = flows.schedule(cron, interval, timezone) if parameters else None
    with chdir(project.root), server.connected(project, dashboard=True, port=port) as address:
        if parameters:
            flow = flows.load(project, "paper" if paper else "retrain")
            served = [flow.to_deployment(paper or experiment, parameters=parameters, schedule=when)]
        else:
            served = flows.deployments(project)
        say(f"Serving {', '.join(each.full_name for each in served)} until stopped.")
        say(f"Dashboard: {address.removesuffix('/api')}")
        flows.serve(served)


def _table(path: Path | None) -> str | None:
    """A mistake in it stops the command, and is not put down to each new file."""
    if path is None:
        return None
    from nidsline.reading import rules
    from nidsline.reading.hints import Hints

    rules.read(path, Hints())
    return str(path.absolute())


def _registry(experiment: str) -> Registry:
    from nidsline.project.settings import check_name
    from nidsline.registry.registry import Registry

    return Registry(Project.find(), check_name(experiment))


def run_flow(project: Project, name: str, *arguments: Any) -> Any:
    from nidsline.orchestration import flows, server

    server.configure(project)
    with chdir(project.root), server.connected(project):
        return flows.load(project, name)(*arguments)


def _print_outcome(project: Project, outcome: Any) -> None:
    for name in project.params().repeats:
        if f"repeat@{name}" in outcome.stages:
            print(f"Scores of {name}: {project.repeat(name)}")
    names = [name for name in project.params().experiments if f"evaluate@{name}" in outcome.stages]
    print_results(project, names, outcome.stale)
