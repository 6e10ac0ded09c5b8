"""What `nids incidents` finds in real traffic with known attackers, and what window features add."""

import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from nidsline.digests import combined, digests
from nidsline.files import read_json, write_json
from nidsline.project.create import create
from nidsline.project.folder import Project
from nidsline.reading.hints import Hints
from nidsline.reading.sources import find
from nidsline.reading.table import tables
from nidsline.report.results import Json
from study import versions
from study.project import nids

FOLDERS = ("ctu-13", "incidents", "iot-23", "sensors", "captures")
SERVER = [f"incidents/server/2024-04-{day}" for day in (19, 20, 21)]
BOT, CALLER = "147.32.84.165", "73.54.23.243"
IOT = {
    "capture-8-1": "iot-23/capture-8-1.csv.gz",
    "capture-20-1": "iot-23/capture-20-1.csv.gz",
    "capture-34-1": "sensors/iot23-conn.log.labeled.gz",
    "capture-42-1": "iot-23/capture-42-1.conn.log.labeled.gz",
    "capture-44-1": "iot-23/capture-44-1.csv.gz",
    "honeypot-4-1": "iot-23/honeypot-4-1.conn.log.labeled.gz",
}


@dataclass
class Case:
    name: str
    traffic: list[Path]
    baseline: list[Path] | None = None
    attacker: str | None = None
    rank: int = 1  # the lowest that will do, among hosts
    peer: str | None = None  # that one of its incidents must name
    first: bool = False  # whether that must be the first incident of all
    kind: str | None = None
    most_serious: int | None = None  # hosts that are medium or above
    also: frozenset[str] = frozenset()  # hosts of which nine in ten must have an incident


