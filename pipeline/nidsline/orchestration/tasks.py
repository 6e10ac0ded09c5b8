"""The Prefect tasks. They live in the package, so that a Dask worker can import them."""

import re
from collections.abc import Callable
from typing import Any

from prefect import Task, get_run_logger, task
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.states import State

from nidsline.evaluation.metrics import HEADLINES
from nidsline.files import read_json
from nidsline.orchestration.jobs import Job, halted
from nidsline.terminal import say


def _unless_halted(task: Any, run: Any, state: State[Any]) -> bool:
    return not halted.is_set()


@task(
    task_run_name="{job.name}",
    retries=2,
    retry_delay_seconds=1,
    retry_condition_fn=_unless_halted,
    cache_policy=NO_CACHE,  # DVC alone decides what is stale
    persist_result=False,
)
def stage(job: Job) -> None:
    """Run a DVC stage's command, and publish the scores that it wrote."""
    logger = get_run_logger()

    def log(line: str) -> None:
        logger.info("%s", line)
        say(f"{job.name} | {line}")

    job.run(log)
    if job.name.startswith(("evaluate@", "repeat@")):
        found = read_json(job.metrics[0])
        scores = found.get("mean", found)
        publish(job.name, [{name: scores[name] for name in HEADLINES} | {"simulated": found["simulated"]}])


def as_task[ResultT](work: Callable[..., ResultT], *arguments: Any) -> ResultT:
    """Run a step as a task of its own name. It is tried again if the system, not the user, is at fault."""
    return Task(
        lambda: work(*arguments),
        name=work.__name__.replace("_", "-"),
        retries=1,
        retry_condition_fn=lambda task, run, state: isinstance(state.data, OSError),
        cache_policy=NO_CACHE,
        persist_result=False,
    )()


def tell_failure(flow: Any, run: Any, state: State[Any]) -> None:
    """A flow's hook. A scheduled run has no command to print its error."""
    if run.deployment_id:
        say(f"nids: {flow.name} failed: {str(state.message).rpartition('UserError: ')[2]}")


def publish(name: str, rows: list[dict[str, Any]]) -> None:
    """A table artifact. Prefect keeps the history of each name."""
    create_table_artifact(rows, key=re.sub("[^a-z0-9]", "-", name), description=f"Scores of {name}")
