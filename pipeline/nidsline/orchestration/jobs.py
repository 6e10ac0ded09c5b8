"""A stage's command, ready to run on any machine that shares the project folder."""

import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from weakref import WeakSet

from nidsline.detectors.settings import ClassicalSettings
from nidsline.orchestration.processes import STDERR, failure, tethered
from nidsline.project.dvc import environment
from nidsline.project.dvc.graph import StageCommand
from nidsline.project.folder import Project
from nidsline.project.settings import Params
from nidsline.terminal import say

# Stages keep the thread counts that `dvc repro` gives them, since sums depend on those. Idle threads must
# then sleep rather than spin, or stages that run side by side would starve each other.
POLITE_THREADS = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4"}
BASE_MEMORY = 600 << 20
MEMORY_PER_INPUT_BYTE = {"clean": 0, "merge": 0, "validate": 0, "validate-merge": 0, "split": 1, "encode": 1}

_processes: WeakSet[subprocess.Popen[str]] = WeakSet()
halted = threading.Event()


@dataclass(frozen=True)
class Job:
    name: str
    root: Path
    folder: Path
    commands: tuple[str, ...]
    metrics: tuple[Path, ...] = ()
    memory: int = 0  # estimated, in bytes
    gpu: bool = False  # whether it trains on a GPU if there is one

    @classmethod
    def of(cls, root: Path, params: Params, stage: StageCommand) -> Job:
        kind, _, name = stage.name.partition("@")
        memory = BASE_MEMORY + stage.input_bytes * MEMORY_PER_INPUT_BYTE.get(kind, 4)
        gpu = _trains_on_gpu(params, kind, name)
        return cls(stage.name, root, stage.folder, stage.commands, stage.metrics, memory, gpu)

    def run(self, log: Callable[[str], None] | None = None) -> None:
        """With no `log`, the job has this process's standard error, and the machine, to itself."""
        project = Project(self.root)
        # The child inherits the lock, so that a second attempt cannot start while a first is still dying.
        with project.lock(self.name) as lock, _own_gpu(project, self.gpu and bool(log)) as gpu:
            stage = {"DVC_ROOT": str(self.root), "DVC_STAGE": self.name, "PYTHONUNBUFFERED": "1"}
            variables = (POLITE_THREADS if log else {}) | environment() | stage | gpu
            output = {"stdout": subprocess.PIPE if log else STDERR, "stderr": subprocess.STDOUT}
            last = "it gave no message" if log else ""
            for command in self.commands:
                shell = [shutil.which("bash") or "sh", "-c", command]
                with tethered(
                    shell, cwd=self.folder, env=variables, pass_fds=[lock], errors="replace", **output
                ) as process:
                    _processes.add(process)
                    if halted.is_set():
                        halt()
                    for line in filter(None, map(str.rstrip, process.stdout or ())):
                        (log or say)(line)
                        last = line.removeprefix("nids: ")
                    if status := process.wait():
                        raise failure(self.name, status, last)


def _trains_on_gpu(params: Params, kind: str, name: str) -> bool:
    if kind == "resample" and (resample := params.resamples.get(name)):
        return resample.uses_device
    if kind == "repeat" and (repeat := params.repeats.get(name)):
        stages = ("train", repeat.experiment), ("resample", repeat.train_on)
        return any(_trains_on_gpu(params, *stage) for stage in stages)
    if kind in ("train", "tune") and (experiment := params.experiments.get(name)):
        return experiment.settings.device != "cpu" and not isinstance(experiment.settings, ClassicalSettings)
    return False


def halt() -> None:
    """End the jobs in this process's threads, also those that are only about to start."""
    halted.set()
    for process in list(_processes):
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(os.getpgid(process.pid), signal.SIGTERM)


def gpus() -> list[str]:
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in visible.split(",") if name not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    listed = subprocess.run(["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True)
    return [] if listed.returncode else listed.stdout.decode().split()


@contextmanager
def _own_gpu(project: Project, wanted: bool) -> Iterator[dict[str, str]]:
    """Wait for a GPU of this machine that no other job has. Yields the variable that selects it."""
    for name in cycle(gpus() if wanted else ()):
        with project.lock(f"gpu-{socket.gethostname()}-{name}", wait=False) as lock:
            if lock:
                yield {"CUDA_VISIBLE_DEVICES": name}
                return
        time.sleep(0.1)
    yield {}
