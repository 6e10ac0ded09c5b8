"""Which model a name stands for."""

from collections.abc import Callable
from contextlib import chdir
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from nidsline.errors import UserError
from nidsline.project import lineage
from nidsline.project.folder import Project
from nidsline.project.registry import Registry

if TYPE_CHECKING:
    from nidsline.model.trained import Model


def model_folder(name: str) -> Path:
    """`name` is a folder or, in a project, an experiment or a model's id, such as `boosted@1a2b3c4d`."""
    project = Project.nearest()
    if project and "/" not in name and name.strip("."):
        registry = Registry(project, name.partition("@")[0])
        if (
            registry.pointer.exists()
            or project.model(registry.experiment).is_dir()
            or not Path(name).is_dir()
        ):
            return _with_id(registry, name) if "@" in name else registry.in_service()
    if Path(name).is_dir():
        return Path(name).resolve()
    raise UserError(f"There is no model folder {name}. Give a folder, or an experiment's name in a project.")


def _with_id(registry: Registry, id: str) -> Path:
    kept = map(registry.models.place, registry.models.numbers())
    for folder in (registry.project.model(registry.experiment), *kept):
        if folder.is_dir() and lineage.read(folder)[-1]["model"] == id:
            return folder
    raise UserError(f"No model here is {id}. Run `dvc pull`, or check out the commit that made it.")


def load_model(name: str) -> "Model":
    from nidsline.model import storage

    folder, project = model_folder(name), Project.nearest()
    with chdir(project.root if project else "."):  # where a user's network is looked for
        return storage.load(folder)


def follow(name: str) -> Callable[[], "Model"]:
    """Gives the model that the name stands for by then, so that a promotion or a rollback takes effect."""
    loaded, lock = lru_cache(1)(load_model), Lock()

    def in_service() -> "Model":
        with lock:
            return loaded(str(model_folder(name)) if _is_registered(name) else name)

    in_service()
    return in_service


def _is_registered(name: str) -> bool:
    project = Project.nearest()
    return project is not None and "/" not in name and Registry(project, name).pointer.exists()
