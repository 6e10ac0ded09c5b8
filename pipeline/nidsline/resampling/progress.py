"""Progress of a long loop, on standard error."""

import sys
import time
from collections.abc import Iterator

QUIET_SECONDS = 10


def counted(what: str, total: int) -> Iterator[int]:
    """Count like `range(total)`, with a line every few seconds. A short loop prints nothing."""
    last = time.monotonic()
    for done in range(total):
        if time.monotonic() - last >= QUIET_SECONDS:
            print(f"{what}: {done:,} of {total:,}", file=sys.stderr, flush=True)
            last = time.monotonic()
        yield done
