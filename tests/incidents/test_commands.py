"""`nids incidents` and `nids feedback`, from a log to a retrained model."""

import csv
import io
import json
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest

import nidsline
from incidents.network import HOST, PEER, found, office, parsed, serious, traffic
from nidsline.data.network import HOUR, workstation
from nidsline.errors import UserError
from nidsline.incidents import outputs, store
from nidsline.incidents.search import Search
from nidsline.project.folder import Project
from nidsline.reading.hints import Hints
from nidsline.reading.sources import find
from nidsline.registry.names import follow
from nidsline.registry.registry import Registry
from nidsline.retraining.policy import Policy
from nidsline.retraining.run import Retraining
from support import Workspace, read, run, simulated

BACKUP = "198.51.100.5"


def unlabelled(path):
    lines = path.read_text().splitlines()
    path.write_text("\n".join([*lines[:2], *(line.rpartition("\t")[0] for line in lines[2:])]) + "\n")
    return path


def odd_flows(t, count=400):
    """Which only their sizes give away."""
    return t.flows(t.random.uniform(0, 20 * HOUR, count), "10.0.1.7", "198.51.100.77", 443, 7e5, 3, "Worm")


@pytest.fixture(scope="module")
def watched_once(tmp_path_factory):
    """The model `net` knows a Monday with a worm. Tuesday has a beacon, a scan, a backup and that worm."""
    workspace = Workspace.create(tmp_path_factory.mktemp("watched") / "project")
    workspace.nids(
        "data", "add", "office", office(workspace.root.parent / "monday.log", odd_flows(traffic()))
    )
    workspace.nids("train", "net", "--dataset", "office", "--set", "rounds=20")
    t = traffic(1)
    flows = [
        t.flows(t.every(240), HOST, PEER, 443, 500, 900),
        t.flows(t.every(1, HOUR, HOUR + 300), "10.0.1.2", workstation(np.arange(300)), 443),
        t.flows(np.array([2.0 * HOUR]), "10.0.1.3", BACKUP, 443, 5e10, 1e5),
        odd_flows(t, 100),
    ]
    unlabelled(office(workspace.root.parent / "inbox/tuesday.log", *flows, seed=1, day=1))
    return workspace


@pytest.fixture
def watched(watched_once, tmp_path, monkeypatch):
    shutil.copytree(watched_once.root.parent, tmp_path, symlinks=True, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path / "project")
    return Workspace(tmp_path / "project")


def listed(project, *paths):
    paths = paths or [project.root.parent / "inbox"]
    incidents = found(*paths, deployed=follow("net"), project=Project(project.root))
    return {each["kind"]: each for each in incidents}


def test_behaviour_and_the_models_classes_come_in_one_list(watched):
    done = watched.nids(
        "incidents", log := watched.root.parent / "inbox/tuesday.log", "--model", "net", "--to", "jsonl"
    )
    incidents = parsed(done)
    assert sorted(serious(incidents)) == [
        ("Worm", "10.0.1.7"),
        ("beacon", HOST),
        ("scan", "10.0.1.2"),
        ("upload", "10.0.1.3"),
    ]
    assert len(incidents) == 4 and "4 incidents" in done.stderr
    assert [each["score"] for each in incidents] == sorted(
        (each["score"] for each in incidents), reverse=True
    )
    lines = log.read_text().splitlines()
    for each in incidents:
        assert each["model"] == nidsline.load("net").id and each["first_seen"].startswith("2024-03-02T")
        assert all(each["host"] in lines[record["line"] - 1] for record in each["records"])


def test_a_classifier_also_lists_flows_unlike_any_that_it_knows(watched):
    t = traffic()
    strange = t.flows(
        t.random.uniform(0, HOUR, 200), HOST, "198.51.100.1", 4444, 4e5, t.sizes(1e8, 200), proto="udp"
    )
    assert (
        listed(watched, office(watched.root.parent / "new.log", strange, seed=2))["unusual"]["host"] == HOST
    )


def test_the_metrics_count_attacking_hosts_and_false_incidents(watched_once):
    scores = watched_once.json("reports/metrics/net.json")["incidents"]
    assert (scores["attacking_hosts"], scores["hosts_found"], scores["false_serious_per_day"]) == (1, 1, 0)
    assert 0 < scores["seconds_to_detection"] < 6 * HOUR
    assert "incidents.hosts_found" in watched_once.dvc("metrics", "show").stdout


