"""Runs nidsline on the project in the current folder, and prints the seconds of the work alone.

python timed.py fit KIND NAME        the stage `train` or `resample`: fitting the detector or the ACGAN
python timed.py plain-fit KIND NAME  the same, with the loops of plain.py
python timed.py epoch NAME           the stage `train`: its second epoch, with validation and checkpoint
python timed.py score NAME ROWS      scoring this many of the encoded rows for the second time
"""

import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import plain
import torch

from nidsline import process
from nidsline.detectors.network import TorchDetector
from nidsline.features import arrays
from nidsline.model import storage
from nidsline.project.folder import Project
from nidsline.training import loop
from nidsline.training.checkpoint import TrainingState
from nidsline.training.gan import GanTrainer


def time_calls(project: Project, kind: str, name: str, owner: type, method: str) -> list[tuple[float, float]]:
    """Run a stage. Returns when each call of the method began and ended, in the order of their ends."""
    original, calls = getattr(owner, method), []

    def timed(*args: Any, **kwargs: Any) -> Any:
        began, result = time.perf_counter(), original(*args, **kwargs)
        calls.append((began, time.perf_counter()))
        return result

    setattr(owner, method, timed)
    import_module(f"nidsline.stages.{kind}").run(project, name)
    return calls


def fit(project: Project, kind: str, name: str) -> float:
    torch.optim.Adam([torch.zeros(1)])  # the first optimiser imports torch's compiler
    owner = TorchDetector if kind == "train" else GanTrainer
    began, ended = time_calls(project, kind, name, owner, "fit")[-1]  # a detector may fit others within it
    return ended - began


def plain_fit(project: Project, kind: str, name: str) -> float:
    loop.train, GanTrainer.fit = plain.train, plain.fit_gan
    return fit(project, kind, name)


def epoch(project: Project, name: str) -> float:
    (_, first), (_, second) = time_calls(project, "train", name, TrainingState, "save")
    return second - first


def score(project: Project, name: str, rows: str) -> float:
    detector = storage.load(project.model(name)).detector
    x = arrays.read(project.encoded(project.params().experiments[name].split) / "train").x
    x = x[np.arange(int(rows)) % len(x)]
    detector.predict_proba(x)
    began = time.perf_counter()
    detector.predict_proba(x)
    return time.perf_counter() - began


if __name__ == "__main__":
    process.tune()
    work = {"fit": fit, "plain-fit": plain_fit, "epoch": epoch, "score": score}[sys.argv[1]]
    print(work(Project(Path.cwd()), *sys.argv[2:]))
