"""What nidsline finds in real traffic with known attackers, as Markdown tables. It fails if a case does.

    python benchmarks/detection.py [cases] [context]

NIDSLINE_DATA names a folder with the subfolders ctu-13, incidents, iot-23, sensors and captures.
"""

import gzip
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from measure import measure, new_project, real_data

from nidsline.files import read_json
from nidsline.reading.hints import Hints
from nidsline.reading.sources import find
from nidsline.reading.table import tables
from nidsline.terminal import markdown_table

DATA = real_data()
SERVER = [DATA / f"incidents/server/2024-04-{day}" for day in (19, 20, 21)]
BOT, CALLER = "147.32.84.165", "73.54.23.243"
IOT = ["iot-23/capture-8-1.csv.gz", "iot-23/capture-20-1.csv.gz", "sensors/iot23-conn.log.labeled.gz"]
IOT += ["iot-23/capture-42-1.conn.log.labeled.gz", "iot-23/capture-44-1.csv.gz"]
IOT += ["iot-23/honeypot-4-1.conn.log.labeled.gz"]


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


def cases(root: Path) -> Iterator[Case]:
    header, *flows = lines_of(university := DATA / "ctu-13/capture20110816.binetflow.gz")
    cut = "2011/08/16 11:01:47"
    early = written(root / "early.csv", [header, *(f for f in flows if f < cut and f.split(",")[3] != BOT)])
    late = written(root / "late.csv", [header, *(flow for flow in flows if flow >= cut)])
    yield Case("University", late, early, BOT, most_serious=20)
    yield Case("University", [university], None, BOT, rank=3)
    first_day = [
        line for path in sorted(SERVER[0].glob("conn.*")) for line in lines_of(path) if CALLER not in line
    ]
    baseline, scanners = written(root / "first-day.log", first_day), port_scanners(SERVER[1:])
    yield Case("Server", SERVER[1:], baseline, CALLER, rank=3, kind="beacon", most_serious=40, also=scanners)
    for name, path, attacker, peer in (
        ("Numinon beacon", "incidents/numinon.conn.log.gz", "192.168.2.115", "64.23.212.29"),
        ("Comfoo beacon", "incidents/comfoo.conn.log.gz", "192.168.99.52", "68.183.138.51"),
        ("Nmap", "incidents/nmap.conn.log.gz", "172.16.1.11", None),
        ("GoldenEye", "captures/goldeneye.pcap.gz", "10.0.0.2", "10.128.0.2"),
        ("Slowloris", "captures/slowloris.pcap.gz", "154.49.2.126", "119.162.193.187"),
        ("SSH guessing", "captures/ssh-brute.pcap.gz", "147.32.80.40", "147.32.80.37"),
    ):
        yield Case(name, [DATA / path], None, attacker, peer=peer, first=True)
    yield Case("Hakai bot", [DATA / IOT[0]], None, "192.168.100.113", peer="178.128.185.250")
    yield Case("Mirai bot", [DATA / IOT[2]], None, "192.168.1.195", peer="185.244.25.235")
    lines = lines_of(quiet := DATA / "incidents/quiet.conn.log.labeled.gz")
    header, flows = [line for line in lines[:8] if line[0] == "#"], [line for line in lines if line[0] != "#"]
    halves = (flows[: len(flows) // 2], flows[len(flows) // 2 :])
    before, after = (written(root / f"quiet-{at}.log", header + half) for at, half in enumerate(halves))
    yield Case("Quiet host", after, before, most_serious=0)
    yield Case("Quiet host", [quiet])
    for name in ("hue", "alexa", "skype"):
        yield Case(f"Benign {name.title()}", [DATA / f"captures/{name}.pcap.gz"])


def outcome(case: Case, found: list[dict]) -> tuple[list[object], bool]:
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
    top = f"{hosts.index(case.attacker) + 1}: {own[0]['severity']} {own[0]['kind']}" if own else ""
    top += f"; {len(case.also & set(hosts))} of {len(case.also)} port scanners" if case.also else ""
    cells = [case.name, "yes" if case.baseline else "no", top, len(serious), len(hosts)]
    return [*cells, "passed" if passed else "**failed**"], passed


def run_cases(root: Path) -> bool:
    outcomes = []
    for number, case in enumerate(cases(root)):
        options = ["--model", name := f"case-{number}"] if case.baseline else []
        if case.baseline:
            measure("nids", "data", "add", name, *case.baseline, "--label-all", "Benign", cwd=root)
            measure("nids", "train", name, "--dataset", name, "--model", "novelty", cwd=root)
        listed = measure("nids", "incidents", *case.traffic, *options, "--to", "jsonl", cwd=root).output
        outcomes.append(outcome(case, list(map(json.loads, listed.splitlines()))))
    header = [
        "Case",
        "Baseline",
        "The attacker's rank among hosts",
        "Hosts medium or above",
        "Hosts listed",
        "",
    ]
    print(markdown_table(header, (cells for cells, _ in outcomes), 3), end="\n\n", flush=True)
    return all(passed for _, passed in outcomes)


def trained(root: Path, name: str, train: str, test: str, context: bool) -> Path:
    settings = ["labels=binary", "false_alarm_budget=0.01", f"context={context}"]
    options = [word for setting in settings for word in ("--set", setting)]
    measure("nids", "train", name, "--dataset", train, "--test-on", test, *options, cwd=root)
    return root / f"reports/metrics/{name}.json"


def rates(metrics: Path) -> str:
    scores = read_json(metrics)
    detected, alarms = scores["detection_rate"], scores["false_positive_rate"]
    return f"{'none' if detected is None else f'{detected:.1%}'} / {alarms:.1%}"


def run_context(root: Path) -> bool:
    """Each period's scanners are found in that period alone, so no later row decides a training label."""
    for name, days in {"first": SERVER[:1], "later": SERVER[1:]}.items():
        table = written(
            root / f"{name}.csv", ["label,source\n", *(f"Scan,{h}\n" for h in port_scanners(days))]
        )
        measure(
            "nids", "data", "add", name, *days, "--label-table", *table, "--label-all", "Benign", cwd=root
        )
    rows, found = [], []
    for context in (False, True):
        metrics = trained(root, name := f"server-{int(context)}", "first", "later", context)
        tested = pl.read_parquet(root / f"reports/predictions/{name}.parquet")
        scores, benign = tested["attack_score"].to_numpy(), (tested["truth"] == "Benign").to_numpy()
        found.append((scores[~benign] > np.quantile(scores[benign], 0.99, method="higher")).mean())
        rows.append((str(context).lower(), rates(metrics), f"{found[-1]:.1%}"))
    header = [
        "Server, `context`",
        "Detected / false alarms at the model's threshold",
        "Detected at 1% false alarms",
    ]
    print(markdown_table(header, rows), end="\n\n", flush=True)
    rows = []
    for at, left_out in enumerate(IOT):
        measure("nids", "data", "add", f"only-{at}", DATA / left_out, cwd=root)
        measure("nids", "data", "add", f"but-{at}", *(DATA / f for f in IOT if f != left_out), cwd=root)
        both = (trained(root, f"iot-{at}-{int(c)}", f"but-{at}", f"only-{at}", c) for c in (False, True))
        name = Path(left_out).name.partition(".")[0].replace("iot23-conn", "capture-34-1")
        rows.append((name, *map(rates, both)))
    print(markdown_table(["IoT-23, left out", "Without context", "With context"], rows), flush=True)
    return found[-1] >= 0.5


PARTS = {"cases": run_cases, "context": run_context}
with TemporaryDirectory() as scratch:
    results = [PARTS[part](new_project(Path(scratch, part)).root) for part in sys.argv[1:] or PARTS]
sys.exit(0 if all(results) else "A case failed.")
