"""What nidsline asks of DVC."""

import logging
import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING

from nidsline.errors import UserError, lack_of_room
from nidsline.files import read_json
from nidsline.project.folder import Project

if TYPE_CHECKING:
    from dvc.repo import Repo

PATIENCE = 10  # seconds
CHATTER = re.compile(
    r"$|> |(Stage )?'.*' didn't change|(Updating|Generating) lock file|To (track|enable) "
    r"|\t(git add|dvc config)|Use `dvc push`"
)


def environment() -> dict[str, str]:
    """For processes that run stages: they must find this `nids`, and must not phone home."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    return os.environ | {"PATH": path, "DVC_NO_ANALYTICS": "1", "DO_NOT_TRACK": "1"}


def dvc(project: Project, *arguments: str) -> None:
    """Run DVC. What it prints is progress, so it goes to standard error, without the bookkeeping."""
    command = [sys.executable, "-m", "dvc", *arguments]
    _mend(project)
    variables = environment() | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(
        command, cwd=project.root, env=variables, stdout=subprocess.PIPE, errors="replace"
    ) as process:
        try:
            sys.stderr.writelines(filterfalse(CHATTER.match, process.stdout or ()))
            process.wait()
        except KeyboardInterrupt:  # it has had the Ctrl-C too, and may be rewriting dvc.lock
            with suppress(subprocess.TimeoutExpired):
                process.wait(PATIENCE)
            process.kill()
            raise
    if process.returncode:
        _blame_lock_file(project)
        raise UserError(f"`dvc {arguments[0]}` stopped, for the reason above.")


def _mend(project: Project) -> None:
    """DVC rewrites its list of busy paths in place, and refuses to go on if that was cut short."""
    busy = project.root / ".dvc/tmp/rwlock"
    if _is_cut_short(busy):
        from dvc.lock import make_lock

        with make_lock(f"{busy}.lock", wait=True):
            if _is_cut_short(busy):  # and not just being written
                busy.unlink()


def _is_cut_short(path: Path) -> bool:
    try:
        read_json(path)
    except FileNotFoundError:
        return False
    except ValueError:
        return True
    return False


@contextmanager
def repository(project: Project, revision: str | None = None) -> Iterator["Repo"]:
    """DVC within this process: silent, and patient with other runs. Its complaints become `UserError`."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.CRITICAL)
    _mend(project)
    try:
        with Repo(str(project.root), rev=revision, _wait_for_lock=True) as repo:
            yield repo
    except Exception as error:
        if not lack_of_room(error):
            _blame_lock_file(project)
        if isinstance(error, DvcException):
            raise UserError(f"DVC stopped: {error}") from None
        raise


def _blame_lock_file(project: Project) -> None:
    """DVC rewrites dvc.lock in place too, and then fails on half of one in ways that do not say so."""
    if (lock := project.root / "dvc.lock").is_file() and not lock.read_bytes().endswith(b"\n"):
        raise UserError(
            "dvc.lock was cut short, as by a full disk. Delete it and run `dvc repro`, which takes the "
            "finished stages from its cache."
        ) from None


def stale_stages(project: Project) -> set[str]:
    """The stages, such as `train@boosted`, that have changed or that follow one that has."""
    import networkx

    with chdir(project.root), repository(project) as repo:  # DVC names stages from the current folder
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
            for file in (folder.with_suffix(".dvc") for folder in folders):
                if file.exists() and not file.stat().st_size:
                    file.unlink()
        repo.add([str(folder) for folder in folders], relink=False)
