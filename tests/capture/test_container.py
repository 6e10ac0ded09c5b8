import struct

import pytest

from capture.build import (
    SECOND,
    START,
    block,
    interface,
    meter,
    packet_block,
    pcap,
    pcapng,
    section,
    timed,
    traffic,
    udp,
)
from nidsline.capture import is_capture
from nidsline.errors import UserError

CONTAINERS = {
    "big-endian": lambda packets: pcap(packets, order=">"),
    "nanoseconds": lambda packets: pcap(packets, nanoseconds=True),
    "big-endian nanoseconds": lambda packets: pcap(packets, order=">", nanoseconds=True),
    "pcapng": pcapng,
    "sections": lambda packets: pcapng(packets[:100], ">") + pcapng(packets[100:]),
    "concatenated": lambda p: pcap(p[:50]) + pcap(p[50:99], order=">") + pcap(p[99:], nanoseconds=True),
}


@pytest.mark.parametrize("most", [7, 1000, 1 << 20])
@pytest.mark.parametrize("container", CONTAINERS)
def test_flows_depend_on_neither_container_nor_block_size(container, most):
    packets = traffic(container)
    expected, counts = meter(pcap(packets))
    content = CONTAINERS[container](packets)
    found, found_counts = meter(content, most=most)
    assert is_capture(content[:4]) and found.equals(expected) and found_counts == counts
    assert counts.metered == len(packets) and len(found) > 30


@pytest.mark.parametrize("head", [b"", b"\n\r", b"Flow ID,", b"PAR1", b"\x1f\x8b\x08\0"])
def test_other_files_are_not_captures(head):
    assert not is_capture(head)


@pytest.mark.parametrize("step", [13, 170])
def test_flows_continue_across_files_and_name_their_first_packet(step):
    packets = traffic(step)
    whole, _ = meter(pcap(packets))
    rotated, _ = meter(*(pcap(packets[at : at + step]) for at in range(0, len(packets), step)))
    assert rotated.drop("file", "line").equals(whole.drop("file", "line"))
    assert (rotated["file"].cast(int) * step + rotated["line"]).to_list() == whole["line"].to_list()
    assert whole["Timestamp"].dt.epoch("us").to_list() == [packets[line - 1][0] for line in whole["line"]]


@pytest.mark.parametrize("container", [pcap, pcapng])
def test_a_capture_that_is_cut_off_gives_its_whole_packets_and_says_so(container):
    packets = timed(udp(), udp(), udp())
    content, whole = container(packets), len(container(packets[:2]))
    for size in range(whole, len(content), 5):
        _, counts = meter(content[:size])
        assert (counts.packets, counts.cut_off) == (2, ["0"] if size > whole else [])
    assert "cut off" in next(counts.warnings())


def test_rarer_blocks_are_numbered_as_in_wireshark():
    ticks = START // SECOND * 1024 + 512
    old = block(2, struct.pack("<HH4I", 0, 7, ticks >> 32, ticks % 2**32, 28, 28) + udp())
    simple, statistics = block(3, struct.pack("<I", 28) + udp()), block(5, bytes(12))
    found, counts = meter(section() + interface(resolution=0x80 | 10) + simple + statistics + old)
    assert found["line"].to_list() == [2] and counts.excluded == {"no timestamp": 1}
    assert found["Timestamp"].dt.epoch("us").item() == START + SECOND // 2


GOOD = section() + interface() + packet_block(START, udp())
REFUSED = {
    "is empty": b"",
    "is not a pcap or pcapng": b"Flow ID,Src IP,Src Port\n",
    "ends within its header": pcap([])[:20],
    "Packet 1 of 0 has link type 127": pcap(timed(udp()), link=127),
    "Packet 2 of 0 has link type 9": GOOD + interface(9) + packet_block(START, udp(), 1),
    "after packet 1: a packet has an impossible length": pcap(timed(udp())) + b"\x7f" * 16,
    "a packet has an impossible length": GOOD + block(6, struct.pack("<5I", 0, 0, 0, 4, 4)),
    "a block has an impossible length": GOOD + bytes(12),
    "two lengths differ": GOOD[:-4] + bytes(4),
    "interface that is not described": GOOD + section() + packet_block(START, udp()),
    "impossible time": GOOD + packet_block(2**64 - 1, udp()),
    "impossible time resolution": section() + interface(resolution=20),
    "no byte order": section()[:8] + bytes(20),
    "option is longer": section() + block(1, bytes(8) + struct.pack("<HH", 2, 99)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(cause):
    with pytest.raises(UserError, match=cause):
        meter(REFUSED[cause])
