"""Whole retrainings, run in this process. Those that need Prefect are in `orchestration`."""

import gzip
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path

import polars as pl
import pytest

import nidsline
from nidsline.errors import UserError
from nidsline.lineage.steps import BatchStep, Lineage
from nidsline.project.folder import Project
from nidsline.registry.registry import Registry
from nidsline.retraining.policy import Policy
from nidsline.retraining.run import Retraining
from retraining.traffic import LABEL, OPTIONS, POLICY, drop, ordinary, shuffled, text, with_new_attack
from support import Workspace, run


def retraining_of(workspace, policy=POLICY):
    (inbox := workspace.root.parent / "inbox").mkdir(exist_ok=True)
    return Retraining(Registry(Project(workspace.root), "trees"), inbox, policy)


@pytest.fixture
def retraining(trained):
    return retraining_of(trained)


def serving(retraining):
    return nidsline.load(retraining.registry.deployed()).id


def learned_files(retraining):
    return [step.file for step in Lineage.read(retraining.registry.deployed()).all(BatchStep)]


def test_a_new_attack_is_learned_served_traced_and_rolled_back(trained, retraining):
    first, locked = serving(retraining), (trained.root / "dvc.lock").read_text()
    file = drop(retraining.inbox, "monday.csv", records := with_new_attack())
    decision = retraining.run()
    assert (decision["outcome"], decision["version"], decision["current"]) == ("promoted", 1, first)
    assert "duration" in decision["drift"]["features"]
    assert list(decision["drift"]["new_attacks"]) == ["apache2"]
    assert decision["scores"]["new"]["rows"] == 300
    tested = trained.json("reports/metrics/trees.json")
    del tested["validation"]
    assert decision["scores"]["frozen"]["current"] | {"simulated": decision["simulated"]} == tested
    assert trained.json("reports/retraining/trees/0001.json") == decision
    assert file.read_bytes() == text(records)
    assert (trained.root / "dvc.lock").read_text() == locked

    scored = pl.read_csv(trained.nids("score", "trees", file).stdout.encode())
    assert set(scored["model"]) == {decision["model"]}
    assert scored["alert"].filter([record[LABEL] == "apache2" for record in records]).mean() > 0.9
    traced = json.loads(trained.nids("lineage", "trees", "--json", "--line", "monday.csv:1000").stdout)
    assert traced["line"][-1] == {"step": "retrain@trees", "fate": "judged"}
    assert traced["steps"][-1]["rows"]["in"] == 3000
    assert "No new files" in trained.nids("retrain", "trees", "--inbox", retraining.inbox, *OPTIONS).stdout

    shutil.rmtree(trained.root / "models/trees")  # as `dvc repro` would
    assert first in trained.nids("rollback", "trees").stdout
    assert serving(retraining) == first
    assert not retraining.due()
    assert "no earlier model" in trained.nids("rollback", "trees", ok=False).stderr
    assert "monday.csv" in trained.nids("lineage", decision["model"]).stdout
    assert "rolled back" in trained.nids("decisions", "trees").stdout


def test_a_bad_batch_is_never_trained_on_and_a_good_one_always(retraining):
    first = serving(retraining)
    drop(retraining.inbox, "bad.csv", shuffled(with_new_attack()))
    assert retraining.run()["outcome"] == "quarantined"
    assert serving(retraining) == first
    assert not retraining.registry.models.folder.exists()
    for name, column in (("second.csv", 0), ("third.csv", 4)):
        drop(retraining.inbox, name, with_new_attack(seed=2 + column, column=column))
        assert retraining.run()["outcome"] == "promoted"
    assert learned_files(retraining) == ["second.csv", "third.csv"]

    with retraining.registry.changing():
        retraining.registry.roll_back()
    assert learned_files(retraining) == ["second.csv"]
    retraining.reconsider()
    assert retraining.run()["files"] == ["bad.csv", "third.csv"]


