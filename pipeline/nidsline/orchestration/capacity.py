"""How many jobs a machine takes at once."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from nidsline.orchestration.jobs import Job, gpus


@dataclass(frozen=True)
class Capacity:
    jobs: int
    memory: float = float("inf")
    gpus: int = 0

    @classmethod
    def here(cls, jobs: int | None = None) -> Self:
        """Within a container's limits, which Dask knows how to read."""
        import psutil
        from dask.system import CPU_COUNT
        from distributed.system import MEMORY_LIMIT

        return cls(jobs or CPU_COUNT, min(psutil.virtual_memory().available, MEMORY_LIMIT), len(gpus()))

    def admits(self, job: Job, running: Collection[Job]) -> bool:
        """A job that is too large for the machine is still tried, alone."""
        together = [job, *running]
        return not running or (
            len(together) <= self.jobs
            and sum(each.memory for each in together) <= self.memory
            and not (self.gpus and sum(each.gpu for each in together) > self.gpus)
        )
