"""Refuse a target that cannot fit in memory, before any work is spent on it."""

import os
from pathlib import Path

from nidsline.errors import UserError

CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_bytes() -> int:
    """The machine's memory, or the container's limit if that is lower."""
    limits = [path.read_text().strip() for path in CONTAINER_LIMITS if os.access(path, os.R_OK)]
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *(int(limit) for limit in limits if limit.isdigit())])


def require_memory(rows: int, features: int, copies: int, remedy: str) -> None:
    """Raise `UserError` unless `copies` float32 arrays of this shape fit."""
    needed, present = 4 * copies * int(rows) * features, memory_bytes()
    if needed > present:
        raise UserError(
            f"Resampling to {rows:,} rows of {features} features needs about {needed / 1e9:,.1f} GB of "
            f"memory, and this machine has {present / 1e9:,.1f} GB. {remedy}"
        )
