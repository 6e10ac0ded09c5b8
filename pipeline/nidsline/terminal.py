"""Progress and warnings. They go to standard error, which leaves standard output to results."""

import re
import sys
from collections.abc import Mapping
from typing import Any


def printable(text: str) -> str:
    """Labels and file names come from outside, and must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def counted(counts: Mapping[str, int], most: int = 30) -> str:
    shown = [f"{name} {count:,}" for name, count in list(counts.items())[:most]]
    return ", ".join(shown + [f"and {len(counts) - most} more"] * (len(counts) > most))


def accounted(rows: Mapping[str, Any]) -> str:
    """A step's row counts in words."""
    lost = [
        f"{kind.replace('_', ' ')}: {counted(rows[kind])}" for kind in ("set_aside", "rejected") if rows[kind]
    ]
    return "; ".join([f"{rows['kept']:,} of {rows['in']:,} rows kept", *lost])


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{100 * share:.2f}%"
