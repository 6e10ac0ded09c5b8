"""A name means one model to every command, and an id means one model for good."""

import json
import shutil
import subprocess
import sys

import httpx
import pytest

import logs
from support import run

TRAFFIC = "data/raw/office/conn.log"
NETWORK = """
import pathlib
from torch import nn

pathlib.Path({marker!r}).touch()

class Net(nn.Linear):
    def forward(self, x):
        return {sign}super().forward(x)
"""


def test_score_serve_lineage_and_python_agree_through_training_promotion_and_rollback(office):
    program = "import nidsline; print(nidsline.load('odd').id)"
    with (
        office.start("serve", "odd", "--port", 0) as server,
        office.start("score", "odd", "-", "--to", "jsonl", stdin=subprocess.PIPE) as pipe,
    ):

        def answer():
            print(json.dumps(logs.office(1)[0]), file=pipe.stdin, flush=True)
            [id] = {
                office.model("odd", TRAFFIC),
                json.loads(pipe.stdout.readline())["model"],
                httpx.get(f"{address}model", trust_env=False, timeout=60).json()["model"],
                json.loads(office.nids("lineage", "odd", "--json").stdout)["model"],
                run(sys.executable, "-c", program, cwd=office.root).stdout.strip(),
            }
            return id

        try:
            address = server.stdout.readline().split()[-1]
            first = answer()
            office.nids("train", "odd", "--set", "seed=1")
            assert (second := answer()) != first
            shutil.copytree(office.root / "models/odd", office.root / "registry/odd/0")
            (office.root / "registry/odd/current").write_text("0\n")  # as a first promotion leaves it
            assert "stays deployed" in office.nids("train", "odd", "--set", "seed=2").stderr
            assert answer() == second
            office.nids("promote", "odd")
            assert answer() not in (first, second)
            office.nids("rollback", "odd")
            assert answer() == second
        finally:
            server.terminate()
            pipe.stdin.close()


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.slow
def test_a_removed_model_never_answers_again_but_can_be_traced(office, by_hand):
    removed = office.model("odd", TRAFFIC)
    shutil.copytree(office.root / "models/odd", office.root / "registry/odd/0")
    (office.root / "registry/odd/current").write_text("0\n")
    if by_hand:
        params = office.root / "params.yaml"
        params.write_text(params.read_text().partition("experiments:")[0] + "experiments: {}\nrepeats: {}\n")
    else:
        office.nids("remove", "odd")
    assert "no experiment 'odd'" in office.nids("score", "odd", TRAFFIC, ok=False).stderr
    office.nids("train", "odd", "--dataset", "office", "--model", "novelty", "--set", "prototypes=32")
    assert office.model("odd", TRAFFIC) == office.model("models/odd", TRAFFIC) != removed
    office.nids("lineage", removed, "--verify")


@pytest.mark.slow
def test_a_committed_model_is_found_after_it_was_trained_anew(office, tmp_path):
    first, commit = office.model("odd", TRAFFIC), office.git("rev-parse", "HEAD").stdout.strip()
    later = logs.write(tmp_path / "later.log", logs.office(seed=1))
    office.nids("data", "add", "office", later, "--label-all", "Benign")
    office.nids("train", "odd")
    office.commit()
    assert f"is in commit {commit}" in office.nids("lineage", first).stdout
    found = json.loads(office.nids("lineage", first, "--verify", "--json").stdout)
    assert (found["commit"], found["steps"][-1]["stage"]) == (commit, "evaluate")
    assert {link["state"] for link in found["links"]} == {"intact"}
    assert office.model(first, TRAFFIC) == first
    office.git("checkout", "--quiet", commit)
    assert office.model("odd", TRAFFIC) == first
    assert "No model of this project" in office.nids("lineage", "odd@00000000", ok=False).stderr


@pytest.mark.slow
def test_an_own_network_scores_as_trained_and_runs_elsewhere_only_on_request(trained, empty, tmp_path):
    marker, traffic = tmp_path / "ran", trained.root / "data/raw/kdd/KDDTest+.txt"
    (trained.root / "mine.py").write_text(NETWORK.format(marker=str(marker), sign=""))
    trained.nids("train", "trees", "--model", "mine:Net", "--set", "epochs=1")
    scores = trained.nids("score", "trees", traffic).stdout
    sent = shutil.copytree(trained.root / "models/trees", tmp_path / "sent")
    shutil.copy(trained.root / "mine.py", tmp_path)
    (trained.root / "mine.py").write_text(NETWORK.format(marker=str(marker), sign="-"))
    assert trained.nids("score", "trees", traffic).stdout == scores

    marker.unlink()
    for folder in (tmp_path, sent, empty.root):
        assert "--trust-code" in run("nids", "score", sent, traffic, cwd=folder, ok=False).stderr
    assert not marker.exists()
    assert run("nids", "score", sent, traffic, "--trust-code", cwd=sent).stdout == scores
