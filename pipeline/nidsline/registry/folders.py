"""Saving and loading a project's models, with what their lineage and their code need."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from nidsline.files import write_file, write_json
from nidsline.lineage.steps import TrainStep
from nidsline.model import storage
from nidsline.model.trained import Model
from nidsline.project.folder import Project
from nidsline.project.settings import code_of


def save_model(model: Model, run: dict[str, Any], step: TrainStep, folder: Path) -> None:
    model.simulated = step.simulated
    storage.save(model, folder)
    write_json(folder / "run.json", run)
    step.model = model.id
    if code := model.detector.task.code:
        step.inputs[code_of(model.detector.settings)] = hashlib.sha256(code).hexdigest()


def load_folder(project: Project | None, folder: Path, trust_code: bool = False) -> Model:
    """A user's network runs only if the project has or has run the same code, or on the user's word."""
    if project and project.root.is_relative_to(folder):  # the folder poses as a project
        project = None

    def trusted(source: Path, sha256: str) -> Iterator[Path]:
        yield from (project.root / source, project.scratch / "networks" / sha256) if project else ()
        yield from (folder / storage.CODE, source) if trust_code else ()

    model = storage.load(folder, trusted)
    if project and (code := model.detector.task.code):
        copy = project.scratch / "networks" / hashlib.sha256(code).hexdigest()
        if not copy.exists():
            with suppress(OSError):  # a project may be read-only
                write_file(copy, code)
    return model
