"""One host's behaviour of one kind, with the flows that show it."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from nidsline.incidents.signals import CLASSIFIED, SERVICE, SEVERITIES, TOP, Signal

MOST_COUNTED = 100_000  # distinct peers, ports or sources
MOST_TARGETS = 100
SHOWN = 20
TIMELINE_POINTS = 240
EPOCH = datetime(1970, 1, 1)

type Target = tuple[str, int | None, str | None]  # a peer, a port and a transport


@dataclass
class Incident:
    key: tuple[str, ...]  # its kind, and the addresses that set it apart from others of that kind
    opened: int  # when its first flow passed a level. Times are microseconds since 1970
    signal: Signal  # the most serious one
    peak: dict[str, Any]  # the flow at which that was highest, with its `level`, `value` and `usual`
    first: int = 2**63
    last: int = -(2**63)
    flows: int = 0
    failed: int = 0
    attacks: int = 0  # by their true labels, in an evaluation
    bytes_sent: float = 0
    bytes_received: float = 0
    sources: Counter[str] = field(default_factory=Counter)
    peers: Counter[str] = field(default_factory=Counter)
    ports: Counter[int] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)  # the model's
    targets: set[Target] = field(default_factory=set)  # until there are more than `MOST_TARGETS`
    scopes: set[tuple[str, ...]] = field(default_factory=set)  # of its signals
    examples: list[dict[str, Any]] = field(default_factory=list)  # its first flows
    timeline: Counter[int] = field(
        default_factory=Counter
    )  # its flows, by the `step` of time that they began in
    step: int = 1  # seconds
    covers: set[str] = field(default_factory=set)  # the kinds of the incidents that only repeat it
    verdict: str | None = None  # the attack that a user has named it

    @property
    def id(self) -> str:
        return hashlib.sha256(repr((self.key, self.opened)).encode()).hexdigest()[:10]

    @property
    def kind(self) -> str:
        return busiest(self.labels)[0] if self.key[0] == CLASSIFIED else self.key[0]

    @property
    def host(self) -> str:
        return busiest(self.sources)[0] if self.is_distributed else self.key[1]

    @property
    def is_distributed(self) -> bool:
        return self.signal.scope == SERVICE

    @property
    def level(self) -> float:
        return self.peak["level"]

    @property
    def severity(self) -> str:
        return SEVERITIES[int(self.level)]

    @property
    def score(self) -> float:
        return int(1000 * self.level / TOP) / 10

    def add(self, flows: dict[str, Any]) -> None:
        """Some more of its flows, as `tracker.SUMMARY` gives them."""
        self.first, self.last = min(self.first, flows["first"]), max(self.last, flows["last"])
        for name in ("flows", "failed", "attacks", "bytes_sent", "bytes_received"):
            setattr(self, name, getattr(self, name) + flows[name])
        for name in ("sources", "peers", "ports", "labels"):
            _count(getattr(self, name), flows[name])
        if len(self.targets) <= MOST_TARGETS:
            self.targets.update(tuple(target.values()) for target in flows["targets"])
        self.examples = sorted(self.examples + flows["examples"], key=lambda flow: flow["position"])[:SHOWN]
        while (self.last - self.first) / 1e6 > self.step * TIMELINE_POINTS:
            self.step, finer, self.timeline = 2 * self.step, self.timeline, Counter()
            for at, count in finer.items():
                self.timeline[at // 2] += count
        self.timeline.update([second // self.step for second in flows["seconds"]])

    def repeats(self, other: Incident) -> bool:
        """Whether the other, of the same host, already tells of most of these flows."""
        if self.first > other.last or other.first > self.last:
            return False
        peers, ports = (self.peers & other.peers).total(), (self.ports & other.ports).total()
        return 2 * peers > self.peers.total() and 2 * ports >= self.ports.total()


def busiest(counts: Counter[Any], most: int = SHOWN) -> list[Any]:
    return heapq.nsmallest(most, counts, key=lambda name: (-counts[name], name))


def iso(microseconds: int, zoned: bool) -> str:
    return (EPOCH + timedelta(microseconds=microseconds)).isoformat(timespec="microseconds") + (
        "Z" if zoned else ""
    )


def _count(counts: Counter[Any], values: Sequence[Hashable]) -> None:
    if len(counts) + len(values) <= MOST_COUNTED:
        counts.update(values)
        return
    for value in values:
        if value in counts or len(counts) < MOST_COUNTED:
            counts[value] += 1
