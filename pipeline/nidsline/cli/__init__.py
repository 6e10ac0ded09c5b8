"""The `nids` command. Each command imports what it needs when it runs, so that the others start fast."""

import sys

import typer

from nidsline import process
from nidsline.cli import audit, data, experiments, flows, history, papers, project, scoring
from nidsline.errors import UserError
from nidsline.terminal import say

app = typer.Typer(
    help="From network traffic records to an honestly scored intrusion detector.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (project, data, experiments, papers, scoring, audit, history, flows):
    app.add_typer(commands.app)


def main() -> None:
    process.tune()
    try:
        app()
    except UserError as error:
        say(f"nids: {error}")
        sys.exit(1)
    except OSError as error:
        say(f"nids: {': '.join(map(str, filter(None, (error.filename, error.strerror or error))))}.")
        sys.exit(1)
