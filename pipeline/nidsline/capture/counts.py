"""Where a capture's packets went. Light to import, as lineage holds it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from nidsline.terminal import counted


@dataclass
class PacketCounts:
    """Packets in = metered + excluded, by reason."""

    packets: int = 0
    metered: int = 0
    excluded: Counter[str] = field(default_factory=Counter)
    flows: int = 0
    evicted: int = 0  # flows that were ended early, as too many were open
    cut_off: list[str] = field(default_factory=list)  # the captures that end in the middle of a packet

    def summary(self) -> str:
        excluded = f"; excluded: {counted(dict(self.excluded.most_common()))}" if self.excluded else ""
        flows = f"{self.flows:,} flow{'' if self.flows == 1 else 's'}"
        return f"{self.metered:,} of {self.packets:,} packets metered into {flows}{excluded}."

    def warnings(self) -> Iterator[str]:
        for name in self.cut_off:
            yield f"{name} is cut off in the middle of a packet. Its whole packets were read."
        if self.evicted:
            yield f"Too many flows were open at once, so {self.evicted:,} were ended early."
