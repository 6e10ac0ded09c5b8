"""Bringing stages up to date within a transaction: `dvc repro`, but all or nothing."""

from nidsline import process
from nidsline.errors import UserError
from nidsline.orchestration.jobs import Job
from nidsline.orchestration.worker import StageWorker
from nidsline.project.dvc.graph import open_graph
from nidsline.project.transactions import Transaction
from nidsline.stages.report import refresh_report
from nidsline.terminal import say


def reproduce(change: Transaction, *targets: str) -> set[str]:
    """No target means all. Commits, rebuilds the report, and returns the stages that are still stale."""
    process.let_ctrl_c_end_waits()
    project, params = change.project, change.project.params()
    change.protect(project.plugin_links)
    with open_graph(project, targets, change.protect) as stages, StageWorker(project.root) as worker:
        while not stages.failures and (ready := list(stages.ready())):
            for stage in ready:
                if not stages.failures and stages.start(stage.name):
                    say(f"Running stage '{stage.name}':")
                    if worker.takes(stage):
                        worker.run(stage)
                    else:
                        Job.of(project.root, params, stage).run()
                    stages.finish(stage.name, None)
        if stages.failures:
            raise UserError(next(iter(stages.failures.values())))
        stages.write()
    change.commit()
    return refresh_report(change.project)
