"""Progress on standard error: a live line in a terminal, otherwise one line per epoch."""

import sys
import time

REDRAW_SECONDS = 0.2
WIPE_LINE = "\r\x1b[K"


class Progress:
    def __init__(self, name: str, epochs: int, steps_per_epoch: int, epochs_done: int) -> None:
        self._name = name
        self._epochs = epochs
        self._steps_per_epoch = steps_per_epoch
        self._steps_due = (epochs - epochs_done) * steps_per_epoch
        self._steps = 0
        self._live = sys.stderr.isatty()
        self._began = self._drawn = time.monotonic()
        if epochs_done:
            self._say(f"resuming after epoch {epochs_done}\n")

    def step(self, epoch: int) -> None:
        self._steps += 1
        if self._live and time.monotonic() - self._drawn > REDRAW_SECONDS:
            self._drawn = time.monotonic()
            share = self._steps % self._steps_per_epoch / self._steps_per_epoch
            self._say(f"epoch {epoch}/{self._epochs}  {share:4.0%}  {self._time_left()}")

    def epoch(self, epoch: int, losses: dict[str, float], last: bool) -> None:
        figures = "  ".join(f"{name.replace('_', ' ')} {value:.4g}" for name, value in losses.items())
        timing = f"took {_clock(time.monotonic() - self._began)}" if last else self._time_left()
        self._say(f"epoch {epoch}/{self._epochs}  {figures}  {timing}\n")

    def _time_left(self) -> str:
        seconds_per_step = (time.monotonic() - self._began) / self._steps
        return f"{_clock(seconds_per_step * (self._steps_due - self._steps))} left"

    def _say(self, text: str) -> None:
        print(f"{WIPE_LINE if self._live else ''}{self._name}: {text}", end="", file=sys.stderr, flush=True)


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))
