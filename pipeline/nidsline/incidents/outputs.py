"""Incidents as JSON lines, CSV, Elastic Common Schema lines, or text for people."""

import json
import shutil
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from nidsline.spreadsheets import escape_formulas
from nidsline.terminal import marked, printable

type Record = dict[str, Any]

SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".csv": "csv"}
FIELDS = "id,severity,score,kind,host,peers,ports,first_seen,last_seen,flows,reason,"
FIELDS += "model,verdict,simulated,records"
ECS_VERSION = "8.17.0"
ECS_SEVERITIES = {"low": 21, "medium": 47, "high": 73}  # as Elastic's own rules number them
ROW = "{:<10}  {:<8}  {:<11}  {:<15}  {}"
HEADERS = {"csv": f"{FIELDS}\n", "table": ROW.format("id", "severity", "kind", "host", "when") + "\n"}
MOST_LOW = 10  # in a table


def as_jsonl(records: Sequence[Record]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def as_csv(records: Sequence[Record]) -> str:
    """Lists are joined by spaces."""

    def flat(record: Record) -> Record:
        places = [f"{each['file']}:{each['line']}" for each in record["records"]]
        lists = {"peers": record["peers"], "ports": record["ports"], "records": places}
        return record | {name: " ".join(map(str, values)) for name, values in lists.items()}

    rows = pl.DataFrame(list(map(flat, records)), infer_schema_length=None)
    return escape_formulas(rows).write_csv(include_header=False) if records else ""


def as_ecs(records: Sequence[Record]) -> str:
    return as_jsonl(list(map(_ecs, records)))


def _ecs(record: Record) -> Record:
    """With the busiest peer and port as its destination, and all else under `nidsline`."""
    destination = dict(zip(["ip"], record["peers"], strict=False)) | dict(
        zip(["port"], record["ports"], strict=False)
    )
    own = ("severity", "kind", "peers", "ports", "flows", "model", "verdict", "simulated", "records")
    return {
        "@timestamp": record["last_seen"],
        "ecs": {"version": ECS_VERSION},
        "message": f"{record['host']} {record['reason']}",
        "event": {
            "id": record["id"],
            "kind": "alert",
            "category": ["intrusion_detection", "network"],
            "type": ["info"],
            "module": "nidsline",
            "dataset": "nidsline.incidents",
            "severity": ECS_SEVERITIES[record["severity"]],
            "risk_score": record["score"],
            "start": record["first_seen"],
            "end": record["last_seen"],
            "reason": record["reason"],
        },
        "rule": {"name": record["kind"]},
        "source": {"ip": record["host"]},
        "destination": destination,
        "related": {"ip": [record["host"], *record["peers"]]},
        "nidsline": {name: record[name] for name in own},
    }


def as_table(records: Sequence[Record]) -> str:
    """Each incident's line, with its reason beneath."""
    low = [record["id"] for record in records if record["severity"] == "low"][MOST_LOW:]
    width, indent, lines = min(shutil.get_terminal_size((120, 0)).columns, 120), " " * 12, []
    for each in records[: len(records) - len(low)]:
        first, last = (each[name][:16].replace("T", " ") for name in ("first_seen", "last_seen"))
        when = first if last == first else f"{first} to {last.removeprefix(first[:11])}"
        when += " UTC" if each["last_seen"].endswith("Z") else ""
        when += f" (marked {each['verdict']})" if each["verdict"] else ""
        columns = ROW.format(each["id"], each["severity"], each["kind"], each["host"], when)
        lines.append(marked(columns, simulated=each["simulated"]))
        lines += textwrap.wrap(each["reason"], width, initial_indent=indent, subsequent_indent=indent)
    if low:
        lines.append(f"...and {len(low):,} more of low severity, which --to csv lists.")
    return "".join(f"{printable(line)}\n" for line in lines)


WRITERS: dict[str, Callable[[Sequence[Record]], str]] = {
    "jsonl": as_jsonl,
    "csv": as_csv,
    "ecs": as_ecs,
    "table": as_table,
}


def kind_held(path: Path) -> str | None:
    """How a file's incidents are written: "" if it is empty, and None if it holds anything else."""
    with path.open("rb") as file:
        first = file.readline(1 << 20).decode(errors="replace")
    marks = HEADERS | {"jsonl": '", "severity": "', "ecs": '"dataset": "nidsline.incidents"'}
    return next((kind for kind, mark in marks.items() if mark in first), None) if first else ""
