"""The study as a nidsline project. DVC keeps what has finished, so a second run resumes the first."""

import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from nidsline.datasets import additions
from nidsline.errors import UserError
from nidsline.experiments import plans
from nidsline.experiments.plans import Plan
from nidsline.project.create import create
from nidsline.project.dvc import environment
from nidsline.project.folder import Project
from nidsline.project.transactions import transaction
from study.design import MERGES

NIDS = [sys.executable, "-m", "nidsline"]
# One thread a stage: the cores are busier, and a training time is that of one core.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "POLARS_MAX_THREADS", "LOKY_MAX_CPU_COUNT"), "1")


def check_folders(data: Path, names: Iterable[str]) -> None:
    if missing := [name for name in dict.fromkeys(names) if not (data / name).is_dir()]:
        raise UserError(
            f"{data} needs a folder of raw files for each dataset, and lacks: {', '.join(missing)}."
        )


def prepare(root: Path, data: Path, wanted: Mapping[str, Plan]) -> Project:
    """A project with just these experiments, which will start in this order."""
    project = Project(root.resolve()) if (root / "params.yaml").exists() else create(root, empty=True)
    datasets = [plan.dataset for plan in wanted.values()]
    merges = {name: MERGES[name] for name in datasets if name in MERGES}
    parts = (merges[name].values() if name in merges else [name] for name in datasets)
    for name in dict.fromkeys(name for each in parts for name in each):
        with transaction(project) as change:
            additions.add(change, name, [data / name], origin=name)
    with project.edit() as document:
        document["merges"].update(merges)
        for name in document["experiments"].keys() - wanted.keys():
            plans.remove(document, name)
        for name, plan in wanted.items():
            plans.write(document, name, plan)
            # DVC parses the whole file several times for each stage, so the defaults are left out.
            for key in plan.model.model_dump().keys() - plan.model.model_dump(exclude_defaults=True).keys():
                if key != "model":
                    del document["experiments"][name][key]
    return project


def run(project: Project) -> None:
    if subprocess.run([*NIDS, "run"], cwd=project.root, env=environment() | ONE_THREAD).returncode:
        raise UserError("The study has not finished. Run it again to resume.")


def nids(project: Project, *arguments: object) -> str:
    """What a command prints."""
    words, variables = list(map(str, arguments)), environment() | ONE_THREAD
    done = subprocess.run([*NIDS, *words], cwd=project.root, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise UserError(f"`nids {' '.join(words)}` failed:\n{done.stderr}")
    return done.stdout
