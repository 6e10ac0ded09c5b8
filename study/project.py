"""The study as a nidsline project. DVC keeps what has finished, so a second run resumes the first."""

import os
import subprocess
import sys
from pathlib import Path

from nidsline.datasets import additions
from nidsline.errors import UserError
from nidsline.experiments import plans
from nidsline.project.create import create
from nidsline.project.folder import Project
from nidsline.project.transactions import transaction
from study import design

# One thread a stage: the cores are busier, and a training time is that of one core.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "POLARS_MAX_THREADS", "LOKY_MAX_CPU_COUNT"), "1")


def prepare(root: Path, data: Path) -> Project:
    if missing := [name for name in design.DATASETS if not (data / name).is_dir()]:
        raise UserError(
            f"{data} needs a folder of raw files for each dataset, and lacks: {', '.join(missing)}."
        )
    project = Project(root.resolve()) if (root / "params.yaml").exists() else create(root, empty=True)
    for name in design.DATASETS:
        with transaction(project) as change:
            additions.add(change, name, [data / name], origin=name)
    with project.edit() as document:
        document["merges"].update(design.MERGES)
        for name, plan in dict(design.experiments()).items():
            plans.write(document, name, plan)
    return project


def run(project: Project) -> None:
    command = [sys.executable, "-m", "nidsline", "run"]
    if subprocess.run(command, cwd=project.root, env=os.environ | ONE_THREAD).returncode:
        raise UserError("The study has not finished. Run it again to resume.")
