from prefect import flow

from nidsline.orchestration.papers import stages_of
from nidsline.orchestration.pipeline import Outcome, run_stages
from nidsline.orchestration.tasks import tell_failure
from nidsline.project.folder import Project


@flow(flow_run_name="{name}", on_failure=[tell_failure])
def paper(
    name: str,
    table: str | None = None,
    dataset: str | None = None,
    recipe: str | None = None,
    scheduler: str | None = None,
    jobs: int | None = None,
) -> Outcome:
    """Prepare the data for a paper's experiments, train and evaluate them, and write the report."""
    project = Project.find()
    return run_stages(project, stages_of(project, name, table, dataset, recipe), scheduler, jobs)
