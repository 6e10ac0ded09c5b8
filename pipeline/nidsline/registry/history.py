"""Models that are no longer in the project's folders, but are in DVC's cache or remote."""

from collections.abc import Iterator
from pathlib import Path

from nidsline.errors import UserError
from nidsline.lineage.snapshots import Snapshot, snapshot
from nidsline.project import git
from nidsline.project.dvc import repository
from nidsline.project.dvc.cache import has_object
from nidsline.project.folder import Project
from nidsline.registry.registry import Registry


def last_trained(registry: Registry) -> Path | None:
    """A copy of the pipeline's model that dvc.lock names, if the cache has it."""
    project = registry.project
    with snapshot(project, None) as now:
        if not (md5 := now.hash_of(folder := project.model(registry.experiment))):
            return None
        if not (copy := project.scratch / "models" / md5).exists():
            with repository(project) as repo:
                if not (has_object(repo, md5) and now.copy(folder, copy)):
                    return None
    return copy


def find_model(project: Project, id: str) -> tuple[Path, str | None]:
    """A copy of the model with this id, and the first commit that has it."""
    name, unavailable = id.partition("@")[0], 0
    for md5, (commit, folder) in dict(_versions(project, name)).items():
        with snapshot(project, commit) as past:
            steps = past.lineage_of(folder)
            unavailable += steps is None
            if steps and steps.training.model == id:
                if not (copy := project.scratch / "models" / md5).exists() and not past.copy(folder, copy):
                    raise UserError(f"{id} is in commit {commit}. Get it with `dvc fetch --all-commits`.")
                return copy, commit
    remedy = "Only committed models outlast the next training."
    if unavailable:
        remedy = f"{unavailable} earlier model(s) are not at hand. Get them with `dvc fetch --all-commits`."
    raise UserError(f"No model of this project or of its commits is {id}. {remedy}")


def _versions(project: Project, name: str) -> Iterator[tuple[str, tuple[str | None, Path]]]:
    """Each model's hash with a commit that has it, the earliest commit of HEAD last."""
    registry, paths = Registry(project, name), ("--", "dvc.lock", f"registry/{name}")
    elsewhere = git.words(project, "log", "--format=%H", "--all", "--not", "HEAD", *paths)
    for commit in (None, *elsewhere, *git.words(project, "log", "--format=%H", "--full-history", *paths)):
        with snapshot(project, commit) as past:
            for folder in (*_registered(past, registry), project.model(name)):
                if md5 := past.hash_of(folder):
                    yield md5, (commit, folder)


def _registered(past: Snapshot, registry: Registry) -> list[Path]:
    folder = f"registry/{registry.experiment}/"
    files = git.words(past.project, "ls-tree", "--name-only", past.commit, folder) if past.commit else []
    return [past.project.root / file.removesuffix(".dvc") for file in files if file.endswith(".dvc")]
