"""The flow meter: streams of packets in, frames of flows out."""

import io
import time
from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from nidsline.capture.accumulate import FLOW
from nidsline.capture.assign import assign, expire, new_table, take_output
from nidsline.capture.columns import flow_frame
from nidsline.capture.container import Container
from nidsline.capture.counts import PacketCounts
from nidsline.capture.fragments import match_fragments, new_datagrams
from nidsline.capture.packets import METERED, PACKET, REASONS, SECOND, UNKNOWN_LINK
from nidsline.capture.parse import LINK_NAMES, parse
from nidsline.capture.streams import POLL_SECONDS, is_live, read_blocks
from nidsline.errors import UserError
from nidsline.parallel import prefetch

MAX_OPEN_FLOWS = 400_000
END_OF_TIME = 1 << 62


class FlowMeter:
    """Give `read` each stream in turn, and then call `finish`. Both yield flows in the order that they end.

    A frame has the `file` and the packet number (`line`) of each flow's first packet, and then the columns
    of the corrected CICFlowMeter. No frame is empty.
    """

    def __init__(self, max_open_flows: int = MAX_OPEN_FLOWS) -> None:
        self.counts = PacketCounts()
        self._files: list[str] = []
        self._table = new_table(max_open_flows)
        self._datagrams = new_datagrams()

    @staticmethod
    def empty() -> pl.DataFrame:
        """A frame with the columns and no flow."""
        return flow_frame(np.zeros(0, FLOW), [])

    def read(
        self, stream: io.BufferedIOBase, name: str, check_size: Callable[[int], None] = lambda size: None
    ) -> Iterator[pl.DataFrame]:
        """The flows that end in this stream. The others stay open for the next."""
        self._files.append(name)
        ahead: Callable[..., Iterator[np.ndarray]] = iter if is_live(stream) else prefetch
        batches = ahead(self._packets(stream, name, check_size))
        yield from self._frames(ahead(self._flows(batches, is_live(stream))))

    def finish(self) -> Iterator[pl.DataFrame]:
        """The flows that are still open."""
        yield from self._frames(self._expire(END_OF_TIME))
        yield from self._frames(self._ended())

    def _frames(self, ended: Iterator[np.ndarray]) -> Iterator[pl.DataFrame]:
        return (flow_frame(flows, self._files) for flows in ended)

    def _packets(
        self, stream: io.BufferedIOBase, name: str, check_size: Callable[[int], None]
    ) -> Iterator[np.ndarray]:
        """Parsed packets, in batches. An empty one stands for POLL_SECONDS of silence."""
        container, total = Container(name), 0
        for size in read_blocks(stream, container.room):
            check_size(total := total + size)
            if not size:
                yield np.zeros(0, PACKET)
            for packets in container.feed(size):
                parse(container.buffer, packets)
                match_fragments(packets, self._datagrams)
                self._count(packets, container.packets - len(packets) + 1)
                yield packets
        container.close()
        if container.rest:
            self.counts.cut_off.append(name)

    def _flows(self, batches: Iterator[np.ndarray], live: bool) -> Iterator[np.ndarray]:
        file, line, silence, handed_on = len(self._files) - 1, 1, 0.0, time.monotonic()
        for packets in batches:
            done = 0
            while (done := done + assign(self._table, packets[done:], file, line + done)) < len(packets):
                yield from self._ended()
            line += len(packets)
            silence = 0 if len(packets) else silence + POLL_SECONDS
            if silence:  # no packet tells the time, so the wait does
                yield from self._expire(int(self._table.totals["now"][0] + silence * SECOND))
            if live and time.monotonic() - handed_on >= POLL_SECONDS:
                yield from self._ended()
                handed_on = time.monotonic()
        yield from self._ended()

    def _count(self, packets: np.ndarray, first_line: int) -> None:
        statuses = np.bincount(packets["status"], minlength=UNKNOWN_LINK + 1).tolist()
        if statuses[UNKNOWN_LINK]:
            at = np.argmax(packets["status"] == UNKNOWN_LINK)
            raise UserError(
                f"Packet {first_line + at:,} of {self._files[-1]} has link type {packets['link'][at]}, "
                f"which cannot be read. Capture on one of these: {LINK_NAMES}."
            )
        self.counts.packets += len(packets)
        self.counts.metered += statuses[METERED]
        self.counts.excluded.update({reason: statuses[at] for at, reason in REASONS.items() if statuses[at]})

    def _expire(self, now: int) -> Iterator[np.ndarray]:
        while not expire(self._table, now):
            yield from self._ended()

    def _ended(self) -> Iterator[np.ndarray]:
        if len(flows := take_output(self._table)):
            self.counts.flows += len(flows)
            self.counts.evicted = int(self._table.totals["evicted"][0])
            yield flows
