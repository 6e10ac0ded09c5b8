"""Nobody's silence makes an attack benign, and a batch records what labelled it."""

import gzip
import hashlib
import json
from dataclasses import replace

import polars as pl
import pytest

import logs
from nidsline.project.folder import Project
from nidsline.registry.registry import Registry
from nidsline.retraining import summary
from nidsline.retraining.policy import Policy
from nidsline.retraining.run import Retraining


@pytest.fixture
def retraining(office, tmp_path):
    return Retraining(Registry(Project(office.root), "odd"), tmp_path / "inbox", Policy(label_all="Benign"))


def alerts(project, log):
    """The attacker's and the others'."""
    scores = pl.read_csv(project.nids("score", "odd", log, "--alerts-only").stdout.encode())
    return (found := (scores["src_ip"] == logs.ATTACKER).sum()), len(scores) - found


def test_an_unreviewed_attack_is_held_and_still_detected_until_it_is_released(office, tmp_path):
    log = logs.write(tmp_path / "inbox/day.log", logs.attacked(logs.office(4000, 1), 500))
    found, _ = alerts(office, log)
    retrain = ("retrain", "odd", "--inbox", log.parent, "--label-all", "Benign")
    assert "held for review" in office.nids(*retrain).stdout
    held = pl.read_csv(office.root / "data/batches/odd/1/held-for-review.csv")
    assert (held["src_ip"] == logs.ATTACKER).sum() == 500
    assert alerts(office, log)[0] >= found > 400

    office.nids(*retrain, "--reconsider", "--reviewed")
    assert alerts(office, log)[0] < found / 2
    office.nids("lineage", "odd", "--verify")


def test_the_advice_to_release_rows_names_the_earlier_batches_that_it_would_touch(retraining):
    for seed in (1, 2):
        logs.write(retraining.inbox / f"{seed}.log", logs.attacked(logs.office(1000, seed), 100 + seed))
        said = list(summary.lines(retraining.run()))[-1]
        assert said.endswith("earlier batches: 1.") == (seed == 2)


def test_an_attack_is_held_in_records_without_addresses(office, retraining):
    flows = logs.attacked(logs.office(4000, 1), 500)
    anonymous = [{key: value for key, value in flow.items() if not key.startswith("id.")} for flow in flows]
    logs.write(retraining.inbox / "day.log", anonymous)
    log = logs.write(retraining.inbox.parent / "named.log", flows)
    found, _ = alerts(office, log)
    assert retraining.run()["rows"]["set aside: held for review"] > 400
    assert alerts(office, log)[0] >= 0.9 * found


def test_an_ordinary_day_is_learned_whole(retraining):
    logs.write(retraining.inbox / "day.log", logs.office(2000, 1))
    decision = retraining.run()
    assert decision["outcome"] in ("kept", "promoted") and not decision["review"]


def test_a_batch_is_not_new_once_it_is_compressed(retraining):
    file = logs.write(retraining.inbox / "day.log", logs.office(300, 1))
    retraining.run()
    file.with_suffix(".log.gz").write_bytes(gzip.compress(file.read_bytes()))
    assert not retraining.due()


def test_drift_is_learned_while_an_attack_among_it_is_not(office, retraining):
    log = logs.write(retraining.inbox / "day.log", logs.attacked(logs.office(8000, 1, longest=1.3), 500))
    found, others = alerts(office, log)
    assert retraining.run()["outcome"] == "promoted"
    after = alerts(office, log)
    assert after[0] >= 0.9 * found and after[1] < others / 2


def test_an_attack_from_every_host_at_once_is_not_taken_for_drift(retraining):
    flows = logs.office(4000, 1)
    for flow in flows[::8]:
        flow["duration"] += 60
    logs.write(retraining.inbox / "day.log", flows)
    assert retraining.run()["rows"]["set aside: held for review"] == pytest.approx(500, abs=10)


def test_a_rule_releases_just_its_rows(office, retraining, tmp_path):
    flows = logs.attacked(logs.attacked(logs.office(4000, 1), 300), 200, "10.0.9.9")
    logs.write(retraining.inbox / "day.log", flows)
    retraining.run()
    table = logs.rules(tmp_path / "backup.csv", "Benign", "10.0.9.9")
    replace(retraining, policy=Policy(label_table=str(table))).reconsider()
    held = pl.read_csv(office.root / "data/batches/odd/2/held-for-review.csv")["src_ip"]
    assert [(held == host).sum() for host in (logs.ATTACKER, "10.0.9.9")] == [300, 0]
    assert retraining.run()["batches"] == [2]


@pytest.mark.slow
def test_a_batch_keeps_the_table_that_labelled_it(office, tmp_path):
    incident = logs.write(tmp_path / "incident.log", logs.attacked(logs.office(seed=2), 200, "10.0.9.9"))
    scan, bot = logs.rules(tmp_path / "scan.csv", "Scan", "10.0.9.9"), logs.rules(tmp_path / "bot.csv", "Bot")
    office.nids("data", "add", "office", incident, "--label-table", scan, "--label-all", "Benign")
    office.nids("train", "trees", "--dataset", "office", "--set", "rounds=10")
    bots = logs.write(tmp_path / "bots.log", logs.attacked(logs.office(seed=4), 200))
    office.nids("data", "add", "office", bots, "--label-table", bot, "--label-all", "Benign")
    logs.write(tmp_path / "inbox/day.log", logs.with_slow_attack(seed=3))
    registry = Registry(Project(office.root), "trees")
    assert Retraining(registry, tmp_path / "inbox", Policy(label_all="Benign")).run()["outcome"] == "promoted"

    steps = json.loads(office.nids("lineage", "trees", "--verify", "--json").stdout)["steps"]
    [batch] = [step for step in steps if step["stage"] == "batch"]
    assert batch["labels"] == {"Benign": 800, "Bot": 200}
    [used] = [
        path for path, sha in batch["inputs"].items() if sha == hashlib.sha256(bot.read_bytes()).hexdigest()
    ]
    logs.rules(office.root / used, "Other")
    assert f"{used} (changed)" in office.nids("lineage", "trees", "--verify", ok=False).stderr


def test_a_later_commits_batch_is_not_learned_after_a_git_checkout(office, retraining):
    file = logs.write(retraining.inbox / "day.log", logs.office(2000, 1))
    retraining.run()
    office.commit()
    file.unlink()
    office.git("checkout", "--quiet", "HEAD~1")
    assert not retraining.due()
    assert office.git("status", "--short").stdout == ""
