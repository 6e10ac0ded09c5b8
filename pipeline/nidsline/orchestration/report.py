"""The report, outside `dvc repro`, which would first run every experiment."""

from nidsline.project.folder import Project
from nidsline.project.versioning import record, stale_stages
from nidsline.stages import report


def refresh_report(project: Project) -> set[str]:
    """Rebuild the report from what has finished. Returns the stale stages, which it marks."""
    stale = stale_stages(project)
    if stale:
        report.write(project, stale)
    if stale == {"report"}:
        record(project, "report")
    return stale
