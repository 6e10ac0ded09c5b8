"""Commands that put a model to work."""

import socket
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from nidsline import process
from nidsline.cli.data import DateOrderOption, TimezoneOption
from nidsline.errors import UserError
from nidsline.project.folder import Project
from nidsline.terminal import say

if TYPE_CHECKING:
    from nidsline.reading.sources import Source

app = typer.Typer()

ModelArgument = Annotated[str, typer.Argument(help="An experiment's name, a model's id, or a model folder.")]
TrustCode = Annotated[
    bool, typer.Option("--trust-code", help="Let a model of somebody else's run the code in its folder.")
]
LocalOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NETWORK", help="The inside.  [default: the sensor's word, or the private ranges]"),
]


def check_output(output: Path | None, sources: list[Source], content: str, is_ours: bool) -> None:
    """Only a file of the `content` that nidsline writes is overwritten."""
    if output and output.is_file() and any(s.path and output.samefile(s.path) for s in sources):
        raise UserError(f"{output} is one of the files to score. Choose another --output.")
    if not is_ours:
        raise UserError(
            f"{output} is not a file of {content}, so it is not overwritten. Give --output a new name."
        )
    if output and any((folder / "seal.sha256").exists() for folder in output.resolve().parents):
        raise UserError(f"{output} is in a model's folder, which must not change. Choose another --output.")


@app.command()
def score(
    model: ModelArgument,
    files: Annotated[list[Path], typer.Argument(help="Files or folders of traffic; - is standard input.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv, .jsonl or .parquet file.")
    ] = None,
    to: Annotated[
        Literal["csv", "jsonl", "parquet"] | None, typer.Option(help="Overrides the suffix.")
    ] = None,
    alerts_only: Annotated[bool, typer.Option("--alerts-only", help="Leave out the other records.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Name the features behind each alert.")] = False,
    timezone: TimezoneOption = None,
    date_order: DateOrderOption = None,
    trust_code: TrustCode = False,
) -> None:
    """Score traffic: one row for each record, in order."""
    from nidsline.files import atomic_write
    from nidsline.model import outputs
    from nidsline.model.scoring import Scorer
    from nidsline.project.git import keep_out_of_git
    from nidsline.reading.hints import Hints
    from nidsline.reading.sources import find
    from nidsline.registry.names import follow

    process.let_ctrl_c_end_waits()
    sources = [source for path in files for source in find(path)]
    check_output(
        output, sources, "scores", not (output and output.is_file()) or outputs.holds_only_scores(output)
    )
    deployed = follow(model, trust_code)
    scorer = Scorer(deployed(), sources, explain, deployed, Hints(timezone=timezone, date_order=date_order))
    frames = outputs.alerts(scorer, any(source.is_pipe for source in sources)) if alerts_only else scorer
    kind = to or outputs.SUFFIXES.get(output.suffix.lower() if output else "", "csv")
    if output is None or str(output) == "-":
        outputs.write(frames, sys.stdout.buffer, kind)
    elif output.exists() and not output.is_file():  # a pipe or a device
        with output.open("wb") as file:
            outputs.write(frames, file, kind)
    else:
        with atomic_write(output.resolve()) as partial, partial.open("wb") as file:
            outputs.write(frames, file, kind)
        if project := Project.nearest():
            keep_out_of_git(project, [output])
    for line in (*scorer.warnings(), scorer.summary()):
        say(line)


@app.command()
def serve(
    model: Annotated[
        str | None,
        typer.Argument(help="Adds its baseline and its alerts: an experiment, a model's id or a folder."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, typer.Option(help="Beyond loopback, a token is needed.")] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(envvar="NIDSLINE_TOKEN", help="What clients must present.")
    ] = None,
    upload_limit: Annotated[int, typer.Option(min=1, metavar="MB", help="The largest upload.")] = 200,
    local: LocalOption = None,
    timezone: TimezoneOption = None,
    date_order: DateOrderOption = None,
    trust_code: TrustCode = False,
) -> None:
    """Serve a page to drop traffic on and triage its incidents, and an API. Needs no project."""
    loopback = ("127.0.0.1", "localhost", "::1")
    if host not in loopback and not token:
        raise UserError(f"Listening on {host} lets others in, so it needs a token. Set NIDSLINE_TOKEN.")

    import uvicorn

    from nidsline.incidents.inside import parse_networks
    from nidsline.reading.hints import Hints
    from nidsline.registry.names import follow, project_with
    from nidsline.server.app import create_app
    from nidsline.server.findings import Site

    hints = Hints(timezone=timezone, date_order=date_order)
    site = Site(model, project_with(model), parse_networks(local or ()), hints)
    deployed = follow(model, trust_code) if model else None
    application = create_app(deployed, upload_limit, token, loopback, site)
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    with socket.create_server((host, port), family=family) as listener:
        print(f"Serving {model or 'incidents'} at http://{shown}:{listener.getsockname()[1]}/", flush=True)
        uvicorn.Server(uvicorn.Config(application, log_level="warning")).run([listener])
