"""What is usual on a network: the highest value of each signal in its benign rows, by host, peer and port."""

import math
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from nidsline.features.windows import WINDOWS, is_placed
from nidsline.formats import BENIGN
from nidsline.formats.flows import ACTIVITY_COLUMNS, FLOW_COLUMNS
from nidsline.incidents.signals import BEHAVIOUR, CONVERSATION, SERVICE, Signal

FILE = "peaks.parquet"
FEWEST_HOSTS = 3  # that must do the same to a service, for it to be usual for any other host
HEADROOM = 2
SIZE_STEP = 0.03
KEPT_FROM = 0.1  # of a signal's first level


def as_flows(rows: pl.DataFrame) -> pl.DataFrame:
    """A split's rows under the names that signals use, without the features, which may have the same."""
    names = FLOW_COLUMNS | ACTIVITY_COLUMNS
    return rows.select("file", "line", *(pl.col(old).alias(new) for old, new in names.items()), *WINDOWS)


def peaks_of(frames: Iterable[pl.DataFrame]) -> pl.DataFrame | None:
    """Of a split's rows, if any benign ones have window features. `seconds` is how long the baseline is."""
    pieces, minutes = [], set[int]()
    for frame in frames:
        if WINDOWS[0] not in frame:
            return None
        flows = as_flows(frame.filter(pl.col("label") == BENIGN)).filter(is_placed(), ~pl.col("reply"))
        minutes.update((flows["timestamp"].to_physical() // 600_000_000).unique())
        pieces += pl.collect_all(_peaks(flows.lazy(), signal) for signal in BEHAVIOUR)
    if not minutes:
        return None
    peaks = pl.concat(pieces, how="diagonal").group_by("signal", *CONVERSATION).max()
    return peaks.sort("signal", *CONVERSATION).with_columns(seconds=pl.lit(600 * len(minutes)))


def save(frames: Iterable[pl.DataFrame], folder: Path) -> None:
    if (peaks := peaks_of(frames)) is not None:
        peaks.write_parquet(folder / FILE)


def load(folder: Path) -> pl.DataFrame | None:
    return pl.read_parquet(folder / FILE, glob=False) if (folder / FILE).exists() else None


def _peaks(flows: pl.LazyFrame, signal: Signal) -> pl.LazyFrame:
    kept = signal.applies & (signal.value >= KEPT_FROM * signal.levels[0])
    if signal.kind == "beacon":  # a conversation that is known is no beacon, however long it goes on
        kept = pl.col("conversation flows 1d") > 2
    peaks = (
        flows.filter(kept)
        .group_by(signal.scope)
        .agg(peak=signal.value.max(), size=pl.col("bytes_sent").min())
    )
    return peaks.with_columns(pl.col("peak").cast(pl.Float32), signal=pl.lit(signal.key))


class Usual:
    """One signal's part of a baseline. A host's peak excuses that host alone, so it can hide no other."""

    def __init__(self, peaks: pl.DataFrame, signal: Signal) -> None:
        self.signal, own = signal, peaks.filter(signal=signal.key)
        self._own = own.select(*signal.scope, own="peak")
        notable = own.filter(pl.col("peak") >= signal.levels[0])
        self._target = [name for name in SERVICE if name in signal.scope]
        shared = notable.group_by(self._target or "signal").agg(
            hosts=pl.len(), shared=pl.col("peak").median()
        )
        self._shared = shared.filter(pl.col("hosts") >= FEWEST_HOSTS, signal.kind != "scan").drop("hosts")
        # A program that polls a pool of servers sends each the same request.
        sizes = notable.select(
            "src_ip", "port", size=pl.concat_list(_size("size") + step for step in (-1, 0, 1))
        )
        self._sizes = sizes.explode("size").filter(pl.struct(pl.all()).is_duplicated()).unique()
        # A sum over a day has not reached its height in an hour.
        filled = 1 - math.exp(-peaks["seconds"][0] / signal.seconds) if len(peaks) else 1
        self._headroom = math.inf if signal.kind == "beacon" else HEADROOM / filled

    def join(self, flows: pl.LazyFrame) -> pl.LazyFrame:
        """With the `usual` value, if there is one, and the `limit` that follows from it."""
        signal, options = self.signal, {"how": "left", "nulls_equal": True, "maintain_order": "left"}
        flows = flows.join(self._own.lazy(), signal.scope, **options)  # type: ignore[arg-type]
        flows = flows.join(self._shared.lazy(), self._target, **options)  # type: ignore[arg-type]
        if signal.kind == "beacon":
            alike = self._sizes.lazy().with_columns(pl.lit(True).alias("like a usual beacon"))
            flows = flows.with_columns(size=_size("bytes_sent")).join(alike, self._sizes.columns, **options)  # type: ignore[arg-type]
        usual = pl.max_horizontal("own", pl.when(~pl.col("inbound")).then("shared"))
        return flows.with_columns(usual=usual, limit=usual.clip(1) * self._headroom)


def _size(name: str) -> pl.Expr:
    return (pl.col(name).log1p() / SIZE_STEP).round().cast(pl.Int32, strict=False)
