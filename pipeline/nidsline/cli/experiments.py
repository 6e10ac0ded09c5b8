"""Commands that train models, and show and audit their scores."""

import json
from collections.abc import Collection, Iterable
from typing import Annotated, Any

import typer

from nidsline.cli.tables import print_table
from nidsline.errors import UserError
from nidsline.evaluation.summary import LARGE_CLASSES, Summary, differs
from nidsline.files import read_json
from nidsline.project.dvc.status import stale_stages
from nidsline.project.folder import Project, load_yaml
from nidsline.project.transactions import LOCK, transaction
from nidsline.terminal import in_words, marked, percent, printable, say

app = typer.Typer()

NoRun = Annotated[bool, typer.Option("--no-run", help="Only write it to params.yaml.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="A setting of the model, split or resample, such as epochs=2 or max_rows=5000.",
    ),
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
    experiments: list[str],
    folds: Annotated[int | None, typer.Option(min=2, help="Cross-validate over this many folds.")] = None,
    splits: Annotated[
        int | None, typer.Option(min=2, help="Split this many times, and train with new seeds each time.")
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(min=1, help="Train this many times.  [default: 3, or 1 a fold or split]")
    ] = None,
    no_run: NoRun = False,
) -> None:
    """Repeat experiments over seeds, folds or splits, for the mean and spread of their scores."""
    from nidsline.experiments import plans

    project, seeds = Project.find(), seeds or (1 if folds or splits else 3)
    with transaction(project) as change:
        params = project.params()
        for experiment in experiments:
            params.experiment(experiment)
        with change.edit() as document:
            names = [plans.write_repeat(document, each, folds, seeds, splits) for each in experiments]
        if no_run:
            print(f"Wrote {', '.join(names)} to params.yaml. Run it with: dvc repro")
            return
        from nidsline.orchestration.serial import reproduce

        for name in names:
            reproduce(change, f"repeat@{name}")
            _print_repeat(project, name)


def _print_repeat(project: Project, name: str) -> None:
    found = read_json(project.repeat(name))
    runs = found["runs"] | {"mean": found["mean"], "std": found["std"]}
    rows = [(run, *(percent(scores[key]) for key in SCORES.values())) for run, scores in runs.items()]
    print_table(("run", *SCORES), rows, SCORES)
    print(f"\n{'Simulated data. ' if found['simulated'] else ''}Scores: {project.repeat(name)}")


@app.command()
def repro(stages: Annotated[list[str] | None, typer.Argument(help="[default: all]")] = None) -> None:
    """Run the stale stages as `dvc repro` does, but the small ones in one process, and show the results."""
    from nidsline.orchestration.serial import reproduce

    with transaction(project := Project.find()) as change:
        stale = reproduce(change, *stages or ())
    print_results(project, project.params().experiments, stale)


@app.command()
def results() -> None:
    """Rank the experiments by validation macro-F1, show their test scores, and refresh the report."""
    from nidsline.stages.report import refresh_report

    project = Project.find()
    with project.lock(LOCK, wait=False) as lock:  # a command that has it rebuilds the report itself
        stale = refresh_report(project) if lock else stale_stages(project)
    print_results(project, project.params().experiments, stale)


@app.command()
def remove(experiments: list[str]) -> None:
    """Remove experiments, their models and results, and any split or resample that only they used."""
    from nidsline.experiments.removal import remove_experiments
    from nidsline.stages.report import refresh_report

    entries, folder = remove_experiments(project := Project.find(), experiments)
    print(f"Removed from params.yaml: {', '.join(entries)}.")
    if folder:
        print(f"The models and results are in {folder}, which is yours to delete.")
    with project.lock(LOCK):
        refresh_report(project)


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
    from nidsline.experiments.summaries import rankings, summaries

    params = project.params()
    found = summaries(project, params, names, stale)
    groups, rows = rankings(params, found, stale), []
    for group in groups:
        for rank, name in enumerate(group, 1):
            experiment, summary = params.experiments[name], found[name]
            split = params.splits[experiment.split]
            row = {
                "experiment": name,
                "model": experiment.settings.model,
                "data": marked(split.dataset, simulated=summary.metrics.get("simulated")),
                "protocol": split.protocol,
                "rank": str(rank) if summary.metrics and group[1:] else "",
            }
            state = "not run" if not summary.metrics else "stale" if f"evaluate@{name}" in stale else ""
            rows.append(row | _score_cells(summary) | {"mean of": summary.runs, "": state})
    notes = {
        "rank": "Ranks are among those with the same test rows, by macro-F1 on validation rows.",
        "large classes": "`large classes` is the macro-F1 without the classes that have too few test rows.",
        "mean of": "± is the standard deviation.",
    }
    unused = [key for key in notes if not any(row[key] for row in rows)]
    header = [key for key in (rows[0] if rows else ("experiment", *SCORES)) if key not in unused]
    numbers = ("rank", "validation macro-F1", "large classes", *SCORES)
    print_table(header, [[row[key] for key in header] for row in rows], numbers)
    print()
    for key in (key for key in notes if key in header):
        print(notes[key])
    if any(row["rank"] and found[row["experiment"]].validation.macro_f1 is None for row in rows):
        print(
            "Those without a validation score come last, by test macro-F1, which flatters the first of them."
        )
    print(f"Report: {project.report}")


def _score_cells(summary: Summary) -> dict[str, str]:
    def cell(of: Summary, key: str) -> str:
        value = of.macro_f1 if key == "macro_f1" else of.scores.get(key)
        deviation = None if value is None else of.deviations.get(key)
        return percent(value) + ("" if deviation is None else f" ± {100 * deviation:.2f}")

    cells = {"validation macro-F1": cell(summary.validation, "macro_f1")}
    for title, key in SCORES.items():
        cells[title] = cell(summary, key)
        if key == "macro_f1":
            cells["large classes"] = cell(summary, LARGE_CLASSES) if differs(summary.scores) else ""
    return cells if summary.metrics else dict.fromkeys(cells, "")
