"""Gathering flows into incidents, run after run, with the same result however a log is cut into runs."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from nidsline.features.windows import SPANS, interval, is_placed
from nidsline.incidents import ranking
from nidsline.incidents.baseline import Usual
from nidsline.incidents.feedback import Feedback
from nidsline.incidents.incident import MOST_TARGETS, SHOWN, Incident
from nidsline.incidents.signals import ALERTS, BEHAVIOUR, CLASSIFIED, SERVICE, UNUSUAL, Signal
from nidsline.reading.addresses import Network

RECENT_FLOWS = 500_000  # in which an incident looks for the flows that led up to it
SPANS_BACK = 3
CLOSED_AFTER = 7 * 86_400 * 10**6
KINDS = list(dict.fromkeys(signal.kind for signal in (*BEHAVIOUR, *ALERTS)))
SIDE_EFFECT_OF = {  # a scan that is run again and again is regular, but is no beacon
    "beacon": ("scan", "flood", "brute-force"),
    "flood": ("scan", "flood", "brute-force"),
    "brute-force": ("flood",),
    "upload": ("flood",),
    UNUSUAL: KINDS,
}
EXAMPLE = (
    "position file line time src_ip src_port dst_ip port transport seconds bytes_sent bytes_received failed"
)
KEPT = [*EXAMPLE.split(), "attack", "label", CLASSIFIED, UNUSUAL, "src_ip hash", "dst_ip hash"]
SUMMARY = {
    "first": pl.col("time").min(),
    "last": pl.col("time").max(),
    "flows": pl.len(),
    "failed": pl.col("failed").sum(),
    "attacks": pl.col("attack").sum(),
    **{name: pl.col(name).cast(pl.Float64).fill_nan(None).sum() for name in ("bytes_sent", "bytes_received")},
    "sources": pl.col("src_ip").filter(pl.col("host").is_null()),
    "peers": pl.col("dst_ip"),
    "ports": pl.col("port").drop_nulls(),
    "labels": pl.col("label").filter(CLASSIFIED),
    "targets": pl.struct("dst_ip", "port", "transport").unique().head(MOST_TARGETS + 1),
    "examples": pl.struct(EXAMPLE.split()).head(SHOWN),
    "seconds": pl.col("time") // 10**6,
}
KEY = ["kind", "host", "peer"]


class Tracker:
    """Give it flows with their window features and, if there is a model, its `alert_columns`."""

    def __init__(self, local: Sequence[Network] = (), feedback: Feedback | None = None) -> None:
        from nidsline.features.counters import Counters  # Numba is slow to import

        self.local, self.feedback = local, feedback or Feedback()
        self.use_baseline(None)
        self.incidents: dict[tuple[str, ...], Incident] = {}
        self.closed: list[Incident] = []
        self.flows, self.silenced = 0, set[str]()  # the hosts whose hits feedback calls benign
        self._alerts = Counters([SPANS[signal.span] for signal in ALERTS])
        self._recent = deque[tuple[pl.DataFrame, np.ndarray]]()  # with the kinds that have taken each flow
        self._clock = 0

    def use_baseline(self, peaks: pl.DataFrame | None) -> None:
        self._usual = {} if peaks is None else {signal: Usual(peaks, signal) for signal in BEHAVIOUR}

    def add(self, flows: pl.DataFrame) -> list[Incident]:
        """Returns the incidents that these flows have opened or added to."""
        scored, flows = "label" in flows, self._numbered(flows)
        if flows.is_empty():
            return []
        flows = self._with_alert_sums(flows) if scored else flows
        self._recent.append((flows.select(KEPT), np.zeros(len(flows), np.uint8)))
        signals = (*BEHAVIOUR, *(ALERTS if scored else ()))
        passing = flows.select(
            (signal.applies & (signal.value >= signal.levels[0])).fill_null(False).alias(signal.key)
            for signal in signals
        )
        members, peaked = [], list[Incident]()
        for signal in (signal for signal in signals if passing[signal.key].any()):
            hits = ranking.hits(
                flows.filter(passing[signal.key]), signal, self._usual.get(signal), self.local
            )
            kept = self.feedback.apply(hits, signal.kind)
            if len(kept) < len(hits):
                self.silenced.update(hits.join(kept, "position", "anti")["src_ip"].unique())
            if len(kept):
                members.append(self._members(kept, signal))
                peaked += self._note_peaks(kept, signal)
        changed = self._note_members(pl.concat(members)) if members else []
        self._forget()
        return list({id(each): each for each in (*changed, *peaked)}.values())

    def ranked(self, hosts: Collection[str] | None = None) -> list[Incident]:
        """Of these hosts or of all: the most serious first, without those that repeat another."""
        kept: dict[tuple[str, str], list[Incident]] = defaultdict(list)  # by host and kind
        every = (*self.closed, *self.incidents.values())
        # That flows are unusual says less than any name for them.
        for incident in sorted(every, key=lambda each: (each.key[0] == UNUSUAL, _by_rank(each))):
            host, kind = incident.host, incident.key[0]
            if hosts is not None and host not in hosts:
                continue
            others = (other for cause in SIDE_EFFECT_OF.get(kind, ()) for other in kept[host, cause])
            if first := next(filter(incident.repeats, others), None):
                first.covers.add(kind)
            else:
                kept[host, kind].append(incident)
        return sorted(chain(*kept.values()), key=_by_rank)

    def _numbered(self, flows: pl.DataFrame) -> pl.DataFrame:
        if "label" not in flows:
            flows = flows.with_columns(
                label=pl.lit(None, pl.String), **dict.fromkeys((CLASSIFIED, UNUSUAL), False)
            )
        flows = flows if "attack" in flows else flows.with_columns(attack=False)
        wanted = flows.select(is_placed() & (~pl.col("reply") | pl.col(CLASSIFIED))).to_series()
        flows = flows if wanted.all() else flows.filter(wanted)
        self.flows += len(flows)
        return flows.with_columns(
            pl.col("src_ip", "dst_ip").hash().name.suffix(" hash"),
            position=pl.int_range(self.flows - len(flows), self.flows, dtype=pl.Int64),
            time=pl.col("timestamp").to_physical(),
        )

    def _with_alert_sums(self, flows: pl.DataFrame) -> pl.DataFrame:
        """Only a host with an alert takes up memory. An alert that feedback calls benign does not count."""
        alerts = self.feedback.apply(flows.filter(pl.col(CLASSIFIED) | pl.col(UNUSUAL)), UNUSUAL)
        places = self._alerts.find(alerts["src_ip hash"].to_numpy(writable=True), self._clock / 1e6)
        amounts = np.array([alerts[signal.kind].to_numpy() for signal in ALERTS], np.float32)
        sums = np.zeros((len(ALERTS), len(flows)), np.float32)
        rows = alerts["position"].to_numpy() - flows["position"][0]
        sums[:, rows] = self._alerts.add(places, *interval(alerts), amounts)[0]
        named = (
            pl.Series(f"{signal.kind} {signal.span}", each) for signal, each in zip(ALERTS, sums, strict=True)
        )
        return flows.with_columns(*named, pl.col(CLASSIFIED, UNUSUAL) & pl.Series(sums.max(axis=0) > 0))

    def _members(self, hits: pl.DataFrame, signal: Signal) -> pl.DataFrame:
        """The flows that are a hit or are soon followed by one in their scope, and are in no incident yet."""
        address, bit = f"{signal.scope[0]} hash", 1 << KINDS.index(signal.kind)
        scope = (
            pl.struct(name if name == "port" else f"{name} hash" for name in signal.scope)
            .hash()
            .alias("scope")
        )
        following = hits.select(scope, "position", hit="position", hit_time="time")
        earliest = hits["time"].min() - SPANS_BACK * signal.seconds * 1e6  # type: ignore[operator]
        wanted = (
            pl.col(address).is_in(hits[address].unique().implode())
            & signal.flows
            & (pl.col("time") >= earliest)
        )
        pool = pl.concat(
            frame.lazy().filter(pl.Series(taken & bit == 0) & wanted) for frame, taken in self._recent
        )
        members = (
            pool.with_columns(scope)
            .filter(pl.col("scope").is_in(following["scope"].unique().implode()))
            .join_asof(
                following.lazy(), on="position", by="scope", strategy="forward", check_sortedness=False
            )
            .filter(
                pl.col("hit_time") - pl.col("time") <= SPANS_BACK * signal.seconds * 1e6,
                pl.col("hit") - pl.col("position") <= RECENT_FLOWS,
            )
            .select(*KEPT, *_key(signal))
            .collect(engine="in-memory")
        )
        positions = members["position"].to_numpy()
        for frame, taken in self._recent:
            rows = positions - frame["position"][0]
            taken[rows[(rows >= 0) & (rows < len(taken))]] |= bit
        return members

    def _note_peaks(self, hits: pl.DataFrame, signal: Signal) -> Iterator[Incident]:
        best = pl.col("level") + 1e-9 * pl.col("value").log1p()
        firsts = hits.group_by(_key(signal)).agg(
            row=pl.col("position").get(best.arg_max()),
            opening=pl.col("position").first(),
            opened=pl.col("time").first(),
            named=pl.col("verdict").drop_nulls().last(),
        )
        rows = hits[hits["position"].search_sorted(firsts["row"])].hstack(firsts)
        for peak in rows.iter_rows(named=True):
            key = _as_key(peak)
            incident = self.incidents.setdefault(key, Incident(key, peak["opened"], signal, peak))
            if peak["opening"] < incident.peak["opening"]:  # by another signal, in the same run
                incident.opened = peak["opened"]
            opening = min(peak["opening"], incident.peak["opening"])
            if _height(peak) > _height(incident.peak):
                incident.signal, incident.peak = signal, peak
            incident.peak["opening"], incident.verdict = opening, peak["named"] or incident.verdict
            incident.scopes.add(signal.scope)
            yield incident

    def _note_members(self, members: pl.DataFrame) -> list[Incident]:
        changed = []
        for flows in members.sort("position").group_by(KEY).agg(**SUMMARY).iter_rows(named=True):
            changed.append(self.incidents[_as_key(flows)])
            changed[-1].add(flows)
        return changed

    def _forget(self) -> None:
        while self._recent[0][0]["position"][-1] < self.flows - RECENT_FLOWS:
            self._recent.popleft()
        # A pipe's runs may be single flows. Joining the like-sized ones keeps them few.
        while len(self._recent) > 1 and len(self._recent[-2][1]) < min(2 * len(self._recent[-1][1]), 50_000):
            (last, taken), (before, taken_before) = self._recent.pop(), self._recent.pop()
            self._recent.append((pl.concat([before, last], rechunk=True), np.r_[taken_before, taken]))
        self._clock = int(np.median(self._recent[-1][0]["time"][-99:]))  # one wrong time must close nothing
        for key in [key for key, each in self.incidents.items() if each.last < self._clock - CLOSED_AFTER]:
            self.closed.append(self.incidents.pop(key))


def _key(signal: Signal) -> list[pl.Expr]:
    """A host's scans are one incident, but each peer that it calls or uploads to needs its own verdict."""
    nobody = pl.lit(None, pl.String)
    host = nobody if signal.scope == SERVICE else pl.col("src_ip")
    peer = pl.col("dst_ip") if signal.kind in ("beacon", "upload") or signal.scope == SERVICE else nobody
    return [pl.lit(signal.kind).alias("kind"), host.alias("host"), peer.alias("peer")]


def _as_key(row: dict[str, Any]) -> tuple[str, ...]:
    return tuple(row[name] or "" for name in KEY)


def _by_rank(incident: Incident) -> tuple[float, str]:
    return -incident.level, incident.id


def _height(peak: dict[str, Any]) -> tuple[float, float]:
    return peak["level"], peak["value"]