def test_a_benign_verdict_silences_just_that_behaviour(watched):
    before = listed(watched)
    watched.nids("feedback", "net", before["upload"]["id"], "--benign")
    assert listed(watched) == {kind: each for kind, each in before.items() if kind != "upload"}
    t = traffic()
    again = t.flows(np.array([9.0]), "10.0.1.3", BACKUP, 443, 9e10, 1e5)
    other = (
        t.flows(np.array([9.0]), "10.0.1.3", PEER, 443, 9e10, 1e5),
        t.flows(t.every(60), "10.0.1.3", BACKUP, 443, 500, 900),
    )
    later = listed(watched, office(watched.root.parent / "later.log", again, *other, day=5))
    assert {kind: each["peers"] for kind, each in later.items()} == {"upload": [PEER], "beacon": [BACKUP]}
    assert json.loads(watched.nids("lineage", "net", "--json").stdout)["feedback"]["rules"] == 1


def test_a_later_verdict_replaces_an_earlier_one(watched):
    id, project = listed(watched)["scan"]["id"], Project(watched.root)
    store.give_verdict(project, "net", id, "Benign")
    assert "scan" not in listed(watched)
    store.give_verdict(project, "net", id, "Recon")
    assert listed(watched)["scan"]["verdict"] == "Recon"
    rows, _ = read(watched.root.parent / "inbox/tuesday.log", label_tables=[project.feedback("net")])
    labelled = rows.drop_nulls("attack")
    assert 300 <= len(labelled) <= 310 and set(labelled["conn_state"]) == {"s0"}  # not the host's browsing


def test_an_incidents_rows_are_held_until_a_verdict_labels_them(watched):
    project = Project(watched.root)
    retraining = Retraining(
        Registry(project, "net"), watched.root.parent / "inbox", Policy(label_all="Benign")
    )
    retraining.run()
    held = pl.read_csv(watched.root / "data/batches/net/1/held-for-review.csv")
    calls = held.filter(dst_ip=PEER)
    assert len(calls) == 360 and not retraining.due()
    assert "beacon" in listed(watched)

    watched.nids("feedback", "net", *calls["incident"].unique(), "--label", "Botnet")
    assert retraining.due()
    decision = retraining.run()
    assert decision["batches"] == [2] and decision["drift"]["new_attacks"] == {"Botnet": 360}
    assert PEER not in (watched.root / "data/batches/net/2/held-for-review.csv").read_text()
    assert "data/batches/net/2/feedback.csv" in watched.json("data/batches/net/2/lineage.json")[0]["inputs"]
    assert not retraining.due()


def test_an_incidents_rows_are_held_though_a_file_has_too_few_to_show_it(watched, tmp_path):
    lines = (watched.root.parent / "inbox/tuesday.log").read_text().splitlines(keepends=True)
    header, calls = [x for x in lines if x[0] == "#"], [at for at, x in enumerate(lines) if PEER in x]
    retraining = Retraining(
        Registry(Project(watched.root), "net"), tmp_path / "hourly", Policy(label_all="Benign")
    )
    retraining.inbox.mkdir()

    def arrive(name, start, stop):
        (retraining.inbox / name).write_text("".join(header + lines[start:stop]))

    arrive("1.log", len(header), calls[8])
    arrive("2.log", calls[8], calls[-8])
    (retraining.inbox / "3.log").write_bytes(b"\0\1 damaged")
    retraining.receive_files()
    arrive("4.log", calls[-8], None)
    retraining.receive_files()
    held = (pl.read_csv(watched.root / f"data/batches/net/{n}/held-for-review.csv") for n in (1, 2, 3))
    assert [len(each.filter(dst_ip=PEER)) for each in held] == [8, 344, 8]


@pytest.mark.parametrize(
    ("id", "label", "cause"),
    [
        ("0123456789", "Scan", "No incident"),
        (None, "=cmd()", "cannot be a label"),
        (None, " ", "cannot be a label"),
    ],
)
def test_a_mistaken_verdict_is_refused_and_writes_nothing(watched, id, label, cause):
    with pytest.raises(UserError, match=cause):
        store.give_verdict(Project(watched.root), "net", id or listed(watched)["scan"]["id"], label)
    assert not (watched.root / "feedback").exists()


