"""Which model a name stands for."""

from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING

from nidsline.errors import UserError
from nidsline.project.folder import Project

if TYPE_CHECKING:
    from nidsline.model.trained import Model


def model_folder(name: str) -> Path:
    """`name` is an experiment of the nearest project, or a folder."""
    project = Project.nearest()
    if project and "/" not in name and name.strip(".") and project.model(name).is_dir():
        return project.model(name)
    if Path(name).is_dir():
        return Path(name).resolve()
    if project is None or "/" in name:
        raise UserError(
            f"There is no model folder {name}. Give a folder, or an experiment's name in a project."
        )
    project.params().experiment(name)
    raise UserError(f"'{name}' has no model yet. Run `nids train {name}`, or `dvc pull`.")


def load_model(name: str) -> "Model":
    from nidsline.model import storage

    folder, project = model_folder(name), Project.nearest()
    with chdir(project.root if project else "."):  # where a user's network is looked for
        return storage.load(folder)
