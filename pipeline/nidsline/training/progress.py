"""Progress on standard error: a live line in a terminal, otherwise a line now and then."""

import sys
import time
from collections.abc import Iterator, Sequence

REDRAW_SECONDS = 0.2
LOG_SECONDS = 30
WIPE_LINE = "\r\x1b[K"


class Progress:
    """Times `total` steps, which may come through several calls of `track`."""

    def __init__(self, name: str, total: int) -> None:
        self._name, self._total, self._done = name, total, 0
        self._live = sys.stderr.isatty()
        self._began = self._shown = time.monotonic()

    def track[Step](self, steps: Sequence[Step], label: str) -> Iterator[Step]:
        """Yield the steps, and show the share of them that is done. A short loop shows nothing."""
        try:
            for done, step in enumerate(steps, 1):
                yield step
                self._done += 1
                if time.monotonic() - self._shown > (REDRAW_SECONDS if self._live else LOG_SECONDS):
                    self.show(f"{label}  {done / len(steps):4.0%}  {self.timing()}", keep=not self._live)
        finally:  # also after a break
            if self._live:
                print(WIPE_LINE, end="", file=sys.stderr, flush=True)

    def timing(self, finished: bool = False) -> str:
        taken = time.monotonic() - self._began
        seconds = taken if finished else taken / self._done * (self._total - self._done)
        duration = "{}:{:02}".format(*divmod(round(seconds), 60))
        return f"took {duration}" if finished else f"{duration} left"

    def show(self, text: str, keep: bool = True) -> None:
        line = f"{WIPE_LINE if self._live else ''}{self._name}: {text}"
        print(line, end="\n" if keep else "", file=sys.stderr, flush=True)
        self._shown = time.monotonic()
