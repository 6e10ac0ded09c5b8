"""What nidsline asks of DVC."""

import logging
import os
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nidsline.errors import UserError, lack_of_room
from nidsline.files import read_json
from nidsline.project import fingerprints
from nidsline.project.folder import Project

if TYPE_CHECKING:
    from dvc.repo import Repo


def environment() -> dict[str, str]:
    """For processes that run stages: they must find this `nids`, and must not phone home."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    return os.environ | {"PATH": path, "DVC_NO_ANALYTICS": "1", "DO_NOT_TRACK": "1"}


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


def stale_stages(project: Project, allow_missing: bool = False) -> set[str]:
    """The stages, such as `train@boosted`, that have changed, are running, or follow one such."""
    import networkx

    fingerprints.write(project)  # which is all that their stage would do
    with chdir(project.root), repository(project) as repo, repo.lock:  # DVC names stages from here
        graph = repo.index.graph  # edges point upstream
        stages = [stage for stage in graph if stage.addressing != fingerprints.STAGE]
        stages = [stage for stage in stages if _is_stale(stage, allow_missing, list(graph[stage]))]
        return {each.addressing for stage in stages for each in (stage, *networkx.ancestors(graph, stage))}


def _is_stale(stage: Any, allow_missing: bool, upstream: list[Any]) -> bool:
    from dvc.lock import LockError

    try:
        return stage.changed(allow_missing, upstream)
    except LockError:
        return True


def is_cached(repo: "Repo", folder: Path) -> bool:
    """Whether the folder, just as it is, has been versioned before."""
    return repo.cache.local.exists(_hashed(repo, folder).oid)


def check_out(repo: "Repo", folder: Path) -> bool:
    """Give a folder the files that its .dvc file names, if it has those of another commit, or none.

    `git checkout` leaves them behind, and DVC would take them for an edit. Returns whether it changed.
    """
    name = folder.relative_to(repo.root_dir)
    if not (record := Path(f"{folder}.dvc")).exists():
        return False
    [output] = repo.stage.load_one(str(record)).outs
    if not output.workspace_status():
        return False
    if folder.exists() and not is_cached(repo, folder):
        recorded = {file.value for _, _, file in output.get_obj() or ()}
        others = {file.value for _, _, file in _hashed(repo, folder)} - recorded
        if any(map(repo.cache.local.exists, others)):
            raise UserError(
                f"{name} has both files of another commit and changes that are not versioned. Save the "
                f"changes elsewhere, then run `dvc checkout --force {name}.dvc`."
            )
        return False  # the user's own edit, which DVC records
    if output.changed_cache():
        raise UserError(f"The files that {name}.dvc names are not here. Fetch them with `dvc pull`.")
    output.checkout(force=True)
    return True


def _hashed(repo: "Repo", folder: Path) -> Any:
    from dvc_data.hashfile.build import build

    return build(repo.cache.local, str(folder), repo.fs, "md5", dry_run=True, ignore=repo.dvcignore)[2]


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
