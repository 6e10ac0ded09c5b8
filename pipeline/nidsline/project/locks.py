"""Keeping two runs from the same work. The system frees a lock when its holder dies, however it dies."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager

from nidsline.project.folder import Project
from nidsline.terminal import say


@contextmanager
def attempt(project: Project, name: str) -> Iterator[int | None]:
    """The lock's file descriptor, or None if another run holds it."""
    with _opened(project, name) as descriptor:
        yield descriptor if _taken(descriptor) else None


@contextmanager
def held(project: Project, name: str) -> Iterator[int]:
    """Wait for the lock. A child process that inherits the descriptor holds it too."""
    with _opened(project, name) as descriptor:
        if not _taken(descriptor):
            say(f"Waiting for {name} to end.")
        while not _taken(descriptor):  # once Polars is loaded, Ctrl-C does not end a blocking `flock`
            time.sleep(0.1)
        yield descriptor


@contextmanager
def _opened(project: Project, name: str) -> Iterator[int]:
    folder = project.scratch / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / name.replace("/", "_")).open("a") as file:
        yield file.fileno()


def _taken(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
