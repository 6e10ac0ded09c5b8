"""Bringing DVC's stages up to date, side by side, within a flow."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

from prefect import get_run_logger
from prefect.task_runners import TaskRunner

from nidsline.errors import UserError
from nidsline.orchestration import runners, tasks
from nidsline.orchestration.jobs import Job, halt
from nidsline.orchestration.runners import Capacity
from nidsline.orchestration.trials import fit_trials
from nidsline.project.dvc.graph import Graph, open_graph
from nidsline.project.folder import Project
from nidsline.project.transactions import transaction
from nidsline.stages.report import refresh_report
from nidsline.terminal import say

YEAR = 365 * 86400
WRITE_SECONDS = 60  # rewriting dvc.lock takes longer than a small stage


@dataclass(frozen=True)
class Outcome:
    stages: list[str]  # those that were asked for or needed, now all up to date
    stale: set[str]  # others


def run_stages(
    project: Project, targets: Sequence[str] = (), scheduler: str | None = None, jobs: int | None = None
) -> Outcome:
    """Run what is stale of the targets, or of everything, then the report."""
    runner, capacity = runners.choose(scheduler, jobs)
    with transaction(project):  # for its lock alone, as the work of each stage that ends is kept
        with open_graph(project, targets) as stages, runner:
            try:
                _drive(project, stages, runner, capacity, on_cluster=scheduler is not None)
            except BaseException:  # such as Ctrl-C: the runner would wait for its stages to end
                halt()
                raise
            finally:
                stages.write()
        stale: set[str] = set()
        if "report" not in set(stages.names) - stages.blocked():
            stale = tasks.as_task(refresh_report, project)
    if stages.failures:
        lines = [f"  {name}: {cause}" for name, cause in stages.failures.items()]
        if blocked := sorted(stages.blocked()):
            lines.append(f"Not run as a result: {', '.join(blocked)}.")
        raise UserError("\n".join(["These stages failed. The work of the others is kept.", *lines]))
    return Outcome(stages.names, stale)


def _drive(
    project: Project, stages: Graph, runner: TaskRunner[Any], capacity: Capacity, on_cluster: bool
) -> None:
    ready: list[Job] = []
    running: dict[Job, tuple[Any, float]] = {}
    ended: SimpleQueue[Job] = SimpleQueue()
    params, written = project.params(), time.monotonic()
    while True:
        if time.monotonic() - written > WRITE_SECONDS:
            stages.write()
            written = time.monotonic()
        ready += [Job.of(project.root, params, stage) for stage in stages.ready()]
        ready.sort(key=lambda job: stages.names.index(job.name))
        if job := next((job for job in ready if capacity.admits(job, running)), None):
            ready.remove(job)
            if stages.start(job.name):
                if on_cluster and job.name.startswith("tune@"):
                    fit_trials(project, job, runner, capacity)
                future = runner.submit(tasks.stage, {"job": job})
                running[job] = future, time.monotonic()
                future.add_done_callback(lambda _, job=job: ended.put(job))
                _tell(job, "started")
            else:
                _tell(job, "failed" if job.name in stages.failures else "restored from the run cache")
        elif running:
            # Polars' signal handler keeps Ctrl-C from ending a wait that has no timeout.
            future, began = running.pop(job := ended.get(timeout=YEAR))
            stages.finish(job.name, runners.error_of(future))
            done = f"done in {time.monotonic() - began:.0f} s"
            _tell(job, "failed" if job.name in stages.failures else done)
        else:
            return


def _tell(job: Job, news: str) -> None:
    get_run_logger().info("%s: %s", job.name, news)
    say(f"{job.name}: {news}")
