"""One process for a chain of stages, as importing their libraries takes longer than a small stage does."""

import re
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from nidsline.orchestration.processes import PATIENCE, STDERR, failure, tethered
from nidsline.project.dvc import environment
from nidsline.project.dvc.graph import StageCommand
from nidsline.project.folder import Project

# As dvc.yaml is shipped. A resample is not among them, or its libraries would enter the next stage's lineage.
OWN_COMMAND = re.compile(r'env PATH="\$PATH:\$DVC_ROOT/\.venv/bin" nids stage (?!resample)(\w+) ?([\w.-]*)')
LARGE_INPUT = 100 << 20  # such a stage gets a process of its own, whose end frees all its memory


class StageWorker(ExitStack):
    """It starts with the first stage, and ends with the `with` block."""

    def __init__(self, root: Path) -> None:
        super().__init__()
        self._root = root
        self._process: subprocess.Popen[bytes] | None = None

    def takes(self, stage: StageCommand) -> bool:
        return stage.folder == self._root and stage.input_bytes < LARGE_INPUT and bool(_arguments(stage))

    def run(self, stage: StageCommand) -> None:
        process = self._process = self._process or self._start()
        try:
            self._connection.send((stage.name, *_arguments(stage)))
            self._connection.recv()
        except EOFError, ConnectionError:
            raise failure(stage.name, process.wait()) from None

    def _start(self) -> subprocess.Popen[bytes]:
        self._connection, theirs = Pipe()
        with theirs:
            # -P keeps the project's files from taking the place of libraries, as the `nids` script does.
            command = [sys.executable, "-P", "-m", "nidsline", "stage-worker", str(theirs.fileno())]
            variables = environment() | {"PYTHONUNBUFFERED": "1"}
            options = {"cwd": self._root, "env": variables, "stdout": STDERR, "pass_fds": [theirs.fileno()]}
            process = self.enter_context(tethered(command, **options))
        self.push(lambda error, *_: _let_end(process, error))
        self.enter_context(self._connection)
        return process


def _let_end(process: subprocess.Popen[bytes], error: type[BaseException] | None) -> None:
    """An idle worker ends when its connection closes. Were it killed, its libraries could not clean up."""
    if error is None:
        with suppress(subprocess.TimeoutExpired):
            process.wait(PATIENCE)


def serve(descriptor: int, run: Callable[[str, str], None]) -> None:
    """The worker's side. A stage that fails ends it."""
    project, connection = Project.find(), Connection(descriptor)
    while True:
        try:
            stage, kind, name = connection.recv()
        except EOFError:
            return
        with project.lock(stage):
            run(kind, name)
        with suppress(ConnectionError):
            connection.send(None)


def _arguments(stage: StageCommand) -> tuple[str, ...]:
    found = OWN_COMMAND.fullmatch("\n".join(stage.commands).strip())
    return found.groups() if found else ()
