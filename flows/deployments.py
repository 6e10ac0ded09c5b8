"""What `nids schedule` serves when it is given nothing to schedule.

Each can be started from Prefect's dashboard. To have one start by itself, give it `cron="0 2 * * *"`.
"""

from prefect.deployments.runner import RunnerDeployment

from nidsline.orchestration.flows import load
from nidsline.papers import NAMES
from nidsline.project.folder import Project


def deployments(project: Project) -> list[RunnerDeployment]:
    paper = load(project, "paper")
    return [
        *(paper.to_deployment(name, parameters={"name": name}) for name in NAMES),
        load(project, "pipeline").to_deployment("all"),
        load(project, "retrain").to_deployment("on-request"),
    ]
