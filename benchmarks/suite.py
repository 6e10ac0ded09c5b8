"""Every feature beside its peer. Each part rewrites its table in docs/performance.md.

    make bench [PARTS="scoring commands"]

NIDSLINE_DATA names a folder of real data. It fails, after the last part, if a goal was missed.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

PAGE = Path(__file__).resolve().parents[1] / "docs/performance.md"
HEADER = "| Work | Input | nidsline | Peer | Speed | Goal | |\n|---|---|---:|---:|---:|---:|---|"
PARTS = {
    "preparation": "preparation:rows",
    "scoring": "scoring:rows",
    "incidents": "incidents:rows",
    "capture": "captures:rows",
    "reading": "reading:rows",
    "labelling": "labelling:rows",
    "resampling": "resampling:rows",
    "networks": "training:plain_rows",
    "keras": "training:keras_rows",
    "interfaces": "interfaces:rows",
    "commands": "commands:rows",
}


def run(part: str) -> bool:
    """Whether it met its goals."""
    print(HEADER)
    rows = []
    with TemporaryDirectory() as scratch:
        for row in resolve_name(PARTS[part])(Path(scratch)):
            print(row, flush=True)
            rows.append(row)
    table = "\n".join([f"<!-- {part} -->", HEADER, *map(str, rows), ""])
    page = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(re.sub(rf"<!-- {part} -->\n(\|.*\n)*", lambda _: table, page), encoding="utf-8")
    return all(row.met for row in rows)


if __name__ == "__main__":
    if "NIDSLINE_DATA" not in os.environ or set(parts := sys.argv[1:] or list(PARTS)) - PARTS.keys():
        sys.exit(f"{__doc__}The parts are: {', '.join(PARTS)}.")
    if len(parts) == 1:
        sys.exit(not run(parts[0]))
    # A process each, as a command's peak memory counts that of the process that starts it.
    failed = [part for part in parts if subprocess.run([sys.executable, __file__, part]).returncode]
    sys.exit(f"Failed, or missed a goal: {', '.join(failed)}." if failed else 0)
