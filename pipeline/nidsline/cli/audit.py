"""The command that says how far a score can be believed."""

import json
from typing import Annotated

import typer

from nidsline.cli.experiments import warn_if_stale
from nidsline.cli.tables import print_table
from nidsline.project.folder import Project
from nidsline.terminal import in_words, marked, percent, printable

app = typer.Typer()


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
    warn_if_stale(project, [experiment])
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
        rows = [
            (
                in_words(name),
                *(f"{percent(scores[key])} ({100 * (scores[key] - honest[key]):+.2f})" for key in keys),
            )
            for name, scores in found["shortcuts"].items()
        ]
        print()
        print_table(("shortcut", "accuracy", "macro-F1"), rows)
