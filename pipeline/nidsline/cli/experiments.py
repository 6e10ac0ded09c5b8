"""Commands that train models, and show and audit their scores."""

import json
from collections.abc import Collection, Iterable
from typing import Annotated, Any

import typer

from nidsline.cli.tables import print_table
from nidsline.errors import UserError
from nidsline.files import read_json
from nidsline.project.dvc import stale_stages
from nidsline.project.folder import Project, load_yaml
from nidsline.project.transactions import LOCK, transaction
from nidsline.terminal import in_words, marked, percent, printable, say

app = typer.Typer()

NoRun = Annotated[bool, typer.Option("--no-run", help="Only write it to params.yaml.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting of the model, split or resample."),
]
SCORES = {
    "accuracy": "accuracy",
    "macro-F1": "macro_f1",
    "detected": "detection_rate",
    "false alarms": "false_positive_rate",
}


@app.command()
def train(
    experiment: str,
    dataset: Annotated[
        str | None, typer.Option(help="Leave it out to amend an experiment that exists.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="A model's name, or a class as my_module:MyClass.  [default: boosted]")
    ] = None,
    sampler: Annotated[
        str | None, typer.Option(help="A sampler's name, such as smote-enn, or my_module:MyClass.")
    ] = None,
    protocol: Annotated[str | None, typer.Option(help="strict, random, official or temporal.")] = None,
    recipe: Annotated[str | None, typer.Option(help="fast or paper.  [default: fast]")] = None,
    test_on: Annotated[
        str | None, typer.Option(metavar="NAME", help="Test on all of another dataset.")
    ] = None,
    assignments: Assignments = None,
    no_run: NoRun = False,
) -> None:
    """Write an experiment to params.yaml, train it and evaluate it."""
    from nidsline.experiments.training import write_experiment
    from nidsline.registry.registry import Registry

    project, options = Project.find(), {"model": model, "sampler": sampler, "protocol": protocol}
    settings = {key: value for key, value in options.items() if value} | parse_assignments(assignments)
    with transaction(project) as change:
        write_experiment(change, experiment, dataset, recipe, settings.pop("test_on", test_on), settings)
        if no_run:
            print(f"Wrote {experiment} to params.yaml. Run it with: dvc repro")
            return
        from nidsline.orchestration.serial import reproduce

        print_results(project, [experiment], reproduce(change, f"evaluate@{experiment}"))
    if (version := Registry(project, experiment).current()) is not None:
        say(f"Version {version} stays deployed. To score with this model instead: nids promote {experiment}")


@app.command()
def repeat(
    experiment: str,
    folds: Annotated[int | None, typer.Option(min=2, help="Cross-validate over this many folds.")] = None,
    seeds: Annotated[
        int | None, typer.Option(min=1, help="Train this many times.  [default: 3, or 1 a fold]")
    ] = None,
    no_run: NoRun = False,
) -> None:
    """Repeat an experiment over folds or seeds, for the mean and spread of its scores."""
    from nidsline.experiments import plans

    project = Project.find()
    with transaction(project) as change:
        project.params().experiment(experiment)
        with change.edit() as document:
            name = plans.write_repeat(document, experiment, folds, seeds or (1 if folds else 3))
        if no_run:
            print(f"Wrote {name} to params.yaml. Run it with: dvc repro")
            return
        from nidsline.orchestration.serial import reproduce

        reproduce(change, f"repeat@{name}")
    found = read_json(project.repeat(name))
    runs = found["runs"] | {"mean": found["mean"], "std": found["std"]}
    rows = [(run, *(percent(scores[key]) for key in SCORES.values())) for run, scores in runs.items()]
    print_table(("run", *SCORES), rows, SCORES)
    print(f"\n{'Simulated data. ' if found['simulated'] else ''}Scores: {project.repeat(name)}")


@app.command()
def results() -> None:
    """Show every experiment's scores, and refresh the report."""
    from nidsline.stages.report import refresh_report

    project = Project.find()
    with project.lock(LOCK, wait=False) as lock:  # a command that has it rebuilds the report itself
        stale = refresh_report(project) if lock else stale_stages(project)
    print_results(project, project.params().experiments, stale)


@app.command()
def remove(experiment: str) -> None:
    """Remove an experiment, its models and results, and any split or resample that only it used."""
    from nidsline.experiments.removal import remove_experiment

    entries, folder = remove_experiment(Project.find(), experiment)
    print(f"Removed from params.yaml: {', '.join(entries)}.")
    if folder:
        print(f"Its models and results are in {folder}, which is yours to delete.")


@app.command()
def audit(
    experiment: str,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    shortcuts: Annotated[
        bool, typer.Option("--shortcuts", help="Retrain with each common shortcut.")
    ] = False,
) -> None:
    """Say how far an experiment's scores can be believed."""
    from nidsline.experiments import audits

    project = Project.find()
    found = audits.recorded(project, experiment)
    if f"evaluate@{experiment}" in stale_stages(project):
        say(
            f"Stale: {experiment}. The settings, data or code have changed since these scores. "
            "Run `dvc repro` or, after a git checkout, `dvc checkout`."
        )
    if shortcuts:
        found["shortcuts"] = audits.try_shortcuts(project, experiment)
    if as_json:
        print(json.dumps(found, indent=2))
        return
    print(f"{marked(experiment, simulated_data=found['simulated'])}: {found['test_rows']:,} test rows\n")
    for finding in found["findings"]:
        print(printable(f"{'!' if finding['warning'] else ' '} {finding['title']}. {finding['text']}"))
    if shortcuts:
        honest, keys = found["shortcuts"]["none"], ("accuracy", "macro_f1")
        rows = []
        for name, scores in found["shortcuts"].items():
            shown = (f"{percent(scores[key])} ({100 * (scores[key] - honest[key]):+.2f})" for key in keys)
            rows.append((in_words(name), *shown))
        print()
        print_table(("shortcut", "accuracy", "macro-F1"), rows)


def parse_assignments(assignments: list[str] | None) -> dict[str, Any]:

    settings = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"--set takes KEY=VALUE, such as epochs=10, not '{assignment}'.")
        settings[key.strip()] = load_yaml(value, f"The value of --set {key}")
    return settings


def print_results(project: Project, names: Iterable[str], stale: Collection[str] = ()) -> None:

    params, rows = project.params(), []
    for name in names:
        experiment = params.experiments[name]
        split = params.splits[experiment.split]
        found = read_json(project.metrics(name)) if project.metrics(name).exists() else {}
        data = marked(split.dataset, simulated=found.get("simulated"))
        state = "not run" if not found else "stale" if f"evaluate@{name}" in stale else ""
        if found and found["detection_rate"] is None:  # Benign alone is no average
            found["macro_f1"] = None
        scores = (percent(found[key]) if found else "" for key in SCORES.values())
        rows.append((name, experiment.settings.model, data, split.protocol, *scores, state))
    print_table(("experiment", "model", "data", "protocol", *SCORES, ""), rows, SCORES)
    print(f"\nReport: {project.report}")