def test_attacks_labelled_as_benign_are_caught_by_the_fixed_test_rows(retraining):
    drop(retraining.inbox, "whitewash.csv", [[*r[:LABEL], "normal", "0"] for r in ordinary(12_000)])
    decision = retraining.run()
    new = decision["scores"]["new"]
    assert new["challenger"]["accuracy"] > new["current"]["accuracy"]
    assert decision["outcome"] == "quarantined"
    assert all("fixed test" in reason for reason in decision["reasons"])


def test_too_few_rows_wait_and_a_file_that_grows_gives_only_its_new_lines(retraining):
    records = with_new_attack()
    drop(retraining.inbox, "log.csv", records[:100])
    assert retraining.run()["outcome"] == "waiting"
    assert not retraining.due()
    assert replace(retraining, policy=replace(POLICY, min_rows=10)).due()
    drop(retraining.inbox, "log.csv", records)
    decision = retraining.run()
    assert (decision["outcome"], decision["batches"]) == ("promoted", [1, 2])
    assert sum(decision["rows"].values()) == len(records)


def test_damaged_files_are_reported_and_the_rest_go_on(trained, retraining, capsys):
    whole = text(with_new_attack(seed=2))
    bad = {
        "cut.csv": whole[: whole.index(b"\n", 50_000) + 30],
        "cut.csv.gz": gzip.compress(whole)[:9000],
        "empty.csv": b"",
        "noise.csv": bytes(range(256)) * 20,
        "unlabelled.csv": [record[:LABEL] for record in ordinary(seed=3)],
        "ids.csv": [[*record[:LABEL], f"flow-{n}", "0"] for n, record in enumerate(ordinary(seed=3))],
        "other.csv": next(trained.simulate("unsw-nb15", 200).iterdir()).read_bytes(),
        "again.csv": (trained.root / "data/raw/kdd/KDDTrain+.txt").read_bytes(),
        "later.csv.part": whole,
    }
    for name, content in (bad | dict.fromkeys(("good.csv", "its copy.csv"), with_new_attack())).items():
        drop(retraining.inbox, name, content)
    assert retraining.run()["files"] == ["good.csv"]
    said = capsys.readouterr().err
    assert [name for name in bad if f"Skipped {name}: " not in said] == []
    assert not retraining.due()
    assert "Skipped cut.csv: its last record is cut short" in capsys.readouterr().err
    drop(retraining.inbox, "cut.csv", whole)
    assert retraining.run()["files"] == ["cut.csv"]


def test_overlapping_runs_decide_once(retraining):
    drop(retraining.inbox, "monday.csv", with_new_attack())
    with ThreadPoolExecutor(2) as pool:
        decisions = [future.result() for future in [pool.submit(retraining.run) for _ in range(2)]]
    assert list(filter(None, decisions)) == retraining.registry.decisions()
    assert len(retraining.registry.decisions()) == 1
    assert retraining.registry.batches.numbers() == [1]


def test_a_run_cut_short_at_each_rename_is_completed_by_the_next(retraining, monkeypatch):
    """Each attempt gets one rename further than the last, in the folders that outlast a run."""
    drop(retraining.inbox, "monday.csv", with_new_attack())
    rename, registry, survived = os.replace, retraining.registry, set()
    watched = (registry.models.folder, registry.batches.folder, registry.log)

    def mortal(source, target):
        step = (target, len(registry.decisions()))
        if Path(target).parent in watched and step not in survived:
            survived.add(step)
            raise KeyboardInterrupt
        rename(source, target)

    monkeypatch.setattr(os, "replace", mortal)
    for attempt in count():
        assert attempt < 20
        assert serving(retraining)
        try:
            retraining.run()
            break
        except KeyboardInterrupt:
            pass
    assert attempt >= 6
    assert [decision["model"] for decision in registry.decisions()] == [serving(retraining)]
    assert not registry.models.unversioned() + registry.batches.unversioned()


