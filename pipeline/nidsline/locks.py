"""Locks between processes. The system frees one when its holder dies, however it dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nidsline.terminal import say


@contextmanager
def file_lock(path: Path, wait_for: str | None) -> Iterator[int | None]:
    """Yield its file descriptor, which a child process can inherit. `wait_for` names any other holder.

    Without that, this does not wait, and yields None if the lock is taken.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    waited = False
    while True:
        with path.open("a") as file:
            if _acquire(file.fileno(), path):
                try:
                    yield file.fileno()
                finally:
                    path.unlink(missing_ok=True)
                return
        if wait_for is None:
            yield None
            return
        if not waited:
            say(f"Waiting for {wait_for} to end.")
        waited = True
        time.sleep(0.1)  # once Polars is loaded, Ctrl-C does not end a blocking `flock`


def _acquire(descriptor: int, path: Path) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return os.path.samestat(os.fstat(descriptor), path.stat())  # its last holder may have deleted it
    except BlockingIOError, FileNotFoundError:
        return False
    except OSError:  # a file system without locks
        return True