def lines_of(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().splitlines(keepends=True)


def written(path: Path, lines: list[str]) -> list[Path]:
    path.write_text("".join(lines))
    return [path]


def port_scanners(folders: list[Path]) -> frozenset[str]:
    found = tables([source for folder in folders for source in find(folder)], Hints(), [])
    flows = pl.concat(frame["src_ip", "dst_port"] for table in found for frame in table)
    return frozenset(flows.group_by("src_ip").n_unique().filter(pl.col("dst_port") >= 100)["src_ip"])


def cases(data: Path, root: Path) -> Iterator[Case]:
    server = [data / day for day in SERVER]
    header, *flows = lines_of(university := data / "ctu-13/capture20110816.binetflow.gz")
    cut = "2011/08/16 11:01:47"
    early = written(root / "early.csv", [header, *(f for f in flows if f < cut and f.split(",")[3] != BOT)])
    late = written(root / "late.csv", [header, *(flow for flow in flows if flow >= cut)])
    yield Case("University", late, early, BOT, most_serious=20)
    yield Case("University", [university], None, BOT, rank=3)
    first_day = [
        line for path in sorted(server[0].glob("conn.*")) for line in lines_of(path) if CALLER not in line
    ]
    baseline, scanners = written(root / "first-day.log", first_day), port_scanners(server[1:])
    yield Case("Server", server[1:], baseline, CALLER, rank=3, kind="beacon", most_serious=40, also=scanners)
    for name, path, attacker, peer in (
        ("Numinon beacon", "incidents/numinon.conn.log.gz", "192.168.2.115", "64.23.212.29"),
        ("Comfoo beacon", "incidents/comfoo.conn.log.gz", "192.168.99.52", "68.183.138.51"),
        ("Nmap", "incidents/nmap.conn.log.gz", "172.16.1.11", None),
        ("GoldenEye", "captures/goldeneye.pcap.gz", "10.0.0.2", "10.128.0.2"),
        ("Slowloris", "captures/slowloris.pcap.gz", "154.49.2.126", "119.162.193.187"),
        ("SSH guessing", "captures/ssh-brute.pcap.gz", "147.32.80.40", "147.32.80.37"),
    ):
        yield Case(name, [data / path], None, attacker, peer=peer, first=True)
    yield Case("Hakai bot", [data / IOT["capture-8-1"]], None, "192.168.100.113", peer="178.128.185.250")
    yield Case("Mirai bot", [data / IOT["capture-34-1"]], None, "192.168.1.195", peer="185.244.25.235")
    lines = lines_of(quiet := data / "incidents/quiet.conn.log.labeled.gz")
    header, flows = [line for line in lines[:8] if line[0] == "#"], [line for line in lines if line[0] != "#"]
    halves = (flows[: len(flows) // 2], flows[len(flows) // 2 :])
    before, after = (written(root / f"quiet-{at}.log", header + half) for at, half in enumerate(halves))
    yield Case("Quiet host", after, before, most_serious=0)
    yield Case("Quiet host", [quiet])
    for name in ("hue", "alexa", "skype"):
        yield Case(f"Benign {name.title()}", [data / f"captures/{name}.pcap.gz"])


def outcome(case: Case, found: list[Json]) -> Json:
    hosts = list(dict.fromkeys(each["host"] for each in found))
    serious = {each["host"] for each in found if each["severity"] != "low"}
    own = [each for each in found if each["host"] == case.attacker]
    passed = case.most_serious is None or len(serious) <= case.most_serious
    if case.attacker:
        named = [each for each in own[: 1 if case.first else None] if case.peer in (None, *each["peers"])]
        passed &= case.attacker in hosts[: case.rank] and any(each["severity"] != "low" for each in named)
        passed &= case.kind in (None, *(each["kind"] for each in own[:1]))
    else:
        passed &= all(each["severity"] != "high" for each in found)
    passed &= len(case.also & set(hosts)) >= 0.9 * len(case.also)
    top = f"{hosts.index(case.attacker) + 1}: {own[0]['severity']} {own[0]['kind']}" if own else "not listed"
    top += f"; {len(case.also & set(hosts))} of {len(case.also)} port scanners" if case.also else ""
    return {
        "case": case.name,
        "baseline": bool(case.baseline),
        "attacker": top if case.attacker else "no attacker",
        "serious": len(serious),
        "listed": len(hosts),
        "passed": passed,
    }


def run_cases(data: Path, project: Project) -> Iterator[Json]:
    for number, case in enumerate(cases(data, project.root)):
        name = f"case-{number}"
        if case.baseline:
            nids(project, "data", "add", name, *case.baseline, "--label-all", "Benign")
            nids(project, "train", name, "--dataset", name, "--model", "novelty")
        options = ["--model", name] if case.baseline else []
        listed = nids(project, "incidents", *case.traffic, *options, "--to", "jsonl")
        yield outcome(case, list(map(json.loads, listed.splitlines())))


def run_context(data: Path, project: Project) -> Iterator[Json]:
    """Each period's scanners are found in that period alone, so no later row decides a training label."""
    server = [data / day for day in SERVER]
    for name, days in {"first": server[:1], "later": server[1:]}.items():
        rules = ["label,source\n", *(f"Scan,{host}\n" for host in sorted(port_scanners(days)))]
        table = written(project.root / f"{name}.csv", rules)
        nids(project, "data", "add", name, *days, "--label-table", *table, "--label-all", "Benign")
    yield _with_and_without(project, "server", "first", "later")
    for name, file in IOT.items():
        nids(project, "data", "add", f"only-{name}", data / file)
        nids(project, "data", "add", f"but-{name}", *(data / each for each in IOT.values() if each != file))
        yield _with_and_without(project, name, f"but-{name}", f"only-{name}")


def _with_and_without(project: Project, title: str, train: str, test: str) -> Json:
    found: Json = {"test": title}
    for side, context in (("without", False), ("with", True)):
        settings = ["labels=binary", "false_alarm_budget=0.01", f"context={context}"]
        options = [word for setting in settings for word in ("--set", setting)]
        nids(project, "train", name := f"{title}-{side}", "--dataset", train, "--test-on", test, *options)
        scores, tested = read_json(project.metrics(name)), pl.read_parquet(project.predictions(name))
        odds, benign = tested["attack_score"].to_numpy(), (tested["truth"] == "Benign").to_numpy()
        caught = odds[~benign] > np.quantile(odds[benign], 0.99, method="higher")
        found[side] = {key: scores[key] for key in ("detection_rate", "false_positive_rate")}
        found[side]["detected_at_1_percent"] = float(caught.mean()) if len(caught) else None
    return found


def record(data: Path, saved: Path) -> Json:
    """`saved` keeps the answer for as long as the code and the data stay the same."""
    files = {name: combined(digests(data / name)) for name in FOLDERS} | digests(Path(__file__))
    found: Json = {"code": versions.current(), "inputs": combined(files)}
    if saved.exists() and found.items() <= (earlier := read_json(saved)).items():
        return earlier
    for part, run in {"cases": run_cases, "context": run_context}.items():
        with TemporaryDirectory() as scratch:
            found[part] = list(run(data, create(Path(scratch), empty=True)))
    write_json(saved, found)
    return found
