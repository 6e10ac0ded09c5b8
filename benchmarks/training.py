"""Each network's training stage under its paper's recipe, beside Keras or the plain loop."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from measure import HERE, Cost, Row, in_turns, measure, new_project, peer, real_data, stages, write_repeated

from nidsline.experiments import plans
from nidsline.files import read_json
from nidsline.project.folder import Project

PLAIN = (sys.executable, HERE / "plain.py")
PAPER_EPOCHS, PAPER_ACCURACY = 50, 0.9940
SMALL, LARGE = 3_000, 30_000
TWO_STAGES = {"pretrain_epochs": 1, "finetune_epochs": 3, "epochs": 3}  # a tenth of the paper's
# Of CBF-IDS: a title, the dataset, its format, its grid and the most rows. Scoring goes on from the last.
EPOCHS = (
    ("UNSW-NB15", "unsw-nb15", "unsw-nb15", (14, 14), LARGE),
    ("CIC-IDS2017", "cicids2017", "cicflowmeter", (13, 6), LARGE),
    ("NSL-KDD", "nsl-kdd", "nsl-kdd", (11, 11), SMALL),
    ("NSL-KDD", "nsl-kdd", "nsl-kdd", (11, 11), None),
)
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


def _run(project: Project) -> dict[str, Any]:
    return read_json(project.model("it") / "run.json")


def _accuracy(project: Project) -> float:
    stages(project.root, "evaluate it")
    return read_json(project.metrics("it"))["accuracy"]


def keras_rows(root: Path) -> Iterator[Row]:
    def train() -> Cost:
        return stages(root, "train it")._replace(output=str(_run(project)["train_seconds"]))

    project = _project(root, *dict.fromkeys(dataset for _, dataset, *_ in EPOCHS))
    for title, dataset, format, grid, max_rows in EPOCHS:
        entry = _experiment(project, dataset, format, model="cbf-ids", epochs=1, max_rows=max_rows)
        keras = partial(peer, "keras_cbf_ids.py", project.encoded(entry.split), *grid, cwd=root)
        ours, theirs = in_turns(train, partial(keras, "train"))
        size, own, epoch = _run(project)["train_rows"], float(ours.output), float(theirs.output)
        remark = f"{size / own:,.0f} against {size / epoch:,.0f} rows a second, or {epoch / own:.2f}×"
        work = "CBF-IDS, an epoch at batch 32"
        yield Row(work, f"{size:,} rows of {title}", ours, theirs, 2, remark, epoch >= 2 * own)

    for size in (SMALL, 100_000):
        write_repeated(real_data() / "nsl-kdd/KDDTrain+.txt.gz", size, root / "in.csv", header=False)
        batches = {32: 3} | ({256: None} if size > SMALL else {})  # with their goals
        ours, *peers = in_turns(
            partial(measure, "nids", "score", "it", "in.csv", "--output", "out.csv", cwd=root),
            *(partial(keras, "score", size, batch) for batch in batches),
        )
        for (batch, goal), theirs in zip(batches.items(), peers, strict=True):
            remark = f"Keras at batch {batch}; `predict` alone takes {float(theirs.output):.1f} s"
            yield Row("CBF-IDS scoring", f"{size:,} rows", ours, theirs, goal, remark)

    ours = measure(
        "nids", "train", "it", "--dataset", "nsl-kdd", "--model", "cbf-ids", "--protocol", "random", cwd=root
    )
    accuracy, theirs = read_json(project.metrics("it"))["accuracy"], Cost(PAPER_EPOCHS * epoch, 0)
    remark = f"{accuracy:.2%}, from the raw files"
    yield Row(
        f"Time to {PAPER_ACCURACY:.2%}", "NSL-KDD", ours, theirs, 15, remark, accuracy >= PAPER_ACCURACY
    )


def plain_rows(root: Path) -> Iterator[Row]:
    found: dict[Cost, tuple[float, float]] = {}  # the time of the fit alone, and the accuracy

    def train(*command: object) -> Cost:
        cost = measure(*command, "train", "it", cwd=root)
        found[cost] = _run(project)["train_seconds"], _accuracy(project)
        return cost

    project = _project(root, *dict.fromkeys(dataset for dataset, *_ in NETWORKS.values()))
    for title, (dataset, format, settings) in NETWORKS.items():
        for size in (SMALL, LARGE):
            _experiment(project, dataset, format, **settings, max_rows=size)
            ours, theirs = in_turns(partial(train, "nids", "stage"), partial(train, *PLAIN))
            (own_seconds, own), (their_seconds, their) = found[ours], found[theirs]
            remark = f"fit alone {their_seconds / own_seconds:.2f}×; accuracy {own:.1%} against {their:.1%}"
            yield Row(f"{title} training", f"{_run(project)['train_rows']:,} rows", ours, theirs, 1.5, remark)

    for steps in (400, 3_000):
        entry = _experiment(project, "cicids2017", "cicflowmeter", "fast", sampler="acgan", gan_steps=steps)
        ours, theirs = in_turns(
            partial(stages, root, f"resample {entry.train_on}"),
            partial(measure, *PLAIN, "resample", entry.train_on, cwd=root),
        )
        yield Row("ACGAN training", f"{steps:,} steps", ours, theirs, 1.5)
