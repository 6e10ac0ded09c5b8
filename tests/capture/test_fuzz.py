"""Whatever the damage, a capture is refused with a `UserError`, or each of its packets is accounted for.

`NIDSLINE_FUZZ` is a number of files for each kind, or a time for the whole run, such as `600s`.
`NIDSLINE_FUZZ_SEED` chooses other files.
"""

import os
import random
import time
from collections import Counter
from itertools import count, takewhile

import numpy as np
import polars.selectors as cs
import pytest

from capture.build import LINKS, meter, pcap, pcapng, sizes, traffic
from nidsline.capture.assign import assign, new_table
from nidsline.capture.packets import PACKET
from nidsline.errors import UserError

EFFORT, SEED = os.environ.get("NIDSLINE_FUZZ", "40"), os.environ.get("NIDSLINE_FUZZ_SEED", "0")
KINDS = ("pcap", "pcapng", "headers")
JUNK = [
    *(bytes([byte]) for byte in (0, 1, 2, 3, 6, 17, 43, 44, 51, 58, 0x45, 0x4F, 0x60, 0x80, 0xF0, 0xFF)),
    *(bytes(4), b"\xff" * 4, b"\xff\xff\xff\x7f", b"\x0c\0\0\0", b"\x81\0", b"\x86\xdd", b"\n\r\r\n"),
]


def rounds():
    if not EFFORT.endswith("s"):
        return range(int(EFFORT))
    end = time.monotonic() + float(EFFORT[:-1]) / len(KINDS)
    return takewhile(lambda _: time.monotonic() < end, count())


def damage(content, draw):
    content = bytearray(content)
    for _ in range(draw.randint(1, 4)):
        at = draw.randrange(min(len(content), draw.choice([64, 256, len(content)])) + 1)
        junk = draw.choice([draw.choice(JUNK), draw.randbytes(draw.randrange(5))])
        content[at : at + draw.choices([len(junk), draw.randrange(40), len(content)], [12, 1, 1])[0]] = junk
    return bytes(content)


def damaged_capture(kind, draw):
    packets, order = traffic(draw.random(), 60), draw.choice("<>")
    if kind == "pcapng":
        return damage(pcapng(packets[:9], order) + pcapng(packets[9:]), draw)
    link, wrap = draw.choice(list(LINKS.values()))
    if kind == "headers":  # the container stays whole, so that every packet reaches the parser
        return pcap([(time, damage(wrap(packet), draw)) for time, packet in packets], link, order)
    return damage(pcap([(time, wrap(packet)) for time, packet in packets], link, order), draw)


def test_bounds_are_checked():
    table = new_table(4)
    with pytest.raises(IndexError):
        assign(table._replace(single=table.single[:1]), np.zeros(1, PACKET), 0, 1)


@pytest.mark.parametrize("kind", KINDS)
def test_damage_is_refused_or_every_packet_is_accounted_for(kind):
    outcomes = Counter()
    for number in rounds():
        draw = random.Random(f"{SEED} {kind} {number}")
        content, table = damaged_capture(kind, draw), draw.choice([1, 5, 100])
        try:
            flows, counts = meter(content, max_open_flows=table)
        except UserError:
            outcomes["refused"] += 1
            continue
        outcomes["read"] += 1
        assert counts.packets == counts.metered + counts.excluded.total(), number
        assert np.sum(sizes(flows)) == counts.metered, number
        assert np.isfinite(flows.select(cs.float()).to_numpy()).all(), number
        assert flows.equals(meter(content, most=draw.randint(20, 500), max_open_flows=table)[0]), number
    print(kind, dict(outcomes))
    assert outcomes["read"] and bool(outcomes["refused"]) == (kind != "headers")
