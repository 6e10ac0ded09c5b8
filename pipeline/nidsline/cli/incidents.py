"""Commands that list incidents, and take verdicts on them."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO, Literal

import typer

from nidsline import process
from nidsline.cli.data import DateOrderOption, TimezoneOption
from nidsline.cli.scoring import LocalOption, TrustCode, check_output
from nidsline.errors import UserError
from nidsline.project.folder import Project
from nidsline.terminal import printable, say

if TYPE_CHECKING:
    from nidsline.incidents.outputs import Record

app = typer.Typer()


@app.command()
def incidents(
    files: Annotated[
        list[Path], typer.Argument(help="Logs, captures or folders of them; - is standard input.")
    ],
    model: Annotated[
        str | None,
        typer.Option(help="Adds its baseline and its alerts: an experiment, a model's id or a folder."),
    ] = None,
    to: Annotated[
        Literal["jsonl", "csv", "ecs"] | None, typer.Option(help="[default: a table for people]")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A .jsonl or .csv file.")] = None,
    local: LocalOption = None,
    timezone: TimezoneOption = None,
    date_order: DateOrderOption = None,
    trust_code: TrustCode = False,
) -> None:
    """List scans, beacons, floods, password guessing and uploads, the worst first. Needs no project."""
    from nidsline.files import atomic_write
    from nidsline.incidents import outputs
    from nidsline.incidents.inside import parse_networks
    from nidsline.incidents.search import Search
    from nidsline.project.git import keep_out_of_git
    from nidsline.reading.hints import Hints
    from nidsline.reading.sources import find
    from nidsline.registry.names import follow, project_with

    process.let_ctrl_c_end_waits()
    sources, networks = [source for path in files for source in find(path)], parse_networks(local or ())
    output = None if str(output) == "-" else output
    kind = to or outputs.SUFFIXES.get(output.suffix.lower() if output else "", "table")
    held = outputs.kind_held(output) if output and output.is_file() else ""
    check_output(output, sources, "incidents", held is not None)
    project, hints = project_with(model), Hints(timezone=timezone, date_order=date_order)
    search = Search(sources, follow(model, trust_code) if model else None, project, networks, hints)
    runs = (list(map(search.record, run)) for run in (search.live() if search.is_live else [search.ranked()]))
    if output is None:
        _write(runs, sys.stdout.buffer, kind)
    elif search.is_live or (output.exists() and not output.is_file()):  # a shipper may be following it
        if held not in ("", kind):
            raise UserError(
                f"{output} holds incidents as {held}, and these would be {kind}. Give --output a new name."
            )
        with output.open("ab") as file:
            _write(runs, file, kind, header=not held)
    else:
        with atomic_write(output.resolve()) as partial, partial.open("wb") as file:
            _write(runs, file, kind)
    if output and (here := Project.nearest()):
        keep_out_of_git(here, [output])
    for line in (*search.warnings(), search.summary()):
        say(line)


def _write(runs: Iterable[list[Record]], file: BinaryIO, kind: str, header: bool = True) -> None:
    from nidsline.incidents.outputs import HEADERS, WRITERS

    heading = HEADERS.get(kind, "") if header else ""
    for records in filter(None, runs):
        file.write((heading + WRITERS[kind](records)).encode())
        file.flush()
        heading = ""
    file.write(heading.encode() if kind == "csv" else b"")


@app.command()
def feedback(
    model: Annotated[
        str, typer.Argument(help="An experiment or its model; - is for lists made without one.")
    ],
    incident: Annotated[str, typer.Argument(help="An id from `nids incidents`.")],
    benign: Annotated[bool, typer.Option("--benign", help="It is harmless: stop listing it.")] = False,
    label: Annotated[str | None, typer.Option(help="It is an attack of this name.")] = None,
) -> None:
    """Give a verdict on an incident, as rules that label its rows. Delete the rules to withdraw it."""
    from nidsline.formats import BENIGN
    from nidsline.incidents.store import give_verdict
    from nidsline.registry.names import experiment_of, project_with

    if benign == (label is not None):
        raise UserError("Give either --benign or --label NAME.")
    project = project_with(None if model == "-" else model) or Project.find()
    experiment = None if model == "-" else experiment_of(model)
    added = give_verdict(project, experiment, incident, BENIGN if label is None else label)
    path, verdict = project.feedback(experiment).relative_to(project.root), added[0]["label"]
    effects = ["is no longer listed"] if verdict == BENIGN else []
    effects += [f"labels its rows {verdict} at the next `nids retrain {experiment}`"] if experiment else []
    print(printable(f"Wrote {len(added)} rule{'s' if added[1:] else ''} to {path}, for you to commit."))
    if effects:
        print(printable(f"The incident {', and '.join(effects)}."))
