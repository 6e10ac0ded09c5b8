"""`nids score` on logs that are awkward to read, beside the same rows as one clean Zeek log."""

import json
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import Row, in_turns, measure, new_project

ROWS = 300_000
ROWS_A_FILE = 150

Connection = dict[str, object]


def connection(at: int, draw: random.Random) -> Connection:
    """One in ten is a probe that gets no answer."""
    probe, sent, received = at % 10 == 0, draw.randrange(40, 3000), draw.randrange(90_000)
    ends: Connection = {"ts": round(1_709_290_000 + at / 7, 6), "uid": f"C{draw.getrandbits(68):017x}"}
    ends |= {"id.orig_h": f"10.0.{draw.randrange(4)}.{draw.randrange(250)}", "id.orig_p": 1024 + at % 60_000}
    ends |= {"id.resp_h": f"192.0.2.{draw.randrange(250)}", "id.resp_p": 443, "proto": "tcp"}
    talk = {"service": "ssl", "duration": round(draw.random(), 6), "orig_bytes": sent, "resp_bytes": received}
    state = {"conn_state": "S0" if probe else "SF", "local_orig": "T", "local_resp": "F", "missed_bytes": 0}
    packets = {"history": "ShADadFf", "orig_pkts": 5 + sent // 900, "orig_ip_bytes": sent + 300}
    packets |= {"resp_pkts": 4 + received // 1400, "resp_ip_bytes": received + 260, "tunnel_parents": None}
    return ends | (dict.fromkeys(talk) if probe else talk) | state | packets


def flawed(line: str, kind: int) -> str:
    """Cut short, too long, with a word for a number, with a stray quote, or after a blank line."""
    stray = line.replace("\ttcp", '\t"tcp')
    return (line[:50], f"{line}\t1", line.replace("\t0\t", "\toops\t"), stray, f"\n{line}")[kind % 5]


def write_log(path: Path, fields: list[str], lines: list[str]) -> None:
    header = [
        "#separator \\x09",
        "#set_separator\t,",
        "#empty_field\t(empty)",
        "#unset_field\t-",
        "#path\tconn",
    ]
    header += [
        "#open\t2024-03-01-10-00-00",
        "\t".join(["#fields", *fields]),
        "#types" + "\tstring" * len(fields),
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join([*header, *lines, "#close\t2024-03-01-11-00-00\n"]))


def write_inputs(root: Path) -> None:
    draw = random.Random(0)
    records = [connection(at, draw) for at in range(ROWS)]
    fields = list(records[0])
    lines = ["\t".join("-" if value is None else str(value) for value in each.values()) for each in records]
    write_log(root / "clean.log", fields, lines)
    write_log(
        root / "flawed.log",
        fields,
        [x if at % 100 < 99 else flawed(x, at // 100) for at, x in enumerate(lines)],
    )
    for at in range(0, ROWS, ROWS_A_FILE):
        write_log(root / f"small/conn.{at:08}.log", fields, lines[at : at + ROWS_A_FILE])
    filled = ({key: value for key, value in each.items() if value is not None} for each in records)
    (root / "lines.json").write_text(
        "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in filled)
    )
    labelled = [f"{line}\t{'Benign' if at % 10 else 'Malicious'}" for at, line in enumerate(lines[:5000])]
    write_log(root / "train.log", [*fields, "label"], labelled)


def rows(root: Path) -> Iterator[Row]:
    new_project(root)
    write_inputs(root)
    measure("nids", "data", "add", "office", "train.log", cwd=root)
    measure("nids", "train", "trees", "--dataset", "office", cwd=root)
    limits = {
        "flawed.log": ("a flaw every 100 lines", 2),
        "small": (f"{ROWS // ROWS_A_FILE:,} files of {ROWS_A_FILE} rows", 3),
        "lines.json": ("JSON lines", 2),
    }
    score = partial(measure, "nids", "score", "trees", "--output", "out.csv", cwd=root)
    clean, *costs = in_turns(*(partial(score, path) for path in ("clean.log", *limits)))
    for (shape, limit), cost in zip(limits.values(), costs, strict=True):
        yield Row("`nids score`, Zeek", f"{ROWS:,} rows, {shape}", cost, clean, round(1 / limit, 2))
