from pathlib import Path

from prefect import flow, get_run_logger

from nidsline.orchestration.tasks import as_task, publish, tell_failure
from nidsline.project.folder import Project
from nidsline.registry.registry import Decision, Registry
from nidsline.retraining import summary
from nidsline.retraining.policy import Policy
from nidsline.retraining.run import Retraining
from nidsline.terminal import printable


@flow(flow_run_name="{experiment}", on_failure=[tell_failure])
def retrain(experiment: str, inbox: Path, policy: Policy | None = None) -> Decision | None:
    """Take the inbox's new files, train a challenger, and promote it if it is the better model."""
    retraining = Retraining(Registry(Project.find(), experiment), inbox, policy or Policy())
    decision = retraining.run(as_task)
    if decision:
        for line in summary.lines(decision):
            print(printable(line), flush=True)
            get_run_logger().info("%s", line)
        if scores := summary.table(decision):
            publish(f"retrain@{experiment}", scores)
    return decision
