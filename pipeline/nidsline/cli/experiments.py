"""Commands that train models and show their scores."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nidsline.cli.tables import print_table
from nidsline.errors import UserError
from nidsline.terminal import percent, say

if TYPE_CHECKING:
    from nidsline.project.folder import Project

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
        str | None, typer.Option(help="A model's name, or my_module:MyNet.  [default: boosted]")
    ] = None,
    sampler: Annotated[
        str | None, typer.Option(help="rus, smote, smote-enn, spe, acgan or spe-acgan.")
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
    from nidsline.project import datasets, experiments
    from nidsline.project.folder import Project
    from nidsline.project.settings import check_name, code_of

    project, options = Project.find(), {"model": model, "sampler": sampler, "protocol": protocol}
    settings = {key: value for key, value in options.items() if value} | parse_assignments(assignments)
    base, test_on, merges = None, settings.pop("test_on", test_on), {}
    if dataset is None:
        if check_name(experiment) not in project.params().experiments or recipe or test_on:
            raise UserError(
                f"Say which data '{experiment}' trains on, with --dataset NAME. See `nids data list`."
            )
        base = experiments.plan_of(project.params(), experiment)
        dataset, recipe = base.dataset, base.recipe
    format = datasets.format_of(project, dataset)
    if test_on:
        if settings.setdefault("protocol", "official") != "official":
            raise UserError("--test-on takes the place of a protocol. Leave out --protocol.")
        if datasets.format_of(project, test_on) != format:  # sensors do not share attack names either
            settings.setdefault("labels", "binary")
        merges = {f"{dataset}-to-{test_on}": {"first": dataset, "second": test_on, "test_on_second": True}}
        [dataset] = merges
    plan = experiments.plan(dataset, format, recipe or "fast", settings, base)
    if not (project.root / (code := code_of(plan.model))).exists():
        hint = " Name the module without .py." * code.endswith("/py.py")
        raise UserError(f"The model {plan.model.model} needs the file {code} in the project folder.{hint}")
    replaces = not base and experiment in project.params().experiments
    if replaces and (old := experiments.plan_of(project.params(), experiment)) != plan:
        say(
            f"Replacing {experiment}, which was {old.model.model} on {old.dataset}, with all its settings. "
            "To amend an experiment instead, leave out --dataset."
        )
    with undone_on_failure(project):
        with project.edit() as document:
            document["merges"].update(merges)
            experiments.write(document, experiment, plan)
        if no_run:
            print(f"Wrote {experiment} to params.yaml. Run it with: dvc repro")
            return
        stale = reproduce(project, f"evaluate@{experiment}")
    print_results(project, [experiment], stale)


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
    from nidsline.files import read_json
    from nidsline.project import experiments
    from nidsline.project.folder import Project

    project = Project.find()
    project.params().experiment(experiment)
    with undone_on_failure(project):
        with project.edit() as document:
            name = experiments.write_repeat(document, experiment, folds, seeds or (1 if folds else 3))
        if no_run:
            print(f"Wrote {name} to params.yaml. Run it with: dvc repro")
            return
        reproduce(project, f"repeat@{name}")
    found = read_json(project.repeat(name))
    rows = found["runs"] | {"mean": found["mean"], "std": found["std"]}
    print_table(
        ("run", *SCORES),
        [(run, *(percent(s[key]) for key in SCORES.values())) for run, s in rows.items()],
        SCORES,
    )
    print(f"\n{'Simulated data. ' * found['simulated']}Scores: {project.repeat(name)}")


@app.command()
def results() -> None:
    """Show every experiment's scores, and refresh the report."""
    from nidsline.orchestration.report import refresh_report
    from nidsline.project.folder import Project

    project = Project.find()
    print_results(project, project.params().experiments, refresh_report(project))


@app.command()
def remove(experiment: str) -> None:
    """Take an experiment out of params.yaml, with any split or resample that only it used."""
    from nidsline.project import experiments
    from nidsline.project.folder import Project

    project = Project.find()
    (before := project.params()).experiment(experiment)
    with project.edit() as document:
        experiments.remove(document, experiment)
    after = vars(project.params())
    gone = (
        f"{section}.{name}"
        for section, names in vars(before).items()
        for name in names.keys() - after[section]
    )
    print(f"Removed from params.yaml: {', '.join(gone)}.")


def parse_assignments(assignments: list[str] | None) -> dict[str, Any]:
    from nidsline.project.folder import load_yaml

    settings = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"--set takes KEY=VALUE, such as epochs=10, not '{assignment}'.")
        settings[key.strip()] = load_yaml(value, f"The value of --set {key}")
    return settings


@contextmanager
def undone_on_failure(project: "Project") -> Iterator[None]:
    """An entry that cannot run would stop every later `dvc repro`, so it does not stay in params.yaml."""
    before = project.params_file.read_text(encoding="utf-8")
    try:
        yield
    except UserError:
        if project.params_file.read_text(encoding="utf-8") != before:
            project.write_params(before)
            say("params.yaml is as it was.")
        raise


def reproduce(project: "Project", target: str) -> set[str]:
    from nidsline.orchestration.report import refresh_report
    from nidsline.project.versioning import dvc

    dvc(project, "repro", target)
    return refresh_report(project)


def warn_if_stale(project: "Project", names: Collection[str]) -> None:
    from nidsline.project.versioning import stale_stages

    stages = stale_stages(project) if names else set()
    if stale := sorted(name for name in names if f"evaluate@{name}" in stages):
        say(
            f"Stale: {', '.join(stale)}. The settings, data or code have changed since these scores. "
            "Run `dvc repro` or, after a git checkout, `dvc checkout`."
        )


def print_results(project: "Project", names: Iterable[str], stale: Collection[str] = ()) -> None:
    from nidsline.files import read_json

    params, rows = project.params(), []
    for name in names:
        experiment = params.experiments[name]
        split = params.splits[experiment.split]
        found = read_json(project.metrics(name)) if project.metrics(name).exists() else {}
        data = split.dataset + " (simulated)" * found.get("simulated", False)
        state = "not run" if not found else "stale" * (f"evaluate@{name}" in stale)
        if found and found["detection_rate"] is None:  # Benign alone is no average
            found["macro_f1"] = None
        scores = (percent(found[key]) if found else "" for key in SCORES.values())
        rows.append((name, experiment.settings.model, data, split.protocol, *scores, state))
    print_table(("experiment", "model", "data", "protocol", *SCORES, ""), rows, SCORES)
    print(f"\nReport: {project.report}")
