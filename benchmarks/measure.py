"""Timing whole commands, with their peak memory."""

import os
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from nidsline.project.folder import Project
from nidsline.project.versioning import environment


class Cost(NamedTuple):
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:7.2f} s {self.gigabytes:5.2f} GB"


def measure(*command: object, cwd: Path | None = None, best_of: int = 1) -> Cost:
    costs = []
    for _ in range(best_of):
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env=environment(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        errors = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{command} failed:\n{errors}")
        costs.append(Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9))
    return min(costs)


def new_project(root: Path, **sections: dict) -> Project:
    measure("nids", "init", root, "--empty")
    project = Project(root)
    with project.edit() as document:
        for section, entries in sections.items():
            document[section].update(entries)
    return project
