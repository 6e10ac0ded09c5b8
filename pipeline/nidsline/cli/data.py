"""Commands that look at files and bring them into the project."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from nidsline.cli.tables import print_table
from nidsline.errors import UserError
from nidsline.project.folder import Project
from nidsline.project.transactions import transaction
from nidsline.terminal import counted, in_words, printable, say

if TYPE_CHECKING:
    from nidsline.datasets.additions import Added

app = typer.Typer()
data = typer.Typer(help="List, fetch, add and merge datasets.", no_args_is_help=True)
app.add_typer(data, name="data")

FormatOption = Annotated[str | None, typer.Option("--format", help="The format, if it is not recognised.")]
LabelOption = Annotated[str | None, typer.Option("--label", metavar="COLUMN", help="The label column.")]
BenignOption = Annotated[
    list[str] | None, typer.Option("--benign", metavar="VALUE", help="A harmless label.")
]
TimezoneOption = Annotated[
    str | None, typer.Option(metavar="ZONE", help="Of times that have none, such as Europe/Lisbon or +01:00.")
]
DateOrderOption = Annotated[
    Literal["day-first", "month-first"] | None, typer.Option(help="Of dates such as 03/04/2024.")
]


@app.command()
def inspect(
    files: list[Path],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    format: FormatOption = None,
    label: LabelOption = None,
    benign: BenignOption = None,
) -> None:
    """Say what is in these files. Needs no project."""
    from nidsline.data.clean import survey
    from nidsline.reading.hints import Hints
    from nidsline.reading.sources import find

    found = survey(
        [source for path in files for source in find(path)], Hints(format, label, tuple(benign or ()))
    )
    rows, packets = found.rows, Counter[str]()
    for counts in filter(None, (file.packets for file in found.files.values())):
        packets.update({"in": counts.packets, "metered": counts.metered, **counts.excluded})
        for warning in counts.warnings():
            say(warning)
    summary = {
        "format": found.format,
        "rows": rows.kept + rows.excluded["unlabelled"],
        "unlabelled": rows.excluded["unlabelled"],
        "rejected": rows.rejected.total(),
        **{key: getattr(found, key) for key in ("labels", "families", "unknown_labels", "passed_over")},
        "rejected_by_reason": +rows.rejected,
        "set_aside": {reason: count for reason, count in (+rows.excluded).items() if reason != "unlabelled"},
        "unreadable_times": sum(file.unreadable_times for file in found.files.values()),
        "packets": packets,
        "missing_features": sorted({name for file in found.files.values() for name in file.missing}),
    }
    if as_json:
        print(json.dumps(summary, indent=2))
        return
    shown: dict[type, Any] = {dict: counted, Counter: counted, list: ", ".join, int: "{:,}".format, str: str}
    for key, value in summary.items():
        if value or key == "rows":
            print(printable(f"{in_words(key.replace('_', ' ')):<20}{shown[type(value)](value)}"))


@data.command("list")
def list_datasets() -> None:
    """Show the project's datasets, and the public ones that it could have."""
    from nidsline.data.catalog import CATALOG

    project, states = Project.nearest(), {}
    if project:
        params = project.params()
        for name, dataset in params.datasets.items():
            simulated = dataset.simulated or project.root / dataset.source == project.simulated(name)
            states[name] = "simulated" if simulated else dataset.source
        states |= {name: f"{merge.first} + {merge.second}" for name, merge in params.merges.items()}
    rows = [
        (name, states.pop(name, "no"), entry.title, f"nids data fetch {name}" if entry.url else "on request")
        for name, entry in CATALOG.items()
    ]
    print_table(
        ("name", "in this project", "dataset", "source"), rows + [(n, s, "", "") for n, s in states.items()]
    )


