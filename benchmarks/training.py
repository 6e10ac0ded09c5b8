"""Each network under its paper's recipe, beside Keras or the plain loop, at the same batch size.

A row's two times are of the work alone. Those of the whole commands are in its remark.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from measure import HERE, Cost, Row, in_turns, measure, new_project, peer, real_data, stages

from nidsline.experiments import plans
from nidsline.files import read_json
from nidsline.project.folder import Project
from nidsline.training.device import has_bfloat16

CBF_ROWS, SCORED_ROWS, PLAIN_ROWS, GAN_STEPS = 7_000, 20_000, 15_000, 1_000
# Of CBF-IDS, by title: the dataset, its format and its grid. The last is scored too.
GRIDS = {
    "UNSW-NB15": ("unsw-nb15", "unsw-nb15", (14, 14)),
    "CIC-IDS2017": ("cicids2017", "cicflowmeter", (13, 6)),
    "NSL-KDD": ("nsl-kdd", "nsl-kdd", (11, 11)),
}
# Keras runs with each of these, and its fastest counts. Emulated, bfloat16 is several times slower.
PRECISIONS = ("", " --mixed-bfloat16") if has_bfloat16(torch.device("cpu")) else ("",)
KERAS_TRAINING = [f"--unroll --steps-per-execution 32{each}" for each in PRECISIONS]
KERAS_SCORING = [f"--unroll{each}" for each in PRECISIONS]
TWO_STAGES = {"pretrain_epochs": 1, "finetune_epochs": 3, "epochs": 3}  # a tenth of the paper's
# By title: the dataset, its format, and the settings.
NETWORKS = {
    "ADFCNN-BiLSTM": ("unsw-nb15", "unsw-nb15", {"model": "adfcnn-bilstm", "epochs": 1}),
    "HRC": ("kdd99", "kdd99", {"model": "hrc", "epochs": 4}),
    "Two-stage": ("cicids2017", "cicflowmeter", {"model": "two-stage", **TWO_STAGES}),
    "GoogLeNet": ("cicids2017", "cicflowmeter", {"model": "googlenet", "epochs": 6}),
    "Weight-dropped LSTM": ("cicids2017", "cicflowmeter", {"model": "cnn-wdlstm", "epochs": 12}),
}


def _project(root: Path, *names: str) -> Project:
    project = new_project(root)
    for name in names:
        measure("nids", "data", "add", name, real_data() / name, cwd=root)
        stages(root, f"clean {name}", f"validate {name}")
    return project


def _experiment(project: Project, dataset: str, format: str, recipe: str = "paper", **settings: Any) -> Any:
    """Make this the experiment `it`, ready to train. Returns its entry."""
    with project.edit() as document:
        plans.write(document, "it", plans.plan(dataset, format, recipe, settings))
    entry = project.params().experiments["it"]
    stages(project.root, f"split {entry.split}", f"encode {entry.split}")
    return entry


def _train_rows(project: Project) -> int:
    return read_json(project.model("it") / "run.json")["train_rows"]


def _work_alone(whole: Cost) -> Cost:
    """The seconds that a command printed, with those of the whole command as the output."""
    return Cost(float(whole.output), whole.gigabytes, f"{whole.seconds:.1f} s")


def _nidsline(root: Path, *arguments: object) -> Cost:
    return _work_alone(measure(sys.executable, HERE / "timed.py", *arguments, cwd=root))


def _keras(root: Path, settings: str, *arguments: object) -> Cost:
    cost = _work_alone(peer("keras_cbf_ids.py", *arguments, *settings.split(), cwd=root))
    return cost._replace(output=f"{cost.output}; Keras with `{settings}`")


def keras_rows(root: Path) -> Iterator[Row]:
    project = _project(root, *(dataset for dataset, *_ in GRIDS.values()))
    for title, (dataset, format, grid) in GRIDS.items():
        entry = _experiment(project, dataset, format, model="cbf-ids", epochs=2, max_rows=CBF_ROWS)
        inputs = project.encoded(entry.split), *grid
        ours, *peers = in_turns(
            partial(_nidsline, root, "epoch", "it"),
            *(partial(_keras, root, settings, *inputs) for settings in KERAS_TRAINING),
        )
        remark = f"a whole command of two epochs: {ours.output} against {min(peers).output}"
        size = f"{_train_rows(project):,} rows of {title}"
        yield Row("CBF-IDS, an epoch at batch 32", size, ours, min(peers), 2, remark)

    ours, *peers = in_turns(
        partial(_nidsline, root, "score", "it", SCORED_ROWS),
        *(partial(_keras, root, settings, *inputs, "--score", SCORED_ROWS) for settings in KERAS_SCORING),
    )
    remark = f"a whole command that scores twice: {ours.output} against {min(peers).output}"
    yield Row(
        "CBF-IDS, scoring at batch 256", f"{SCORED_ROWS:,} rows of {title}", ours, min(peers), 3, remark
    )


def plain_rows(root: Path) -> Iterator[Row]:
    accuracies: dict[str, float] = {}

    def train(fit: str) -> Cost:
        cost = _nidsline(root, fit, "train", "it")
        if fit not in accuracies:  # it is seeded, so every turn makes the same model
            stages(root, "evaluate it")
            accuracies[fit] = read_json(project.metrics("it"))["accuracy"]
        return cost

    project = _project(root, *dict.fromkeys(dataset for dataset, *_ in NETWORKS.values()))
    for title, (dataset, format, settings) in NETWORKS.items():
        _experiment(project, dataset, format, **settings, max_rows=PLAIN_ROWS)
        accuracies.clear()
        ours, theirs = in_turns(partial(train, "fit"), partial(train, "plain-fit"))
        remark = (
            f"the whole stage: {ours.output} against {theirs.output}; "
            f"accuracy {accuracies['fit']:.1%} against {accuracies['plain-fit']:.1%}"
        )
        yield Row(f"{title} training", f"{_train_rows(project):,} rows", ours, theirs, 1.5, remark)

    entry = _experiment(project, "cicids2017", "cicflowmeter", "fast", sampler="acgan", gan_steps=GAN_STEPS)
    ours, theirs = in_turns(
        *(partial(_nidsline, root, fit, "resample", entry.train_on) for fit in ("fit", "plain-fit"))
    )
    remark = f"the whole stage: {ours.output} against {theirs.output}"
    yield Row("ACGAN training", f"{GAN_STEPS:,} steps", ours, theirs, 1.5, remark)
