import os
import random
import shutil
import subprocess
import time
from contextlib import suppress

import pytest

import nidsline
from nidsline.papers import NAMES
from nidsline.project.folder import Project
from nidsline.registry.registry import Registry
from orchestration.watching import descendants, gone, started, until
from retraining.traffic import OPTIONS, drop, text, with_new_attack
from support import Workspace

KILLS = int(os.environ.get("NIDSLINE_KILLS", 1))


def test_a_schedule_fires_picks_up_a_new_file_and_promotes(trained, server, tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_RUNNER_POLL_FREQUENCY", "1")
    (inbox := tmp_path / "inbox").mkdir()
    command = ("nids", "schedule", "trees", "--inbox", inbox, "--interval", "5s", *OPTIONS)
    with started(tmp_path / "log", *command, cwd=trained.root) as schedule:
        until(lambda: "Serving retrain/trees" in schedule.log.read_text(), schedule)
        drop(inbox, "monday.csv", with_new_attack())
        until(lambda: "Promoted" in schedule.log.read_text(), schedule)
        children = descendants(schedule)
        schedule.terminate()
        schedule.wait()
    until(lambda: gone(children))
    assert Registry(Project(trained.root), "trees").current() == 1
    server.find("flow_runs", lambda runs: any(run["auto_scheduled"] and run["start_time"] for run in runs))
    server.find(
        "deployments",
        lambda found: all(
            each["paused"] or not each["schedules"][0]["active"] for each in found if each["name"] == "trees"
        ),
    )
    assert "Traceback" not in schedule.log.read_text()


def test_every_paper_and_retraining_have_a_deployment(empty, server, tmp_path):
    with started(tmp_path / "log", "nids", "schedule", cwd=empty.root) as schedule:
        until(lambda: "Serving" in schedule.log.read_text(), schedule)
        server.find("deployments", lambda found: {*NAMES, "on-request"} <= {each["name"] for each in found})


@pytest.mark.slow
def test_a_retraining_killed_at_random_moments_loses_nothing(trained, server, tmp_path, monkeypatch):
    """Every fourth is killed with a server of its own, which the next run then starts from."""
    file = drop(tmp_path / "inbox", "monday.csv", records := with_new_attack())
    command = ("retrain", "trees", "--inbox", file.parent, *OPTIONS)

    def copy():
        project = Workspace(shutil.copytree(trained.root, tmp_path / "copy", symlinks=True))
        return project, Registry(Project(project.root), "trees")

    project, registry = copy()
    old, began = nidsline.load(registry.deployed()).id, time.monotonic()
    assert "Drift: 1 features moved" in project.nids(*command).stdout
    seconds, new = time.monotonic() - began, nidsline.load(registry.deployed()).id
    assert new != old
    server.find("artifacts", bool, artifacts={"key": {"any_": ["retrain-trees"]}})

    moments, kills = random.Random(0), 0
    while kills < KILLS:
        shutil.rmtree(project.root)
        project, registry = copy()
        monkeypatch.setenv("PREFECT_API_URL", server.address)
        if own_server := kills % 4 == 3:
            monkeypatch.delenv("PREFECT_API_URL")
        moment = seconds * (1 + own_server) * moments.random() ** 0.5  # more often late: the start is imports
        with started(tmp_path / "log", "nids", *command, cwd=project.root) as process:
            with suppress(subprocess.TimeoutExpired):
                assert process.wait(moment) == 0
                seconds *= 0.8  # it ended first, which does not count
                continue
            process.kill()
        kills += 1
        print(
            f"Killed at {moment:.1f} s:",
            registry.batches.numbers(),
            registry.models.numbers(),
            registry.current(),
        )
        assert nidsline.load(registry.deployed()).id in (old, new)
        project.nids(*command)
        assert nidsline.load(registry.deployed()).id == new
        assert [decision["outcome"] for decision in registry.decisions()] == ["promoted"]
        assert file.read_bytes() == (registry.batches[1] / file.name).read_bytes() == text(records)
        assert not registry.batches.unversioned() + registry.models.unversioned()
        project.nids("lineage", "trees", "--verify")
