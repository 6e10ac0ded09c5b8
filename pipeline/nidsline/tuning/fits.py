"""One fit of a trial. Its folder is named by all that decides its result, so no fit is ever made twice."""

import hashlib
import json
import os
from contextlib import redirect_stderr
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nidsline import plugins
from nidsline.detectors.settings import ModelSettings, restore_settings
from nidsline.errors import UserError
from nidsline.evaluation import metrics
from nidsline.experiments.rows import training_data
from nidsline.features.arrays import Examples, class_indices
from nidsline.files import read_json, write_json
from nidsline.lineage.recording import versions
from nidsline.lineage.steps import Lineage
from nidsline.model.fitting import fit
from nidsline.model.trained import Model
from nidsline.project.fingerprints import code_digests
from nidsline.project.folder import Project
from nidsline.project.settings import Experiment
from nidsline.tuning.budget import shortened

REQUEST, RESULT = "request.json", "result.json"


def request(
    project: Project, name: str, experiment: Experiment, settings: ModelSettings, budget: float
) -> Path:
    """The folder of this fit."""
    rows = experiment.split, experiment.train_on
    wanted = {"rows": rows, "settings": settings.model_dump(), "budget": budget}
    data = [Lineage.read(project.encoded(each))[-1].output for each in rows]
    code = _own_code() | plugins.hashes(plugins.read(settings.plugins, project.root))
    digest = hashlib.sha256(json.dumps([wanted, data, code], sort_keys=True).encode()).hexdigest()
    write_json((folder := project.trials(name) / digest[:24]) / REQUEST, wanted)
    return folder


def result(folder: Path) -> dict[str, Any] | None:
    """`confusion` and `versions`, if the fit has ended well."""
    return read_json(folder / RESULT) if (folder / RESULT).exists() else None


def make(project: Project, folder: Path) -> str:
    """Fit and score it. Returns the error of settings that fail, which is not stored."""
    wanted = read_json(folder / REQUEST)
    data, settings = training_data(project, *wanted["rows"]), restore_settings(wanted["settings"])
    code = plugins.read(settings.plugins, project.root)
    checkpoints = folder if wanted["budget"] == 1 else None
    try:
        with Path(os.devnull).open("w") as nowhere, redirect_stderr(nowhere):  # each epoch's progress
            model, _ = fit("trial", *shortened(data, settings, wanted["budget"]), checkpoints, code)
        matrix = confusion(model, data.validation)
    except UserError as error:
        return str(error)
    used = versions() | plugins.versions(settings.plugins, code)
    write_json(folder / RESULT, {"confusion": matrix.tolist(), "versions": used})
    return ""


def confusion(model: Model, rows: Examples) -> np.ndarray:
    """Its last class stands for those that training lacks."""
    captures = (rows.take(slice(*bounds)) for bounds in pairwise([*rows.starts, len(rows.y)]))
    labels = pl.concat(model.predict(each.x, each.y, model.detector.stream())["label"] for each in captures)
    truth = np.where(rows.y < 0, len(model.classes), rows.y)
    return metrics.confusion(truth, class_indices(labels, model.classes), len(model.classes) + 1)


@cache
def _own_code() -> dict[str, str]:
    return code_digests("tuning/fits.py")
