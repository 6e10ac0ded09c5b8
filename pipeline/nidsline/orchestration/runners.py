"""Where tasks run, and how many at once: in this machine's threads, or on a Dask cluster."""

import os
import sys
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import psutil
from dask.system import CPU_COUNT
from distributed import Client
from distributed.system import MEMORY_LIMIT
from prefect.futures import PrefectWrappedFuture
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from nidsline.errors import UserError
from nidsline.orchestration.jobs import Job, gpus
from nidsline.orchestration.server import NO_TELEMETRY
from nidsline.terminal import say

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Capacity:
    jobs: int
    memory: float = float("inf")
    gpus: int = 0

    @classmethod
    def here(cls, jobs: int | None = None) -> Self:
        """Within a container's limits, which Dask knows how to read."""

        return cls(jobs or CPU_COUNT, min(psutil.virtual_memory().available, MEMORY_LIMIT), len(gpus()))

    def admits(self, job: Job, running: Collection[Job]) -> bool:
        """A job that is too large for the machine is still tried, alone."""
        together = [job, *running]
        return not running or (
            len(together) <= self.jobs
            and sum(each.memory for each in together) <= self.memory
            and not (self.gpus and sum(each.gpu for each in together) > self.gpus)
        )


def choose(scheduler: str | None, jobs: int | None) -> tuple[TaskRunner[Any], Capacity]:
    if scheduler is None:
        capacity = Capacity.here(jobs)
        return ThreadPoolTaskRunner(capacity.jobs), capacity

    from prefect_dask import DaskTaskRunner

    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise UserError(
            f"No Dask scheduler answers at {scheduler}. Start one, or give its address as tcp://HOST:PORT."
        ) from None
    with client:
        if not client.nthreads():
            say(f"Waiting for a worker to join {scheduler}.")
            client.wait_for_workers(1)
        # A lambda travels by value, so it runs before the cluster imports Prefect.
        settings = NO_TELEMETRY | {key: value for key, value in os.environ.items() if key == "PREFECT_HOME"}
        for run in (client.run, client.run_on_scheduler):
            run(lambda: os.environ.update(settings | dict(os.environ)))
    return DaskTaskRunner(address=scheduler), Capacity(jobs or sys.maxsize)  # Dask queues them itself


def error_of(future: Any) -> Exception | None:
    try:
        future.result()
    except Exception as error:  # also Dask's own, such as for a stage that kills every worker it is given to
        return error
    finally:
        _release(future)
    return None


def _release(future: PrefectWrappedFuture[Any, Any]) -> None:
    """While a result is held, Dask runs its task again if the worker that has it dies."""
    if hasattr(future.wrapped_future, "release"):
        future.wrapped_future.release()
