"""Logs that are far out of order: an export with the newest first, or two sensors' files of one day."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
import polars as pl

from nidsline.features.windows import Windows, WindowSource, interval
from nidsline.formats.flows import flows_of, has_flows
from nidsline.reading.table import Table

LATE = (
    900  # seconds between a flow's end and a start that was logged before it. Sensors' timeouts are shorter
)
MOST_LATE = 0.05  # of the flows
ROWS_AT_ONCE = 200_000


class Order:
    """Show it each run of a log's flows."""

    def __init__(self) -> None:
        self._flows = self._late = self._forward = self._back = 0
        self._latest = self._previous = np.full(1, np.nan)

    def note(self, flows: pl.DataFrame) -> None:
        starts, ends = interval(flows.select("timestamp", "seconds").drop_nulls("timestamp"))
        if len(starts):
            latest, steps = (
                np.fmax.accumulate(np.r_[self._latest, starts]),
                np.diff(starts, prepend=self._previous),
            )
            self._flows += len(starts)
            self._late += int((ends < latest[1:] - LATE).sum())
            self._forward += int((steps > 0).sum())
            self._back += int((steps < 0).sum())
            self._latest, self._previous = latest[-1:], starts[-1:]

    @property
    def is_disordered(self) -> bool:
        return self._late > MOST_LATE * self._flows or self._back > 3 * self._forward + 10


class LogWindows(Order):
    """Window features in a log's own order, which can then be asked whether that was good enough."""

    @cached_property
    def _windows(self) -> Windows:
        return Windows()

    def __call__(self, flows: pl.DataFrame) -> pl.DataFrame:
        self.note(flows)
        return self._windows(flows)


def flows_in(tables: Iterable[Table]) -> Iterable[pl.DataFrame]:
    """Of those that have a time and endpoints."""
    return (
        flows_of(run, each.format) for each in tables if has_flows(each.format, each.columns) for run in each
    )


def in_time_order(frames: Iterable[pl.DataFrame]) -> Iterable[pl.DataFrame]:
    return pl.concat(frames).sort("timestamp", maintain_order=True).iter_slices(ROWS_AT_ONCE)


def sorted_windows(frames: Iterable[pl.DataFrame]) -> WindowSource:
    """Takes the flows by their start, in memory, and hands their features out in the log's order."""
    flows, windows = pl.concat(frames).with_row_index("place"), Windows()
    features = pl.concat(windows(run).with_columns(run["place"]) for run in in_time_order([flows]))
    features, given = features.sort("place").drop("place"), 0

    def following(run: pl.DataFrame) -> pl.DataFrame:
        nonlocal given
        given += len(run)
        return features.slice(given - len(run), len(run))

    return following


def windows_for(read: Callable[[], Iterable[pl.DataFrame]]) -> WindowSource:
    """For a log whose flows can be `read` more than once."""
    order = Order()
    for flows in read():
        order.note(flows)
    return sorted_windows(read()) if order.is_disordered else Windows()
