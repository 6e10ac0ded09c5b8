"""Processes that make fits. Each has one thread, as a network's weights depend on the number of threads."""

import multiprocessing
import os
import shutil
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from nidsline import process
from nidsline.errors import UserError
from nidsline.project.folder import Project

JOBS = "NIDSLINE_JOBS"
BASE_MEMORY, MEMORY_PER_INPUT_BYTE = 800 << 20, 4
THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT")
ONE_THREAD = dict.fromkeys((*THREADS, "POLARS_MAX_THREADS"), "1")


def worker_count(input_bytes: int, gpu: bool) -> int:
    """One a core, as far as the free memory goes. A GPU takes one fit at a time."""
    import joblib
    import psutil

    if given := os.environ.get(JOBS):
        if not given.isdecimal() or not int(given):
            raise UserError(f"{JOBS} is '{given}'. Set it to a number of fits to make at once, or unset it.")
        return int(given)
    if gpu and shutil.which("nvidia-smi"):
        return 1
    memory = BASE_MEMORY + MEMORY_PER_INPUT_BYTE * input_bytes
    return max(min(joblib.cpu_count(), psutil.virtual_memory().available // memory), 1)


class Workers:
    """They start when there is work for them, and end with this process, however that ends."""

    def __init__(self, project: Project, most: int) -> None:
        self._project, self._most = project, most
        self._processes: dict[Any, BaseProcess] = {}  # by its connection

    def __call__(self, folders: Sequence[Path]) -> Iterator[tuple[Path, str]]:
        """Each fit's folder and error, as it ends."""
        while len(self._processes) < min(self._most, len(folders)):
            self._start()
        waiting, busy = list(folders), dict[Any, Path]()
        try:
            while waiting or busy:
                for worker in [each for each in self._processes if each not in busy][: len(waiting)]:
                    busy[worker] = waiting.pop(0)
                    worker.send(busy[worker])
                ready = wait(busy)
                for worker in [each for each in busy if each in ready]:
                    yield busy.pop(worker), worker.recv()
        except EOFError, ConnectionError:
            raise UserError(
                "A trial's process ended early. If memory ran out, lower --jobs. The finished fits are kept."
            ) from None

    def close(self) -> None:
        for worker in self._processes.values():
            worker.kill()
            worker.join()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        (worker := context.Process(target=_serve, args=(self._project, theirs))).start()
        theirs.close()
        self._processes[ours] = worker


def _serve(project: Project, connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ.update(ONE_THREAD)  # before the libraries are imported
    process.tune()
    from nidsline.tuning import fits

    with suppress(EOFError, BrokenPipeError):
        while True:
            connection.send(fits.make(project, connection.recv()))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
