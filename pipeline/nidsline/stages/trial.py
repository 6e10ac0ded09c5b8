"""One fit of a tuning. It is no stage of dvc.yaml: a flow runs it on a cluster, ahead of `tune`."""

from nidsline.project.folder import Project
from nidsline.terminal import say
from nidsline.tuning import fits


def run(project: Project, name: str) -> None:
    if error := fits.make(project, project.root / name):
        say(error)
