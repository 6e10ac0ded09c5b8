"""Commands that look at files and bring them into the project."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nidsline.cli.tables import print_table
from nidsline.terminal import counted, printable, say

if TYPE_CHECKING:
    from nidsline.project.datasets import Added

app = typer.Typer()
data = typer.Typer(help="List, fetch, add and merge datasets.", no_args_is_help=True)
app.add_typer(data, name="data")

FormatOption = Annotated[str | None, typer.Option("--format", help="The format, if it is not recognised.")]
LabelOption = Annotated[str | None, typer.Option("--label", metavar="COLUMN", help="The label column.")]
BenignOption = Annotated[
    list[str] | None, typer.Option("--benign", metavar="VALUE", help="A harmless label.")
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
    rows, unlabelled = found["rows"], found["rows"]["set_aside"].get("unlabelled", 0)
    summary = {
        "format": found["format"],
        "rows": rows["kept"] + unlabelled,
        "unlabelled": unlabelled,
        "rejected": sum(rows["rejected"].values()),
        **{key: found[key] for key in ("labels", "families", "unknown_labels", "passed_over")},
        "rejected_by_reason": rows["rejected"],
        "set_aside": {reason: count for reason, count in rows["set_aside"].items() if reason != "unlabelled"},
        "missing_features": sorted({name for file in found["files"].values() for name in file["missing"]}),
    }
    if as_json:
        print(json.dumps(summary, indent=2))
        return
    for key, value in summary.items():
        if value or key == "rows":
            text = (
                counted(value)
                if isinstance(value, dict)
                else ", ".join(value)
                if isinstance(value, list)
                else value
            )
            print(printable(f"{key.replace('_', ' '):<20}{text:{',' * isinstance(text, int)}}"))


@data.command("list")
def list_datasets() -> None:
    """Show the project's datasets, and the public ones that it could have."""
    from nidsline.data.catalog import CATALOG
    from nidsline.project.folder import Project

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
    paths: list[Path],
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
        str | None, typer.Option(metavar="COLUMN", help="The clock of a table of your own.")
    ] = None,
    label_all: Annotated[
        str | None, typer.Option(metavar="LABEL", help="For these files' unlabelled rows.")
    ] = None,
    label_table: Annotated[
        Path | None, typer.Option(help="A CSV file of labels by address and time.")
    ] = None,
) -> None:
    """Copy files or folders to data/raw/NAME, and version them."""
    from nidsline.project import datasets
    from nidsline.project.folder import Project

    options = {"format": format, "label": label, "benign": benign, "origin": origin}
    columns = {"ignore": _each(ignore), "keep": _each(keep), "time": time}
    _report(
        name,
        datasets.add(Project.find(), name, paths, test or [], label_all, label_table, **options, **columns),
    )


@data.command()
def fetch(
    name: str,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", envvar="NIDSLINE_MIRROR", help="A folder that has the files.")
    ] = None,
) -> None:
    """Download a public dataset, check it and version it."""
    from nidsline.data.catalog import publication
    from nidsline.data.fetch import fetch
    from nidsline.project import datasets
    from nidsline.project.folder import Project

    wanted, project = publication(name), Project.find()
    _report(name, datasets.add(project, name, fetch(wanted, project.raw(name), mirror)))


@data.command()
def merge(name: str, first: str, second: str) -> None:
    """Make one dataset of two, as CICIDS-17-18 is made of cicids2017 and cicids2018."""
    from nidsline.project.folder import Project

    with Project.find().edit() as document:
        document["merges"][name] = {"first": first, "second": second}
    print(f"Added the merge {name}. Next: nids train EXPERIMENT --dataset {name}")


@data.command()
def remove(name: str) -> None:
    """Take a dataset out of params.yaml. Its files stay in data/raw."""
    from nidsline.project import datasets
    from nidsline.project.folder import Project

    datasets.remove(Project.find(), name)


def _report(name: str, added: "Added") -> None:
    for file in added.passed_over:
        say(f"Passed over {file}, which is not in a traffic format, or repeats another file's rows.")
    for file in added.replaced:
        say(
            f"Replaced the earlier {file}, which stays in DVC's cache. To keep both, rename one and add both."
        )
    for file in added.files:
        print(
            printable(
                f"{file}" + (f": the official {added.official[file]}" if file in added.official else "")
            )
        )
    if added.format.name == "table":
        for role in ("feature", "identifier"):
            print(printable(f"{role.title()}s: {', '.join(added.format.names(role)) or 'none'}"))
    print(f"Added {len(added.files)} file(s) of {added.format.title} to data/raw/{name}.")
    print(f"Next: nids train EXPERIMENT --dataset {name}")


def _each(columns: list[str] | None) -> list[str]:
    return [name.strip() for listed in columns or () for name in listed.split(",")]
