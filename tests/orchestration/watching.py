"""Commands that run in the background, and waiting for what they do."""

import time
from contextlib import contextmanager, suppress

import psutil

from nidsline.orchestration.processes import tethered
from nidsline.project.dvc import environment

DEADLINE = 600  # only a hang reaches it


def until(condition, process=None):
    """The condition's first true value. It fails if `process` ends first."""
    end = time.monotonic() + DEADLINE
    while not (value := condition()):
        assert time.monotonic() < end
        assert process is None or process.poll() is None, process.log.read_text()
        time.sleep(0.05)
    return value


@contextmanager
def started(log, *command, cwd=None):
    with (
        log.open("w") as file,
        tethered(list(map(str, command)), cwd=cwd, env=environment(), stdout=file, stderr=file) as process,
    ):
        process.log = log
        yield process


def descendants(process, words=""):
    found = []
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [child] if words in " ".join(child.cmdline()) else []
    return found


def gone(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True
