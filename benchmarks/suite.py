"""Every feature beside its peer, as a Markdown table. It fails if a goal is missed.

    make bench [PARTS="scoring commands"]

NIDSLINE_DATA names a folder of real data with the subfolders nsl-kdd, unsw-nb15, kdd99 and cicids2017.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import captures
import commands
import labelling
import preparation
import scoring

import incidents
import reading
import training

PARTS = {
    "preparation": preparation.rows,
    "scoring": scoring.rows,
    "incidents": incidents.rows,
    "capture": captures.rows,
    "reading": reading.rows,
    "labelling": labelling.rows,
    "commands": commands.rows,
    "networks": training.plain_rows,
    "keras": training.keras_rows,
}

if "NIDSLINE_DATA" not in os.environ or set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"{__doc__}The parts are: {', '.join(PARTS)}.")
print("| Work | Input | nidsline | Peer | Speed | Goal | |\n|---|---|---:|---:|---:|---:|---|")
missed = 0
for part in sys.argv[1:] or PARTS:
    with TemporaryDirectory() as scratch:
        for row in PARTS[part](Path(scratch)):
            print(row, flush=True)
            missed += not row.met
sys.exit(f"Goals missed: {missed}." if missed else 0)
