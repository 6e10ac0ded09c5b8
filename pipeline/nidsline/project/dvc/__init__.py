"""All that nidsline asks of DVC. Much of it is outside DVC's public interface, and is therefore kept here."""

import logging
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from nidsline.errors import UserError, lack_of_room
from nidsline.files import read_json
from nidsline.project.folder import Project

if TYPE_CHECKING:
    from dvc.repo import Repo


def environment() -> dict[str, str]:
    """For processes that run stages: they must find this `nids`, and must not phone home."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    return os.environ | {"PATH": path, "DVC_NO_ANALYTICS": "1", "DO_NOT_TRACK": "1"}


def dvc_error() -> type[Exception]:
    from dvc.exceptions import DvcException

    return DvcException


def _repair_rwlock(project: Project) -> None:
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
def repository(project: Project, revision: str | None = None) -> Iterator[Repo]:
    """DVC within this process: silent, and patient with other runs. Its complaints become `UserError`."""
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.CRITICAL)
    _repair_rwlock(project)
    try:
        with Repo(str(project.root), rev=revision, _wait_for_lock=True) as repo:
            yield repo
    except Exception as error:
        if not lack_of_room(error):
            _check_lock_file(project)
        if isinstance(error, dvc_error()):
            raise UserError(f"DVC stopped: {error}") from None
        raise


def _check_lock_file(project: Project) -> None:
    """DVC rewrites dvc.lock in place too, and then fails on half of one in ways that do not say so."""
    if (lock := project.root / "dvc.lock").is_file() and not lock.read_bytes().endswith(b"\n"):
        raise UserError(
            "dvc.lock was cut short, as by a full disk. Delete it and run `dvc repro`, which takes the "
            "finished stages from its cache."
        ) from None


def lock_paths(
    repo: Repo, read: Iterable[str] = (), write: Iterable[str] = ()
) -> AbstractContextManager[None]:
    from dvc.rwlock import rwlock

    hardlink = repo.config["core"].get("hardlink_lock", False)
    return rwlock(repo.tmp_dir, repo.fs, " ".join(sys.argv), list(read), list(write), hardlink)
