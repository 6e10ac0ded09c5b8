import json
import random
import shutil

import psutil
import pytest

import nidsline
from nidsline.project.folder import SHIPPED, Project, load_yaml
from orchestration.watching import until
from support import Workspace

RESULT = "reports/tuning/trees.json"
LOSS = """
from torch import nn

class Smooth(nn.CrossEntropyLoss):
    def __init__(self, amount=0.0):
        super().__init__(label_smoothing=amount)
"""


@pytest.fixture(scope="module")
def tuned_once(trained_once, tmp_path_factory):
    folder = shutil.copytree(trained_once.root.parent, tmp_path_factory.mktemp("tuned") / "a", symlinks=True)
    workspace = Workspace(folder / trained_once.root.name)
    workspace.nids("tune", "trees", "--trials", 12, "--jobs", 1)
    return workspace


@pytest.fixture
def tuned(tuned_once, tmp_path):
    shutil.copytree(tuned_once.root.parent, tmp_path, symlinks=True, dirs_exist_ok=True)
    return Workspace(tmp_path / tuned_once.root.name)


def test_the_best_trial_becomes_an_experiment_with_its_lineage_and_a_page(tuned_once):
    found, params = tuned_once.json(RESULT), Project(tuned_once.root).params()
    own, chosen = (params.experiments[name].settings.model_dump() for name in ("trees", "trees-tuned"))
    best = max(found["trials"], key=lambda trial: trial["score"])
    assert len(found["trials"]) == 12 and found["trials"][0]["settings"].items() <= own.items()
    assert best["settings"] == found["best"] and chosen == own | found["best"]
    assert {trial["state"] for trial in found["trials"]} == {"complete", "pruned"}

    classes = tuned_once.json("reports/metrics/trees-tuned.json")["validation"]["classes"].values()
    weighted = [(each["f1"], min(each["support"], 30)) for each in classes]
    assert best["score"] == pytest.approx(sum(f1 * n for f1, n in weighted) / sum(n for _, n in weighted))

    assert "tune@trees" in tuned_once.nids("lineage", "trees-tuned").stdout
    tuned_once.nids("lineage", "trees-tuned", "--verify")
    pages = tuned_once.root / "reports/pages"
    assert "pages/tuning/trees.html" in (pages / "experiments/trees-tuned.html").read_text()
    assert "pages/tuning/trees.html" in (pages.parent / "index.html").read_text()
    assert "pages/experiments/trees-tuned.html" in (pages / "tuning/trees.html").read_text()
    assert (pages / "tuning/trees/trials-simulated.csv").exists() == found["simulated"]
    tuned_once.dvc("status", "--quiet")


def test_shuffling_the_test_labels_changes_no_trial(tuned, tuned_once):
    [file] = (tuned.root / "data/raw/kdd").rglob("KDDTest+.txt")
    rows = [line.rsplit(",", 2) for line in file.read_text().splitlines()]
    labels = random.Random(0).sample([row[1] for row in rows], len(rows))
    file.unlink()
    file.write_text("".join(f"{row[0]},{label},{row[2]}\n" for row, label in zip(rows, labels, strict=True)))
    shutil.rmtree(tuned.root / ".checkpoints")
    assert "trial 11" in tuned.nids("tune", "trees", "--jobs", 1).stderr
    assert tuned.json(RESULT)["trials"] == tuned_once.json(RESULT)["trials"]
    before, after = (each.json("reports/metrics/trees-tuned.json") for each in (tuned_once, tuned))
    assert after["accuracy"] < before["accuracy"] - 0.2


@pytest.mark.slow
def test_two_workers_that_are_killed_and_resumed_give_the_same_result(tuned, tuned_once, monkeypatch):
    monkeypatch.setenv("NIDSLINE_JOBS", "2")
    shutil.rmtree(trials := Project(tuned.root).trials("trees"))
    (tuned.root / RESULT).unlink()
    with tuned.start("stage", "tune", "trees") as stage:
        until(lambda: any(trials.glob("*/result.json")) or stage.poll() is not None)
        workers = psutil.Process(stage.pid).children()
        stage.kill()
        stage.communicate(timeout=20)  # which the workers would hold up, if they lived on
    assert len(workers) >= 2 and not (tuned.root / RESULT).exists()
    assert "(reused)" in tuned.nids("stage", "tune", "trees").stderr
    assert tuned.json(RESULT) == tuned_once.json(RESULT)


@pytest.mark.slow
def test_a_plug_ins_options_are_tuned_from_a_notebook(trained, monkeypatch):
    monkeypatch.setenv("NIDSLINE_JOBS", "1")
    (trained.root / "mine.py").write_text(LOSS)
    options = ("--model", "dnn", "--protocol", "official", "--set", "epochs=3", "--no-run")
    trained.nids("train", "net", "--dataset", "kdd", *options)
    space = {"loss": ["mine:Smooth"], "loss_options.amount": {"low": 0.0, "high": 0.3}}
    table = nidsline.open_project(trained.root).tune("net", trials=4, space=space, objective="macro_f1")
    scores = [trial["score"] for trial in trained.json("reports/tuning/net.json")["trials"]]
    assert len(set(scores)) > 1 and table["validation_macro_f1"][1] == pytest.approx(max(scores))
    (trained.root / "mine.py").write_text(LOSS + "# edited")
    assert "tune@net" in json.loads(trained.dvc("status", "--json").stdout)


def test_an_amended_experiment_is_not_replaced_and_removal_takes_the_tuning(tuned):
    tuned.nids("train", "trees-tuned", "--set", "rounds=11", "--no-run")
    before = tuned.contents()
    assert "--name" in tuned.nids("tune", "trees", ok=False).stderr and tuned.contents() == before
    tuned.nids("train", "trees", "--protocol", "random", "--no-run")
    assert (project := Project(tuned.root)).params().tunings["trees"].split == "kdd-random"
    assert "tunings.trees" in tuned.nids("remove", "trees").stdout
    assert not project.tuning("trees").exists() and not project.trials("trees").exists()


def test_an_upgrade_adds_the_stage_beside_a_users_own_of_that_name(tmp_path):
    stages = "vars: [{run: nids stage}, {experiments: {}}]\nstages:\n  tune: {cmd: python mine.py}\n"
    (tmp_path / "dvc.yaml").write_text(stages)
    (tmp_path / "params.yaml").write_text("experiments: {}\n")
    Project(tmp_path).restore()
    own, shipped = (load_yaml((folder / "dvc.yaml").read_text()) for folder in (tmp_path, SHIPPED))
    assert own["stages"]["tune"] == shipped["stages"]["tune"] and own["vars"][1]["tunings"] == {}
    assert own["stages"]["my-tune"] == {"cmd": "python mine.py"}
