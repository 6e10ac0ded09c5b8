"""A tuning's fits as tasks of a Dask cluster. The stage then finds them made, and writes its result."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from prefect.task_runners import TaskRunner

from nidsline.errors import UserError
from nidsline.orchestration import runners, tasks
from nidsline.orchestration.jobs import Job
from nidsline.project.folder import Project
from nidsline.tuning.workers import ONE_THREAD


def fit_trials(project: Project, stage: Job, runner: TaskRunner[Any], capacity: runners.Capacity) -> None:
    """The stage tries again whatever fails here, and reports it."""
    from nidsline.tuning.tuner import Tuner

    name = stage.name.partition("@")[2]
    variables = " ".join(f"{key}={value}" for key, value in ONE_THREAD.items())

    def submit(folder: Path) -> Any:
        place = shlex.quote(str(folder.relative_to(project.root)))
        command = f"{variables} {stage.commands[0].removesuffix(f'tune {name}')}trial {place}"
        job = replace(stage, name=f"trial@{name}-{folder.name}", commands=(command,))
        return runner.submit(tasks.stage, {"job": job})

    def make_fits(folders: Sequence[Path]) -> Iterator[tuple[Path, str]]:
        for start in range(0, len(folders), capacity.jobs):
            futures = {folder: submit(folder) for folder in folders[start : start + capacity.jobs]}
            for folder, future in futures.items():
                yield folder, str(runners.error_of(future) or "")

    with suppress(UserError):
        Tuner(project, name, make_fits).run()
