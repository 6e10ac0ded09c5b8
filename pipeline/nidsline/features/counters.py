"""State by key, such as a host or a pair of hosts, which compiled loops update record by record.

Times are in seconds. A key that was idle for `EXPIRY` starts afresh, so dropping it changes no value.
"""

import math
from collections.abc import Sequence

import numpy as np

from nidsline.capture.jit import compiled

EXPIRY = 3 * 86_400.0
LATENESS = 86_400.0  # how far behind the others a record may be, and still find its keys
FREE = -1
SPREAD = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing

SHORTEST_PERIOD = 1.0
BURST_SHARE, LARGEST_BURST = 0.05, 10  # of the period; and in flows. A burst is one beat
MISSED_BEAT = 2.5  # chance keeps about half of all beats, and a timer nine in ten: log2(0.55 / 0.1)
LONGEST_STREAK = 10_000.0
SIZES_COMPARED = 32
RHYTHM_FIELDS = 8
PERIOD, STREAK, BURST, BUSY_UNTIL, SOURCE_PORT, SIZE, SAME_SIZE, COMPARED = range(RHYTHM_FIELDS)


class Counters:
    """Sums that decay: an amount counts e^(-age / span), whatever the order in which amounts arrive."""

    def __init__(self, spans: Sequence[float], extra: int = 0) -> None:
        self._spans = np.array(spans, np.float64)
        self.size = 0
        self._keys = np.zeros(0, np.uint64)
        self.rows = np.zeros((0, 1 + len(spans) + extra))  # the latest time, the sums, and the caller's own
        self._slots = np.full(1, FREE, np.int32)

    def find(self, keys: np.ndarray, clock: float) -> np.ndarray:
        """Each key's place in `rows`. The `clock` says how far the log has come."""
        if self.size + len(keys) > len(self._keys):
            self._make_room(len(keys), clock)
        known = self.size
        places, self.size = _find(keys, self._slots, self._keys, known)
        self.rows[known : self.size, 0] = -math.inf
        return places

    def add(
        self, places: np.ndarray, starts: np.ndarray, ends: np.ndarray, amounts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """After each record: the sums, (spans, records), and the gap since its key's last record."""
        return _add(self.rows, places, starts, ends, amounts, self._spans)

    def _make_room(self, wanted: int, clock: float) -> None:
        alive = np.flatnonzero(self.rows[: self.size, 0] >= clock - EXPIRY - LATENESS)
        room = 1 << (len(alive) * 3 // 2 + wanted).bit_length()
        keys, rows = self._keys[alive], np.zeros((room, self.rows.shape[1]))
        np.take(self.rows, alive, axis=0, out=rows[: len(alive)], mode="clip")
        self.rows, self._keys = rows, np.zeros(room, np.uint64)
        self._slots = np.full(2 * room, FREE, np.int32)
        self.size = _find(keys, self._slots, self._keys, 0)[1]


@compiled
def _find(wanted: np.ndarray, slots: np.ndarray, keys: np.ndarray, size: int) -> tuple[np.ndarray, int]:
    places, last = np.empty(len(wanted), np.int32), len(slots) - 1
    for at, key in enumerate(wanted):
        slot = np.int64((key * SPREAD) >> np.uint64(32)) & last
        while slots[slot] != FREE and keys[slots[slot]] != key:
            slot = (slot + 1) & last
        if slots[slot] == FREE:
            slots[slot], keys[size] = size, key
            size += 1
        places[at] = slots[slot]
    return places, size


@compiled
def _add(
    rows: np.ndarray,
    places: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    amounts: np.ndarray,
    spans: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    sums, gaps = np.empty(amounts.shape, np.float32), np.empty(len(places), np.float32)
    for at, row in enumerate(places):
        latest = rows[row, 0]
        gap = starts[at] - latest
        if gap > EXPIRY or latest - ends[at] > LATENESS:
            gap = math.inf
        if gap >= 0:
            rows[row, 0] = starts[at]
        # A long flow is logged late, but was still running: only the time since its end counts as age.
        age = gap if gap >= 0 else max(latest - ends[at], 0)
        gaps[at], decay = gap, 1.0
        for n, span in enumerate(spans):
            if n == 0 or span != spans[n - 1]:
                decay = math.exp(-age / span)
            before, amount = rows[row, 1 + n], amounts[n, at]
            rows[row, 1 + n] = before * decay + amount if gap >= 0 else before + amount * decay
            sums[n, at] = rows[row, 1 + n]
    return sums, gaps


@compiled
def rhythm(
    state: np.ndarray,
    places: np.ndarray,
    gaps: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    source_ports: np.ndarray,
    sizes: np.ndarray,
) -> np.ndarray:
    """After each flow: the usual gap, the streak of gaps within twice that, and the share of like sizes.

    The streak is a CUSUM, so that random traffic reaches k about once in 2^k tries.
    """
    found = np.empty((3, len(places)), np.float32)
    for at, row in enumerate(places):
        gap, period = gaps[at], state[row, PERIOD]
        # A sensor may cut one long connection into flows of equal length.
        continues = source_ports[at] == state[row, SOURCE_PORT] and starts[at] < state[row, BUSY_UNTIL]
        if gap == math.inf:
            for field in range(RHYTHM_FIELDS):
                state[row, field] = 0
        elif continues or (gap < BURST_SHARE * period and state[row, BURST] < LARGEST_BURST):
            state[row, BURST] += 1
        elif gap >= SHORTEST_PERIOD and period / 2 <= gap <= 2 * period:
            streak = state[row, STREAK] = min(state[row, STREAK] + 1, LONGEST_STREAK)
            state[row, PERIOD] += (gap - period) / min(streak + 1, 8)
            state[row, BURST] = 0
        else:
            state[row, STREAK] = max(min(state[row, STREAK] - MISSED_BEAT, state[row, STREAK] * 0.95), 0)
            if state[row, STREAK] == 0:
                state[row, PERIOD], state[row, BURST] = max(gap, 0), 0
        alike = abs(sizes[at] - state[row, SIZE]) <= 0.1 * sizes[at]
        state[row, COMPARED] = min(state[row, COMPARED] + 1, SIZES_COMPARED)
        state[row, SAME_SIZE] += (alike - state[row, SAME_SIZE]) / state[row, COMPARED]
        state[row, SIZE], state[row, SOURCE_PORT] = sizes[at], source_ports[at]
        state[row, BUSY_UNTIL] = ends[at] + (ends[at] - starts[at]) / 2
        found[0, at], found[1, at] = state[row, PERIOD], state[row, STREAK]
        found[2, at] = state[row, SAME_SIZE]
    return found