def test_a_pipe_gives_an_incident_when_it_opens_and_when_it_grows(tmp_path):
    t = traffic()
    log = office(
        tmp_path / "conn.log", t.flows(t.every(1, -2000, -1000), HOST, workstation(np.arange(1000)), 445)
    )
    lines = log.read_text().splitlines(keepends=True)
    with Workspace(tmp_path).start("incidents", "-", "--to", "ecs", stdin=subprocess.PIPE) as process:
        events = []
        for start, stop in ((0, 33), (33, 40), (40, 103), (103, 1003)):
            process.stdin.write("".join(lines[start:stop]))
            process.stdin.flush()
            events += [json.loads(process.stdout.readline())] if start != 33 else []
        assert process.communicate()[0] == "" and process.returncode == 0
    assert [each["nidsline"]["severity"] for each in events] == ["low", "medium", "high"]
    assert {each["event"]["id"] for each in events} == {found(log)[0]["id"]}
    assert (events[0]["source"]["ip"], events[0]["destination"]["port"]) == (HOST, 445)


def test_each_way_of_writing_is_known_again_and_no_other_file_is_overwritten(tmp_path):
    log = office(tmp_path / "=day.log", *traffic().attacks())
    incidents = list(map((search := Search(find(log, log.name))).record, search.ranked()))
    for kind, write in outputs.WRITERS.items():
        (tmp_path / kind).write_text(outputs.HEADERS.get(kind, "") + write(incidents))
        assert outputs.kind_held(tmp_path / kind) == kind
    rows = list(csv.DictReader(io.StringIO((tmp_path / "csv").read_text())))
    assert [row["reason"] for row in rows] == [each["reason"] for each in incidents]
    assert rows[0]["records"].startswith("'=day.log:")
    (notes := tmp_path / "notes.csv").write_text("mine\n")
    assert "not overwritten" in run("nids", "incidents", log, "-o", notes, ok=False).stderr
    assert "tried 800 hosts" in run("nids", "incidents", log, cwd=tmp_path).stdout


def test_a_file_without_endpoints_is_refused_with_the_cause(tmp_path):
    with pytest.raises(UserError, match="no start time and no source address"):
        found(simulated(tmp_path))
    with pytest.raises(UserError, match="no start time and no source address"):
        found(simulated(tmp_path), hints=Hints(timezone="UTC"))


def test_context_is_the_same_in_training_scoring_and_retraining(empty, tmp_path, monkeypatch):
    """The scan's flows are like other failed ones, and the rows between its parts have no label."""
    t = traffic()
    times = np.add.outer(np.arange(24) * HOUR, np.arange(100.0)).ravel()
    scans = t.flows(
        times,
        workstation(np.arange(24).repeat(100) + 300),
        workstation(np.tile(np.arange(100), 24)),
        443,
        label="Scan",
    )
    lines = office(tmp_path / "day.log", scans, rows=8000).read_text().splitlines(keepends=True)
    lines[3::7] = [line.rpartition("\t")[0] + "\t-\n" for line in lines[3::7]]
    (tmp_path / "day.log").write_text("".join(lines))
    for name, part in {
        "logs/a.log": lines[3:3000],
        "logs/b.log": lines[3000:8000],
        "inbox/c.log": lines[8000:],
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("".join(lines[:3] + part))
    empty.nids("data", "add", "day", tmp_path / "logs")
    empty.nids("train", "net", "--dataset", "day", "--set", "context=true", "--set", "rounds=20")
    assert Project(empty.root).params().splits["day-temporal"].context
    assert empty.json("reports/metrics/net.json")["accuracy"] > 0.975  # a seed may miss part of a scan

    monkeypatch.chdir(empty.root)
    scores = nidsline.load("net").score(tmp_path / "day.log")
    tested = pl.read_parquet("reports/predictions/net.parquet").filter(file="b.log")
    assert np.array_equal(scores["attack_score"][tested["line"] + 3000 - 7], tested["attack_score"])

    retraining = Retraining(Registry(Project(empty.root), "net"), tmp_path / "inbox", Policy())
    retraining.receive_files()
    batch = retraining._open_batches().rows([1])[1]
    again = nidsline.load("net").predictions([batch])
    assert np.array_equal(scores["attack_score"][again["line"] + 8000 - 7], again["attack_score"])

    empty.nids("train", "net", "--protocol", "random")
    assert "! Window features" in empty.nids("audit", "net").stdout