@data.command()
def add(
    name: str,
    paths: Annotated[list[Path] | None, typer.Argument(help="[default: the files that it has]")] = None,
    test: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Test files, for `official`.")
    ] = None,
    format: FormatOption = None,
    label: LabelOption = None,
    benign: BenignOption = None,
    origin: Annotated[str | None, typer.Option(help="The public dataset that the files come from.")] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Not a feature.")] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A feature, whatever it looks like.")
    ] = None,
    time: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The time column of a table of your own.")
    ] = None,
    label_all: Annotated[
        str | None, typer.Option(metavar="LABEL", help="For these files' unlabelled rows.")
    ] = None,
    label_table: Annotated[
        Path | None, typer.Option(help="Rules that label these files, by address, port and time.")
    ] = None,
    stored_as: Annotated[
        str | None, typer.Option("--as", metavar="NAME", help="One file's name in the dataset.")
    ] = None,
    timezone: TimezoneOption = None,
    date_order: DateOrderOption = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard the dataset's files of these names, and their labels.")
    ] = False,
) -> None:
    """Copy files or folders to data/raw/NAME, beside those that are there, and version them."""
    from nidsline.datasets import additions
    from nidsline.reading.hints import Hints

    tables = [label_table] if label_table else []
    hints = Hints(
        format, label, benign or (), _each(ignore), _each(keep), time, label_all, tables, timezone, date_order
    )
    with transaction(Project.find()) as change:
        added = additions.add(change, name, paths or (), hints, test or (), origin, replace, stored_as)
    _report(name, added)


@data.command()
def fetch(
    name: str,
    mirror: Annotated[
        str | None,
        typer.Option(
            metavar="URL", envvar="NIDSLINE_MIRROR", help="An address or folder that has the files."
        ),
    ] = None,
) -> None:
    """Download a public dataset, check it and version it."""
    from nidsline.data.catalog import publication
    from nidsline.data.fetch import fetch
    from nidsline.datasets import additions

    wanted, project = publication(name), Project.find()
    with project.lock(f"a download of {name}"):
        files = fetch(wanted, project.raw(name), mirror)
        with transaction(project) as change:
            added = additions.add_downloads(change, name, files)
    _report(name, added)


@data.command()
def merge(name: str, first: str, second: str) -> None:
    """Make one dataset of two, as CICIDS-17-18 is made of cicids2017 and cicids2018."""

    with transaction(Project.find()) as change, change.edit() as document:
        old = document["merges"].setdefault(name, {"first": first, "second": second})
        if (old["first"], old["second"]) != (first, second):
            raise UserError(f"'{name}' is already {old['first']} + {old['second']}. Choose another name.")
    print(f"Added the merge {name}. Next: nids train EXPERIMENT --dataset {name}")


@data.command()
def remove(name: str) -> None:
    """Take a dataset out of params.yaml. Its files stay in data/raw until its name is used again."""
    from nidsline.datasets import sources

    sources.remove(Project.find(), name)


def _report(name: str, added: Added) -> None:
    from nidsline.data.catalog import is_copy

    for file in added.passed_over:
        reason = "repeats another file's rows" if is_copy(file, added.files) else "is not in a traffic format"
        say(f"Passed over {file}, which {reason}.")
    for file in added.files:
        notes = [f"the official {added.official[file]}"] if file in added.official else []
        notes += ["in the dataset already"] if file in added.known else []
        print(printable(f"{file}: {'; '.join(notes)}" if notes else file))
    if added.unlabelled:
        say(f"{', '.join(added.unlabelled[:30])}: no labels to train on. Give --label-all or --label-table.")
    if added.format.name == "table":
        for role in ("feature", "identifier"):
            print(printable(f"{role.title()}s: {', '.join(added.format.names(role)) or 'none'}"))
    for line in (*added.matches, f"Labels: {counted(added.summary.labels) or 'none'}. {added.summary.rows}."):
        print(printable(line))
    for warning in added.summary.remarks():
        say(warning)
    print(f"Added {len(added.files) - len(added.known)} file(s) of {added.format.title} to data/raw/{name}.")
    if added.summary.labels.keys() == {"Benign"} and any(f.has_flows for f in added.summary.files.values()):
        print(f"A model takes all that these files hold for usual. To check: nids incidents data/raw/{name}")
    if added.summary.rows.kept:
        print(f"Next: nids train EXPERIMENT --dataset {name}")


def _each(columns: list[str] | None) -> list[str]:
    return [name.strip() for listed in columns or () for name in listed.split(",")]
