"""Saving and loading a project's models, with what their lineage and their code need."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from nidsline import plugins
from nidsline.files import write_file, write_json
from nidsline.lineage.steps import TrainStep
from nidsline.model import storage
from nidsline.model.trained import Model
from nidsline.project.folder import Project


def save_model(model: Model, run: dict[str, Any], step: TrainStep, folder: Path) -> None:
    model.simulated = step.simulated
    storage.save(model, folder)
    write_json(folder / "run.json", run)
    step.model, code = model.id, model.detector.task.code
    step.inputs |= plugins.hashes(code)
    step.versions |= plugins.versions(model.detector.settings.plugins, code)
    _remember(Project.nearest(folder), code)


def load_folder(project: Project | None, folder: Path, trust_code: bool = False) -> Model:
    """A user's code runs only if the project has or has run the same, or on the user's word."""
    if project and project.root.is_relative_to(folder):  # the folder poses as a project
        project = None

    def trusted(source: Path, sha256: str) -> Iterator[Path]:
        yield from (project.root / source, _remembered(project, sha256)) if project else ()
        yield from (folder / plugins.COPIES / source, source) if trust_code else ()

    model = storage.load(folder, trusted)
    _remember(project, model.detector.task.code)
    return model


def _remembered(project: Project, sha256: str) -> Path:
    return project.scratch / "networks" / sha256


def _remember(project: Project | None, code: plugins.Code) -> None:
    for content in code.values():
        if project and not (copy := _remembered(project, hashlib.sha256(content).hexdigest())).exists():
            with suppress(OSError):  # a project may be read-only
                write_file(copy, content)
