"""A capture goes wherever a log does."""

import gzip
import io
import json
import subprocess
import sys

import polars as pl
import pytest
from fastapi.testclient import TestClient

import nidsline
from capture.build import SECRET, meter, pcap, traffic
from nidsline.errors import UserError
from nidsline.project.folder import Project
from nidsline.registry.registry import Registry
from nidsline.retraining.policy import Policy
from nidsline.retraining.run import Retraining
from nidsline.server.app import create_app
from retraining.traffic import drop
from support import fitted, run

PACKETS = traffic(0, 3000)
FLOWS, COUNTS = meter(pcap(PACKETS))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With a model of the 2017 meter's flows, a capture, and the same packets rotated."""
    fitted(folder := tmp_path_factory.mktemp("input"), "cicids2017", 500)
    (folder / "whole.pcap").write_bytes(pcap(PACKETS))
    (folder / "rotated").mkdir()
    (folder / "rotated/x.pcap9.gz").write_bytes(gzip.compress(pcap(PACKETS[:1500])))
    (folder / "rotated/x.pcap10").write_bytes(pcap(PACKETS[1500:]))
    return folder


def test_the_command_python_and_the_api_score_its_flows(folder):
    done = run("nids", "score", "model", "whole.pcap", cwd=folder)
    scores, model = pl.read_csv(io.StringIO(done.stdout)), nidsline.load(folder / "model")
    assert (
        scores["line"].to_list() == FLOWS["line"].to_list() and scores["timestamp"].str.ends_with("Z").all()
    )
    assert "The meters differ" in done.stderr and COUNTS.summary() in done.stderr
    same = ["timestamp", "src_ip", "dst_port", "label"]
    assert model.score(folder / "rotated")[same].rows() == scores[same].rows()
    client = TestClient(create_app(lambda: model, 1, hosts=("testserver",)))
    answer = client.post("/score", files={"file": ("a.pcap", pcap(PACKETS))})
    assert pl.read_csv(answer.content)[same].equals(scores[same])


def test_a_pipe_is_scored_while_it_stays_open(folder):
    command = [sys.executable, "-m", "nidsline", "score", "model", "-", "--to", "jsonl"]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(pcap(PACKETS[:400]))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["line"] == meter(pcap(PACKETS[:400]))[0]["line"][0]
        process.kill()


def test_a_capture_with_no_flow_is_an_error(folder):
    (folder / "none.pcap").write_bytes(pcap([]))
    with pytest.raises(UserError, match="no IP traffic"):
        nidsline.load(folder / "model").score(folder / "none.pcap")


@pytest.mark.slow
def test_a_labelled_capture_trains_is_traced_to_its_packet_and_is_retrained_from(empty, folder, tmp_path):
    found = json.loads(empty.nids("inspect", folder / "rotated", "--json").stdout)
    assert (found["rows"], found["packets"]["in"]) == (len(FLOWS), len(PACKETS))
    (tmp_path / "rules.csv").write_text("label,protocol\nProbe,udp\n")
    empty.nids(
        "data",
        "add",
        "lab",
        folder / "rotated",
        "--label-table",
        tmp_path / "rules.csv",
        "--label-all",
        "Benign",
    )
    empty.nids("train", "lab", "--dataset", "lab", "--set", "rounds=5")
    assert "meters differ" not in empty.nids("score", "lab", folder / "whole.pcap").stderr

    tested = (
        pl.read_parquet(empty.root / "reports/predictions/lab.parquet")
        .filter(file="x.pcap10")
        .row(0, named=True)
    )
    assert FLOWS.filter(line=tested["line"] + 1500)["Timestamp"].item() == tested["timestamp"]
    assert "called" in empty.nids("lineage", "lab", "--line", f"x.pcap10:{tested['line']}").stdout
    made = (content for name, content in empty.contents().items() if "raw" not in name.parts)
    assert not any(SECRET in content for content in made)

    drop(tmp_path / "inbox", "new.pcap", pcap(packets := traffic(1, 1000)))
    decision = Retraining(
        Registry(Project(empty.root), "lab"), tmp_path / "inbox", Policy(label_all="Benign")
    ).run()
    assert sum(decision["rows"].values()) == len(meter(pcap(packets))[0])