def test_records_that_a_killed_dvc_left_empty_are_mended(trained, retraining):
    drop(retraining.inbox, "few.csv", ordinary(100))
    retraining.run()
    for name in (".dvc/tmp/rwlock", "data/batches/trees/1.dvc"):
        (trained.root / name).write_text("")
    assert not retraining.due()
    assert "md5" in (trained.root / "data/batches/trees/1.dvc").read_text()


def test_a_promoted_model_survives_push_clone_and_pull(trained, retraining, tmp_path):
    file = drop(retraining.inbox, "monday.csv", with_new_attack())
    promoted = retraining.run()["model"]
    trained.dvc("remote", "add", "--default", "store", tmp_path / "store")
    trained.commit()
    trained.dvc("push")
    run("git", "clone", "--quiet", trained.root, tmp_path / "clone")
    shutil.rmtree(trained.root)
    clone = Workspace(tmp_path / "clone")
    assert "dvc pull" in clone.nids("score", "trees", file, ok=False).stderr
    clone.dvc("pull")
    assert promoted in clone.nids("score", "trees", file).stdout
    assert not retraining_of(clone).due()
    for model, raw in (
        ("trees", "data/batches/trees/1/monday.csv"),
        ("models/trees", "data/raw/kdd/KDDTest+.txt"),
    ):
        clone.nids("lineage", model, "--verify")
        (clone.root / raw).write_bytes((clone.root / raw).read_bytes().replace(b"1", b"2", 1))
        assert f"{raw} (changed)" in clone.nids("lineage", model, "--verify", ok=False).stderr


@pytest.mark.slow
def test_a_split_that_moved_is_refused_until_its_own_model_serves(trained, retraining):
    drop(retraining.inbox, "monday.csv", with_new_attack())
    retraining.run()
    trained.nids("train", "trees", "--set", "split_seed=1", "--sampler", "smote")
    split = Lineage.read(retraining.registry.deployed()).split.name
    (trained.root / "data/splits" / split / "test/000001.parquet").write_text("more rows")
    drop(retraining.inbox, "tuesday.csv", with_new_attack(seed=2))
    with pytest.raises(UserError, match="nids promote trees"):
        retraining.run()
    trained.nids("promote", "trees")
    assert retraining.run()["outcome"] == "promoted"
    assert learned_files(retraining) == ["monday.csv", "tuesday.csv"]
    assert Lineage.read(retraining.registry.deployed())[-1].sampling["sampler"] == "smote"


def test_real_nsl_kdd(real_data, empty):
    empty.nids("data", "add", "nsl", real_data / "nsl-kdd/KDDTrain+.txt.gz")
    empty.nids("train", "trees", "--dataset", "nsl", "--set", "rounds=30")
    retraining = retraining_of(empty, Policy())
    content = gzip.decompress((real_data / "nsl-kdd/KDDTest+.txt.gz").read_bytes())
    drop(
        retraining.inbox,
        "shuffled.txt",
        shuffled([line.split(",") for line in content.decode().splitlines()]),
    )
    assert retraining.run()["outcome"] == "quarantined"
    drop(retraining.inbox, "KDDTest+.txt", content)
    decision = retraining.run()
    assert decision["outcome"] == "promoted"
    assert "service" in decision["drift"]["features"]


def test_unlabelled_rows_wait_for_a_label_and_are_then_learned(trained):
    benign = [[*r[:LABEL], "", *r[LABEL + 1 :]] for r in ordinary() if r[LABEL] == "normal"]
    drop((retraining := retraining_of(trained)).inbox, "quiet.csv", benign)
    assert retraining.run() is None
    assert "--label-all Benign" in retraining.registry.decisions()[-1]["reasons"][0]
    decision = retraining_of(trained, replace(POLICY, label_all="Benign")).run()
    assert sum(decision["rows"].values()) == len(benign)
    assert Lineage.read(retraining.registry.batches[1])[-1].labels == {"Benign": len(benign)}
