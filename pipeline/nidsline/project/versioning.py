"""What nidsline asks of DVC."""

import os
import subprocess
import sys
import sysconfig

from nidsline.errors import UserError
from nidsline.project.folder import Project


def environment() -> dict[str, str]:
    """For processes that run stages: they must find this `nids`, and must not phone home."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    return os.environ | {"PATH": path, "DVC_NO_ANALYTICS": "1", "DO_NOT_TRACK": "1"}


def dvc(project: Project, *arguments: str) -> None:
    """Run DVC. What it prints is progress, so it goes to standard error."""
    command = [sys.executable, "-m", "dvc", *arguments]
    if subprocess.run(command, cwd=project.root, env=environment(), stdout=sys.stderr).returncode:
        raise UserError(f"`dvc {arguments[0]}` stopped, for the reason above.")


def stale_stages(project: Project) -> set[str]:
    """The stages, such as `train@boosted`, that have changed or that follow one that has."""
    import networkx
    from dvc.repo import Repo

    with Repo(str(project.root)) as repo:
        changed, graph = repo.status(), repo.index.graph  # edges point upstream
        stages = [stage for stage in graph if stage.addressing in changed]
        return {each.addressing for stage in stages for each in (stage, *networkx.ancestors(graph, stage))}


def record(project: Project, stage: str) -> None:
    """Enter a stage that was run outside DVC in dvc.lock."""
    from dvc.repo import Repo

    with Repo(str(project.root)) as repo:
        repo.commit(stage, force=True)
