"""Bringing one stage up to date within a transaction: `dvc repro`, but all or nothing."""

import signal

from nidsline.errors import UserError
from nidsline.orchestration import graph
from nidsline.orchestration.report import refresh_report
from nidsline.project.transactions import Transaction
from nidsline.terminal import say


def reproduce(change: Transaction, target: str) -> set[str]:
    """Commits the transaction, then rebuilds the report. Returns the stages that are still stale."""
    signal.siginterrupt(signal.SIGINT, True)  # Polars would have Ctrl-C resume the wait for a stage
    with graph.opened(change.project, [target], change.protect) as stages:
        while not stages.failures and (jobs := list(stages.ready())):
            for job in jobs:
                if not stages.failures and stages.start(job):
                    say(f"Running stage '{job.name}':")
                    job.run()
                    stages.finish(job, None)
        if stages.failures:
            raise UserError(next(iter(stages.failures.values())))
        stages.write()
    change.commit()
    return refresh_report(change.project)
