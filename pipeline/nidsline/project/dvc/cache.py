"""Files in DVC's cache: putting them there, finding them and checking them out."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nidsline.errors import UserError
from nidsline.project.dvc import repository
from nidsline.project.folder import Project
from nidsline.terminal import say

if TYPE_CHECKING:
    from dvc.repo import Repo


def versioned_files(repo: Repo) -> Any:
    """An fsspec file system of a revision. What it lacks is looked for in the cache, then in the remote."""
    return repo.dvcfs.fs


def has_object(repo: Repo, md5: str) -> bool:
    return repo.cache.local.exists(md5)


def is_cached(repo: Repo, folder: Path) -> bool:
    """Whether the folder, just as it is, has been versioned before."""
    return has_object(repo, _hashed(repo, folder).oid)


def check_out(repo: Repo, folder: Path) -> None:
    """Give a folder the files that its .dvc file names, if it has those of another commit, or none.

    `git checkout` leaves them behind, and DVC would take them for an edit.
    """
    name = folder.relative_to(repo.root_dir)
    if not (record := Path(f"{folder}.dvc")).exists():
        return
    [output] = repo.stage.load_one(str(record)).outs
    if not output.workspace_status():
        return
    if folder.exists() and not is_cached(repo, folder):
        recorded = {file.value for _, _, file in output.get_obj() or ()}
        others = {
            "/".join(key): file.value for key, _, file in _hashed(repo, folder) if file.value not in recorded
        }
        if versioned := [file for file, md5 in others.items() if has_object(repo, md5)]:
            raise UserError(
                f"{name}.dvc does not name {versioned[0]}, which is one of the files of another commit or "
                f"dataset. To add it, run `nids data add {name.name} {name / versioned[0]}`. To discard "
                f"every change to the folder, run `dvc checkout --force {name}.dvc`."
            )
        return  # the user's own edit, which DVC records
    if output.changed_cache():
        raise UserError(f"The files that {name}.dvc names are not here. Fetch them with `dvc pull`.")
    output.checkout(force=True)
    say(f"Checked out the files that {name}.dvc names.")


def _hashed(repo: Repo, folder: Path) -> Any:
    from dvc_data.hashfile.build import build

    return build(repo.cache.local, str(folder), repo.fs, "md5", dry_run=True, ignore=repo.dvcignore)[2]


def track(project: Project, folders: Sequence[Path]) -> None:
    """`dvc add`, in a way that is safe to kill: it leaves the folders alone, and redoes a killed add."""
    with repository(project) as repo:
        with repo.lock:  # DVC rewrites these files in place, and refuses to go on if one is left empty
            for file in (folder.with_suffix(".dvc") for folder in folders):
                if file.exists() and not file.stat().st_size:
                    file.unlink()
        repo.add([str(folder) for folder in folders], relink=False)
