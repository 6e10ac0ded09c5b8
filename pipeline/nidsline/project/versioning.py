"""What nidsline asks of DVC."""

import logging
import os
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from nidsline.errors import UserError
from nidsline.project.folder import Project

if TYPE_CHECKING:
    from dvc.repo import Repo


def environment() -> dict[str, str]:
    """For processes that run stages: they must find this `nids`, and must not phone home."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    return os.environ | {"PATH": path, "DVC_NO_ANALYTICS": "1", "DO_NOT_TRACK": "1"}


def dvc(project: Project, *arguments: str) -> None:
    """Run DVC. What it prints is progress, so it goes to standard error."""
    command = [sys.executable, "-m", "dvc", *arguments]
    if subprocess.run(command, cwd=project.root, env=environment(), stdout=sys.stderr).returncode:
        raise UserError(f"`dvc {arguments[0]}` stopped, for the reason above.")


@contextmanager
def repository(project: Project, revision: str | None = None) -> Iterator["Repo"]:
    """DVC within this process: silent, and patient with other runs. Its complaints become `UserError`."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.CRITICAL)
    try:
        with Repo(str(project.root), rev=revision, _wait_for_lock=True) as repo:
            yield repo
    except DvcException as error:
        raise UserError(f"DVC stopped: {error}") from None


def stale_stages(project: Project) -> set[str]:
    """The stages, such as `train@boosted`, that have changed or that follow one that has."""
    import networkx

    with repository(project) as repo:
        changed, graph = repo.status(), repo.index.graph  # edges point upstream
        stages = [stage for stage in graph if stage.addressing in changed]
        return {each.addressing for stage in stages for each in (stage, *networkx.ancestors(graph, stage))}


def record(project: Project, stage: str) -> None:
    """Enter a stage that was run outside DVC in dvc.lock."""
    with repository(project) as repo:
        repo.commit(stage, force=True)


def track(project: Project, folders: Sequence[Path]) -> None:
    """`dvc add`, in a way that is safe to kill: it leaves the folders alone, and mends an earlier attempt."""
    with repository(project) as repo:
        with repo.lock:  # DVC rewrites these files in place, and refuses to go on if one is left empty
            for file in (Path(repo.tmp_dir, "rwlock"), *(folder.with_suffix(".dvc") for folder in folders)):
                if file.exists() and not file.stat().st_size:
                    file.unlink()
        repo.add([str(folder) for folder in folders], relink=False)
