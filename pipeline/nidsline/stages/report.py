from collections.abc import Collection

from nidsline.project.folder import Project


def run(project: Project, name: str = "", stale: Collection[str] = ()) -> None:
    (project.root / "reports/pages").mkdir(exist_ok=True)
    project.report.write_text("")
