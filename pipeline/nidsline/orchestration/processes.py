"""Child processes that end when their parent does, even if it is killed outright."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from nidsline.errors import UserError

# It leads the child's process group, and ends the group once the parent's end of its input closes.
GUARD = ["sh", "-c", "read _; kill 0"]
PATIENCE = 15
STDERR = 2


@contextmanager
def tethered(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[Any]]:
    """Start a process. It is ended, with its own children, when the block is left."""
    with (
        subprocess.Popen(GUARD, stdin=subprocess.PIPE, process_group=0) as guard,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=guard.pid, **options) as child,
    ):
        try:
            yield child
        finally:
            guard.communicate()
            try:
                child.wait(PATIENCE)
            except subprocess.TimeoutExpired:
                child.kill()


def failure(name: str, status: int, message: str = "") -> UserError:
    """For a process that ended with this status. Without its `message`, it has said why itself."""
    if status < 0:
        return UserError(f"{name} was ended by signal {-status}.")
    return UserError(message or f"{name} failed, for the reason above.")
