"""The package works away from its checkout, and away from the network."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from nidsline.project.create import FILES
from release.conftest import PARAMS
from retraining.traffic import drop, with_new_attack
from support import run

CHECKOUT = Path(__file__).parents[2]
slow = pytest.mark.skipif("NIDSLINE_RELEASE" not in os.environ, reason="NIDSLINE_RELEASE is not set")

SMALLEST = """
simulated: {nsl-kdd: {rows: 500}}
datasets: {a: {source: data/simulated/nsl-kdd}}
splits: {s: {dataset: a}}
experiments: {trees: {model: boosted, rounds: 3, split: s, train_on: s, code: pipeline/nidsline/detectors}}
"""
EVERYTHING = """
set -e
ip link set lo up
until_said() { until grep -q "$1" log; do kill -0 $!; sleep 0.2; done; }
dvc repro
sed -i 's/rounds: 3/rounds: 4/' params.yaml
nids run trees
nids retrain trees --inbox ../first
nids schedule trees --inbox ../second --interval 5s > log 2>&1 &
until_said "fixed test rows"
kill $!; wait
: > log
nids serve trees > log 2>&1 &
until_said Serving
python -c "import httpx; httpx.get('http://127.0.0.1:8000/model', trust_env=False).raise_for_status()"
kill $!; wait
"""


def test_what_init_copies_is_packed():
    targets = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]
    for name in (*FILES, "flows"):
        assert targets["wheel"]["force-include"][name] == f"nidsline/shipped/{name}"
        assert f"/{name}" in targets["sdist"]["include"]


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=slow)])
def test_an_installed_package_makes_a_project_that_runs(source, tmp_path):
    """The new environment borrows this one's libraries."""
    run(sys.executable, "-m", "venv", "--without-pip", venv := tmp_path / "venv")
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    next(venv.glob("lib/*/site-packages")).joinpath("libraries.pth").write_text("\n".join(libraries))
    wanted = f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, CHECKOUT)
        wanted = next(tmp_path.glob("*.whl"))
    run(venv / "bin/python", "-m", "pip", "install", "--no-deps", "--ignore-installed", wanted)

    run(venv / "bin/nids", "init", root := tmp_path / "project")
    (root / "params.yaml").write_text(SMALLEST)
    variables = os.environ | {"PATH": f"{venv / 'bin'}{os.pathsep}{os.defpath}"}
    subprocess.run([venv / "bin/python", "-m", "dvc", "repro"], cwd=root, env=variables, check=True)
    assert (root / "pipeline/nidsline").resolve().is_relative_to(venv)
    assert json.loads((root / "reports/metrics/trees.json").read_text())["accuracy"] > 0.7
    assert "trees" in (root / "reports/index.html").read_text()


@slow
def test_nothing_calls_beyond_loopback(empty, tmp_path):
    (empty.root / "params.yaml").write_text(PARAMS)
    for seed, inbox in enumerate(("first", "second"), 1):
        drop(tmp_path / inbox, f"{inbox}.csv", with_new_attack(seed=seed))
    # The tests' own environment turns telemetry off, which the product must do by itself.
    plain = ("env", "-u", "DVC_NO_ANALYTICS", "-u", "DO_NOT_TRACK", "-u", "CI")
    watched = ("strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg", "-o", "calls")
    run(*plain, "unshare", "-rn", *watched, "bash", "-c", EVERYTHING, cwd=empty.root, timeout=1200)
    calls = re.findall(r'sin6?_port=htons\((\d+)\)[^"]*"([^"]+)"', (empty.root / "calls").read_text())
    assert {address for _, address in calls} == {"127.0.0.1"}
    assert "53" not in dict(calls)
