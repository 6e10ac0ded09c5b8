"""Cleaning with the most label rules that a table may have, beside cleaning with a hundred."""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import Row, in_turns, new_project, stages

ROWS = 300_000
START = 1_709_251_200
FIELDS = "ts id.orig_h id.orig_p id.resp_h id.resp_p proto service duration orig_bytes resp_bytes conn_state"
FIELDS += " missed_bytes history orig_pkts orig_ip_bytes resp_pkts resp_ip_bytes"


def _rule(draw: random.Random) -> str:
    """A host or a network, perhaps with a port, and perhaps for a quarter of an hour."""
    address = f"10.0.{draw.randrange(256)}." + draw.choice([str(draw.randrange(256)), "0/24"])
    begins = START + draw.randrange(ROWS)
    return f"Scan,{address},{draw.choice(['', 22, 443])},{draw.choice([',', f'{begins},{begins + 900}'])}\n"


def rows(root: Path) -> Iterator[Row]:
    draw, sizes = random.Random(0), (10_000, 100)
    log = "#fields\t" + FIELDS.replace(" ", "\t") + "\n"
    for at in range(ROWS):
        ends = f"10.0.{draw.randrange(256)}.{draw.randrange(256)} 50000 10.1.0.1 {draw.choice([22, 443])}"
        log += f"{START + at} {ends} tcp ssl 0.5 {at % 999} 900 SF 0 ShADadFf 6 420 5 1160\n".replace(
            " ", "\t"
        )
    entry = {"label_table": True, "label_all": {"conn.log": "Benign"}}
    new_project(root, datasets={f"rules-{size}": {"source": f"raw-{size}", **entry} for size in sizes})
    for size in sizes:
        (folder := root / f"raw-{size}").mkdir()
        (folder / "conn.log").write_text(log)
        rules = "".join(_rule(draw) for _ in range(size))
        (folder / "label-table.csv").write_text(f"label,address,port,start,end\n{rules}")
    many, few = in_turns(*(partial(stages, root, f"clean rules-{size}") for size in sizes))
    yield Row("Cleaning with 10,000 label rules", f"{ROWS:,} rows", many, few, 0.5, "the peer is 100 rules")
