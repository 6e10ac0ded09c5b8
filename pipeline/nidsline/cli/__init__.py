"""The `nids` command. Each command imports what it needs when it runs, so that the others start fast."""

import os
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

from nidsline import files, process
from nidsline.errors import UserError, lack_of_room
from nidsline.terminal import say

if TYPE_CHECKING:
    import typer

INTERRUPTED = 128 + signal.SIGINT
STAGES = ("stage", "stage-worker")
# These start no other process. XGBoost's callbacks and some imports would swallow their KeyboardInterrupt.
STOP_AT_ONCE = (*STAGES, "score", "inspect", "extract", "incidents")


def application() -> typer.Typer:
    import typer

    from nidsline.cli import (
        data,
        experiments,
        extract,
        flows,
        history,
        incidents,
        papers,
        project,
        scoring,
        tuning,
    )

    app = typer.Typer(
        help="From network traffic records to an honestly scored intrusion detector.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for commands in (project, incidents, data, extract, experiments, tuning, papers, scoring, history, flows):
        app.add_typer(commands.app)
    return app


def main() -> None:
    heeded = signal.getsignal(signal.SIGINT) is not signal.SIG_IGN
    if heeded and sys.argv[1:] and sys.argv[1] in STOP_AT_ONCE:
        signal.signal(signal.SIGINT, _stop)
    try:
        process.tune()
        _prepare_project()
        application()()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        if (complaint := _complaint(error)) is None:
            raise
        say(f"nids: {complaint}")
        sys.exit(1)


def _prepare_project() -> None:
    from nidsline.project.folder import Project
    from nidsline.project.transactions import recover

    if (project := Project.nearest()) and os.access(project.root, os.W_OK):
        is_stage = any(word in STAGES for word in sys.argv[1:2])
        recover(project, undo=not is_stage)  # a stage's DVC has read params.yaml already
        project.restore()


def _stop(*_: object) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    files.abandon()
    with suppress(OSError):
        os.write(2, b"nids: Interrupted.\n")  # `print` may be what was interrupted
    os._exit(INTERRUPTED)


def _complaint(error: Exception) -> str | None:
    """One line for an error that is no bug."""
    if number := lack_of_room(error):
        path = getattr(error, "filename", None) or "the output"
        return f"Cannot write {path}: {os.strerror(number)}. Make room, and run the command again."
    if isinstance(error, OSError):
        return f"{': '.join(map(str, filter(None, (error.filename, error.strerror or error))))}."
    return str(error) if isinstance(error, UserError) else None
