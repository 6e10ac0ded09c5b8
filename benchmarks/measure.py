"""Timing whole commands, with their peak memory."""

import gzip
import os
import subprocess
import time
from collections.abc import Callable, Iterable
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from nidsline.project.dvc import environment
from nidsline.project.folder import Project

HERE = Path(__file__).resolve().parent
PEER_PYTHON = HERE.parent / ".peers/bin/python"
TURNS = 3


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    output: str = ""

    def __str__(self) -> str:
        memory = f", {self.gigabytes:.2f} GB" if self.gigabytes else ""
        return f"{self.seconds:,.{2 if self.seconds < 3 else 1}f} s{memory}"


class Row(NamedTuple):
    """A line of the table. `goal` is a speed or, without a peer, the most seconds."""

    work: str
    input: str
    ours: Cost
    theirs: Cost | None = None
    goal: float | None = None
    remark: str = ""
    holds: bool = True  # whatever else the row must meet

    @property
    def met(self) -> bool:
        if self.goal is None:
            return self.holds
        quick = (
            self.theirs.seconds >= self.goal * self.ours.seconds
            if self.theirs
            else self.ours.seconds <= self.goal
        )
        return quick and self.holds

    def __str__(self) -> str:
        speed = f"{self.theirs.seconds / self.ours.seconds:.2f}×" if self.theirs else ""
        goal = f"{self.goal:g}{'×' if self.theirs else ' s'}" if self.goal else ""
        cells = (
            self.work,
            self.input,
            self.ours,
            self.theirs or "",
            speed,
            goal if self.met else f"{goal} **missed**",
        )
        return f"| {' | '.join(map(str, (*cells, self.remark)))} |"


def measure(*command: object, cwd: Path | None = None) -> Cost:
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=cwd, env=environment(), stdout=output, stderr=errors
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0), errors.seek(0)
        if process.returncode:
            raise SystemExit(f"{command} failed:\n{errors.read()}")
        return Cost(seconds, usage.ru_maxrss * 1024 / 1e9, output.read())


def timed(work: Callable[[], object]) -> Cost:
    """Within this process."""
    start = time.perf_counter()
    work()
    return Cost(time.perf_counter() - start, 0)


def in_turns(*runs: Callable[[], Cost]) -> list[Cost]:
    """The best of each. They alternate, so that a slow spell of the machine falls on all."""
    return [min(costs) for costs in zip(*([run() for run in runs] for _ in range(TURNS)), strict=True)]


def total(costs: Iterable[Cost]) -> Cost:
    seconds, gigabytes, _ = zip(*costs, strict=True)
    return Cost(sum(seconds), max(gigabytes))


def stages(root: Path, *names: str) -> Cost:
    """What `dvc repro` runs, without its hashing and caching."""
    return total([measure("nids", "stage", *name.split(), cwd=root) for name in names])


def peer(script: str, *arguments: object, cwd: Path) -> Cost:
    return measure(PEER_PYTHON, HERE / "peers" / script, *arguments, cwd=cwd)


def real_data() -> Path:
    return Path(os.environ["NIDSLINE_DATA"]).resolve()


def write_repeated(source: Path, rows: int, path: Path, header: bool) -> None:
    """A file of this many rows, from those of a gzipped one."""
    lines = gzip.decompress(source.read_bytes()).splitlines(keepends=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(lines[:header])
        file.writelines(islice(cycle(lines[header:]), rows))


def new_project(root: Path, **sections: dict) -> Project:
    measure("nids", "init", root, "--empty")
    project = Project(root)
    with project.edit() as document:
        for section, entries in sections.items():
            document[section].update(entries)
    return project
