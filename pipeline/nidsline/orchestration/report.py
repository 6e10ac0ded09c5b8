"""The report, outside `dvc repro`, which would first run every experiment."""

from nidsline.project.dvc import record, stale_stages
from nidsline.project.folder import Project
from nidsline.stages import report


def refresh_report(project: Project) -> set[str]:
    """Rebuild the report from what has finished. Returns the stale stages, which it marks."""
    stale = stale_stages(project)
    if stale:
        report.write(project, stale)
    if stale == {"report"}:
        record(project, "report")
    return stale
