"""Labelled files for an inbox, in NSL-KDD's layout."""

import os
import random
import tempfile
from dataclasses import asdict
from pathlib import Path

from nidsline.retraining.policy import Policy
from support import simulated

LABEL = 41
# The test project's classes have few fixed test rows, so its margins are wide.
POLICY = Policy(recall_margin=0.3, false_alarm_margin=0.05)
OPTIONS = [
    part for key, value in asdict(POLICY).items() if value for part in (f"--{key.replace('_', '-')}", value)
]


def ordinary(rows=1000, seed=1):
    """Records like those that the test project was trained on, in no order."""
    with tempfile.TemporaryDirectory() as folder:
        lines = simulated(Path(folder), "nsl-kdd", rows * 5 // 4, seed).read_text().splitlines()
    return random.Random(seed).sample([line.split(",") for line in lines], rows)


def with_new_attack(rows=1000, seed=1, column=0):
    """Every other benign record becomes an attack that only `column` gives away."""
    records = ordinary(rows, seed)
    for record in [record for record in records if record[LABEL] == "normal"][::2]:
        record[column], record[LABEL] = "987654321", "apache2"
    return records


def shuffled(records):
    labels = random.Random(0).sample([record[LABEL] for record in records], len(records))
    return [[*r[:LABEL], label, *r[LABEL + 1 :]] for r, label in zip(records, labels, strict=True)]


def text(records):
    return "".join(",".join(record) + "\n" for record in records).encode()


def drop(inbox, name, content):
    """The file appears whole, and as if written a while ago, so that no run waits for it to settle."""
    inbox.mkdir(exist_ok=True)
    (partial := inbox / ".arriving").write_bytes(content if isinstance(content, bytes) else text(content))
    os.utime(partial, (written := partial.stat().st_mtime - 60, written))
    return partial.rename(inbox / name)
