"""DVC alone runs a clone or a queued experiment, and notices which stages a change of code affects."""

import re
import shutil
import subprocess

import pytest

from nidsline.project.dvc import environment
from nidsline.project.folder import PACKAGE, SHIPPED
from orchestration.watching import until
from support import Workspace, run


def stages_run(output):
    return {name.partition("@")[0] for name in re.findall("Running stage '(.*)'", output)}


def test_a_clone_needs_only_dvc(office, tmp_path):
    office.dvc("remote", "add", "--default", "store", tmp_path / "store")
    office.commit()
    office.dvc("push")
    run("git", "clone", "--quiet", office.root, tmp_path / "clone")
    (clone := Workspace(tmp_path / "clone")).dvc("pull")
    assert stages_run(clone.dvc("repro").stdout) == {"fingerprint", "report"}
    clone.dvc("status", "--quiet")
    assert clone.git("status", "--short").stdout == ""


@pytest.mark.slow
def test_a_queued_experiment_runs(office):
    for key, value in (("user.name", "Test"), ("user.email", "test@example.org")):
        office.git("config", key, value)
    office.dvc("exp", "run", "--queue", "--name", "fewer", "-S", "experiments.odd.prototypes=8")
    office.dvc("exp", "run", "--run-all")
    until(lambda: "0 active, 0 idle" in (status := office.dvc("queue", "status").stdout) and status)
    office.dvc("exp", "apply", "fewer")
    assert office.json("models/odd/model.json")["settings"]["prototypes"] == 8


@pytest.mark.parametrize(
    ("file", "stale"),
    [
        ("cli/data.py", set()),
        ("report/templates/page.html", {"report"}),
        ("resampling/smote.py", {"report"}),
        ("detectors/novelty.py", {"train", "evaluate", "report"}),
    ],
)
@pytest.mark.slow
def test_an_upgrade_reruns_just_the_stages_whose_code_it_changes(office, tmp_path, file, stale):
    installed = shutil.copytree(PACKAGE, tmp_path / "site/nidsline")
    (installed / "shipped").mkdir()
    shutil.copy(SHIPPED / "dvc.yaml", installed / "shipped")
    (tmp_path / "link").symlink_to(installed)
    (tmp_path / "link").replace(office.root / "pipeline/nidsline")
    with (installed / file).open("a") as changed:
        changed.write("\n")
    variables = environment() | {"PYTHONPATH": str(installed.parent)}
    done = subprocess.run(["dvc", "repro"], cwd=office.root, env=variables, capture_output=True, text=True)
    assert stages_run(done.stdout) == {"fingerprint", *stale}, done.stderr
    office.dvc("status", "--quiet")
