"""A project that release 0.3.0 made, with that release's own code from the repository's history."""

import io
import subprocess
import sys
import tarfile

import polars as pl
import pytest

import logs
from nidsline.project.folder import SHIPPED, load_yaml
from support import Workspace, run

RELEASE = "598c37f"
NETWORK = "from torch import nn\n\nclass Net(nn.Linear):\n    pass\n"
OWN_STAGE = """
  # Mine.
  count:
    cmd: wc -c reports/metrics/trees.json > count.txt
    deps: [reports/metrics/trees.json]
    outs:
      - count.txt: {cache: false}
"""
RETRAIN = """
from pathlib import Path
from nidsline.orchestration.retraining import Policy, Registry, Retraining
from nidsline.project.folder import Project
decision = Retraining(Registry(Project.find(), "trees"), Path("../inbox"), Policy(label_all="Benign")).run()
assert decision["outcome"] == "promoted", decision
"""


@pytest.fixture
def released(tmp_path, monkeypatch):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=SHIPPED, capture_output=True)
    if archive.returncode:
        pytest.skip("this copy of the repository lacks its history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path / "release", filter="data")
    with monkeypatch.context() as old:
        old.setenv("PYTHONPATH", str(tmp_path / "release/pipeline"))
        project = Workspace.create(tmp_path / "project")
        log = logs.write(tmp_path / "conn.log", logs.attacked(logs.office(2000), 300))
        labels = ("--label-table", logs.rules(tmp_path / "rules.csv", "Bot"), "--label-all", "Benign")
        project.nids("data", "add", "office", log, *labels)
        (project.root / "mine.py").write_text(NETWORK)
        project.nids("train", "trees", "--dataset", "office", "--set", "rounds=10")
        project.nids("train", "own", "--dataset", "office", "--model", "mine:Net", "--set", "epochs=1")
        logs.write(tmp_path / "inbox/new.log", logs.with_slow_attack(seed=1))
        run(sys.executable, "-c", RETRAIN, cwd=project.root)
        with (project.root / "dvc.yaml").open("a") as file:
            file.write(OWN_STAGE)
        project.commit()
        before = {name: scores(project, name) for name in ("trees", "models/trees", "own")}
    return project, before


def scores(project, name):
    return pl.read_csv(project.nids("score", name, "../inbox/new.log").stdout.encode())


def test_a_released_project_scores_the_same_verifies_and_runs(released, tmp_path):
    project, before = released
    assert "Brought dvc.yaml up to date" in project.nids("--help").stderr
    text = (project.root / "dvc.yaml").read_text()
    shipped, own = (load_yaml(each) for each in ((SHIPPED / "dvc.yaml").read_text(), text))
    assert own == shipped | {"stages": shipped["stages"] | load_yaml(OWN_STAGE)} and "# Mine." in text
    for name, expected in before.items():
        same = ["line", "label", "attack_score", "model"]
        assert scores(project, name)[same].equals(expected[same])
        project.nids("lineage", name, "--verify")

    (project.root / "mine.py").write_text(NETWORK + "# edited")
    assert scores(project, "own")["attack_score"].equals(before["own"]["attack_score"])
    logs.write(tmp_path / "inbox/later.log", logs.with_slow_attack(seed=2))
    project.nids("retrain", "trees", "--inbox", "../inbox", "--label-all", "Benign")
    assert project.json("reports/retraining/trees/0002.json")["files"] == ["later.log"]
    project.nids("rollback", "trees")

    other = logs.write(tmp_path / "tue/conn.log", logs.attacked(logs.office(seed=3)))
    project.nids("data", "add", "office", other, "--label-all", "Scan")
    project.dvc("repro")
    project.dvc("status", "--quiet")
    project.nids("lineage", "trees", "--verify")
    assert (project.root / "count.txt").exists()
    expected = {("conn.log", "Benign"): 2000, ("conn.log", "Bot"): 300, ("add-2/conn.log", "Scan"): 700}
    assert project.labels("office") == expected
