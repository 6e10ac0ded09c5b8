from nidsline.project import fingerprints
from nidsline.project.folder import Project


def run(project: Project, name: str) -> None:
    fingerprints.write(project)
