"""Window features: what a flow's host, pair, conversation and service have been doing, up to that flow."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from nidsline.formats import Format
from nidsline.formats.flows import ACTIVITY, ACTIVITY_COLUMNS, flows_of

if TYPE_CHECKING:
    from nidsline.features.counters import Counters

SPANS = {"1m": 60.0, "1h": 3600.0, "1d": 86_400.0}
# Each scope's key, and its sums by span. A scope comes after those whose gaps tell it what is new.
SCOPES = {
    "conversation": (
        ("src_ip", "dst_ip", "port"),
        {"1m": ["flows", "failed packets", "open flows"], "1h": ["flows"], "1d": ["flows", "failed flows"]},
    ),
    "pair": (
        ("src_ip", "dst_ip"),
        {"1h": ["ports", "failed ports"], "1d": ["ports", "failed ports", "bytes sent", "bytes received"]},
    ),
    "host-port": (("src_ip", "port"), {"1h": ["peers", "failed peers"], "1d": ["peers", "failed peers"]}),
    "host": (("src_ip",), {"1m": ["flows"], "1h": ["flows", "failed flows", "addresses"], "1d": ["flows"]}),
    "service": (("dst_ip", "port"), {"1m": ["flows", "failed clients"], "1d": ["clients"]}),
}
SUMS = {
    scope: [(amount, span) for span, amounts in sums.items() for amount in amounts]
    for scope, (_, sums) in SCOPES.items()
}
TIMING = ("conversation period", "conversation regular flows", "conversation same size", "pair idle seconds")
WINDOWS = (*(f"{scope} {amount} {span}" for scope in SUMS for amount, span in SUMS[scope]), *TIMING)
CONTEXT: dict[str, Any] = {column: ACTIVITY[name] for column, name in ACTIVITY_COLUMNS.items()}
CONTEXT |= dict.fromkeys(WINDOWS, pl.Float32)  # what a cleaned row carries, if it has a time and endpoints
MIXERS = dict(
    zip(
        ("src_ip", "dst_ip", "port"),
        np.array([3, 0x2545F4914F6CDD1D, 0x9FB21C651E98DF25], np.uint64),
        strict=True,
    )
)

type WindowSource = Callable[
    [pl.DataFrame], pl.DataFrame
]  # from each run of a log's flows to their window features


class Windows:
    """Call it with each run of `flows_of` a log, in order. A flow with no time or endpoints gets nulls."""

    def __init__(self) -> None:
        from nidsline.features import counters  # Numba is slow to import

        self._rhythm, self._expiry = counters.rhythm, counters.EXPIRY
        self._counters: dict[str, Counters] = {
            scope: counters.Counters(
                [SPANS[span] for _, span in sums], counters.RHYTHM_FIELDS if scope == "conversation" else 0
            )
            for scope, sums in SUMS.items()
        }
        self._clock = 0.0

    def __call__(self, flows: pl.DataFrame) -> pl.DataFrame:
        known = flows.select(is_placed()).to_series()
        if known.all():
            return pl.DataFrame(dict(self._features(flows))).select(WINDOWS)
        places = (known.cast(pl.Int64).cum_sum() - 1).set(~known, None)
        return self(flows.filter(known)).select(pl.all().gather(pl.lit(places)))

    def _features(self, flows: pl.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
        starts, ends = interval(flows)
        hashes = {name: flows[name].hash().to_numpy() for name in ("src_ip", "dst_ip")}
        ports = flows["port"].fill_null(-1).cast(pl.Int64) * 8 + flows["transport"].to_physical().fill_null(7)
        hashes["port"] = ports.to_numpy().view(np.uint64)
        failed = flows["failed"].fill_null(False).cast(pl.Float32).to_numpy()
        sent, received, packets = (
            np.nan_to_num(flows[name].to_numpy(), posinf=0, neginf=0).clip(0)
            for name in ("bytes_sent", "bytes_received", "packets_sent")
        )
        amounts = {"flows": np.ones_like(failed), "failed flows": failed, "failed packets": failed * packets}
        amounts |= {"bytes sent": sent, "bytes received": received}
        amounts["open flows"] = ((ends - starts) / 60).clip(0, 1).astype(np.float32)  # by Little's law
        gaps, novelties = dict[str, np.ndarray](), dict[tuple[str, str], np.ndarray]()

        def amount(name: str, span: str) -> np.ndarray:
            """A port or peer that was seen before has partly decayed, and is topped up to count as one."""
            if name in amounts:
                return amounts[name]
            seen = "pair" if name == "addresses" else "conversation"
            if (seen, span) not in novelties:
                novelties[seen, span] = 1 - np.exp(gaps[seen].clip(0) / np.float32(-SPANS[span]))
            return novelties[seen, span] * failed if name.startswith("failed") else novelties[seen, span]

        for scope, counters in self._counters.items():
            keys = reduce(np.add, (hashes[name] * MIXERS[name] for name in SCOPES[scope][0]))
            places = counters.find(keys, self._clock)
            added = np.stack([amount(*each) for each in SUMS[scope]])
            sums, gaps[scope] = counters.add(places, starts, ends, added)
            yield from zip((f"{scope} {name} {span}" for name, span in SUMS[scope]), sums, strict=True)
            if scope == "conversation":
                state, clients = counters.rows[:, 1 + len(sums) :], flows["src_port"].fill_null(-1)
                timing = gaps[scope], starts, ends, clients.to_numpy(writable=True), sent + received
                yield from zip(TIMING, self._rhythm(state, places, *timing), strict=False)
        yield "pair idle seconds", gaps["pair"].clip(0, self._expiry)
        self._clock = float(np.median(starts[:: len(starts) // 99 + 1])) if len(starts) > 2 else self._clock


def with_windows(records: pl.DataFrame, format: Format, windows: WindowSource) -> pl.DataFrame:
    """With the `CONTEXT` columns."""
    flows = flows_of(records, format)
    activity = flows.select(pl.col(name).alias(column) for column, name in ACTIVITY_COLUMNS.items())
    return records.hstack(activity).hstack(windows(flows))


def is_placed() -> pl.Expr:
    """Whether a flow has a time and both addresses."""
    return pl.all_horizontal(pl.col("timestamp", "src_ip", "dst_ip").is_not_null())


def interval(flows: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Their starts and ends, in seconds."""
    starts = flows["timestamp"].to_physical().to_numpy() / 1e6
    return starts, starts + np.nan_to_num(flows["seconds"].to_numpy(), posinf=0, neginf=0).clip(0)
