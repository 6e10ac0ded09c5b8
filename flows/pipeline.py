from prefect import flow

from nidsline.orchestration.pipeline import Outcome, run_stages
from nidsline.orchestration.tasks import tell_failure
from nidsline.project.folder import Project


@flow(on_failure=[tell_failure])
def pipeline(
    targets: list[str] | None = None, scheduler: str | None = None, jobs: int | None = None
) -> Outcome:
    """Run the stale DVC stages: all of them, or those that `targets` need."""
    return run_stages(Project.find(), targets or (), scheduler, jobs)
