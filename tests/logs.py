"""Made-up Zeek logs of a small office."""

import json
import os
import random

ATTACKER = "10.0.3.17"


def flow(time, source, port, size, seconds, destination="10.0.0.1"):
    return {
        "ts": 1_709_290_000 + time,
        "id.orig_h": source,
        "id.resp_h": destination,
        "id.resp_p": port,
        "proto": "tcp",
        "duration": round(seconds, 6),
        "orig_bytes": size,
        "conn_state": "SF",
        "missed_bytes": 0,
        "orig_pkts": 2 + size // 500,
        "orig_ip_bytes": size + 80,
        "resp_pkts": 2 + size // 700,
        "resp_ip_bytes": 2 * size,
    }


def office(rows=600, seed=0, longest=1.0):
    """Twenty hosts, whose flows last up to `longest` seconds."""
    draw = random.Random(seed)
    return [
        flow(at, f"10.0.1.{draw.randrange(20)}", 443, draw.randrange(200, 3000), longest * draw.random())
        for at in range(rows)
    ]


def attacked(flows, rows=100, source=ATTACKER):
    """With one host's large flows among them."""
    draw = random.Random(rows)
    attacks = [
        flow(draw.randrange(len(flows)), source, 22, draw.randrange(3000, 9000), draw.random())
        for _ in range(rows)
    ]
    return sorted(flows + attacks, key=lambda each: each["ts"])


def with_slow_attack(seed, seconds=60):
    """An attack that only its duration gives away."""
    flows = office(1000, seed)
    for each in flows[::5]:
        each |= {"id.orig_h": ATTACKER, "duration": each["duration"] + seconds}
    return flows


def write(path, flows):
    """As if a while ago, so that no retraining waits for it to settle."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(each) + "\n" for each in flows))
    os.utime(path, (written := path.stat().st_mtime - 60, written))
    return path


def rules(path, label, address=ATTACKER):
    path.write_text(f"label,source\n{label},{address}\n")
    return path
