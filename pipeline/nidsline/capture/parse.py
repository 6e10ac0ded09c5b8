"""Reading each packet's link, IP and transport headers.

Each function takes the packet's captured bytes and where its own header starts, and returns a status.
Sizes come from the IP header, so that neither a snap length nor Ethernet's padding changes them.
"""

import numpy as np

from nidsline.capture.jit import Struct, compiled, inlined
from nidsline.capture.packets import (
    CUT_SHORT,
    FIRST_FRAGMENT,
    ICMP,
    ICMP6,
    LATER_FRAGMENT,
    MALFORMED,
    METERED,
    NOT_IP,
    SCTP,
    TCP,
    UDP,
    UNKNOWN_LINK,
    WHOLE,
    unsigned,
)

# Link types, as tcpdump.org numbers them
ETHERNET, LINUX_COOKED, LINUX_COOKED_2 = 1, 113, 276
LOOPBACK = (0, 108)
RAW_IP = (12, 14, 101, 228, 229)
LINK_NAMES = "Ethernet, Linux cooked, loopback and raw IP"

IPV4, IPV6 = 0x0800, 0x86DD
VLAN = (0x8100, 0x88A8, 0x9100)
AF_INET, AF_INET6 = 2, (10, 23, 24, 28, 30)  # each system has its own number for IPv6
FRAGMENT_HEADER, AUTHENTICATION_HEADER = 44, 51
EXTENSION_HEADERS = (0, 43, FRAGMENT_HEADER, AUTHENTICATION_HEADER, 60)
MAX_DATAGRAM = 1 << 24  # with segmentation offload, a capture holds larger ones than IP's 65,535 bytes


@compiled
def parse(buffer: Struct, packets: np.ndarray) -> None:
    for packet in packets:
        if packet.status == METERED:
            packet.key.source.port = packet.key.destination.port = 0
            packet.header = packet.flags = packet.window = 0
            packet.icmp_type = packet.icmp_code = -1
            packet.fragment = WHOLE
            packet.status = _parse_link(buffer.bytes[packet.start : packet.start + packet.captured], packet)


@inlined
def _parse_link(frame: np.ndarray, packet: Struct) -> int:
    if packet.link == ETHERNET:
        at, type_at = 14, 12
    elif packet.link == LINUX_COOKED:
        at, type_at = 16, 14
    elif packet.link == LINUX_COOKED_2:
        at, type_at = 20, 0
    elif packet.link in LOOPBACK:
        at, type_at = 4, 0
    elif packet.link in RAW_IP:
        at, type_at = 0, 0
    else:
        return UNKNOWN_LINK
    if len(frame) <= at:
        return CUT_SHORT
    ethertype = _ethertype(frame, type_at, packet.link)
    while ethertype in VLAN:
        if len(frame) < at + 4:
            return CUT_SHORT
        ethertype, at = unsigned(frame, at + 2, 2), at + 4
    if ethertype == IPV4:
        return _parse_ipv4(frame, at, packet)
    return _parse_ipv6(frame, at, packet) if ethertype == IPV6 else NOT_IP


@inlined
def _ethertype(frame: np.ndarray, at: int, link: int) -> int:
    if link in RAW_IP:
        return IPV6 if frame[at] >> 4 == 6 else IPV4
    if link in LOOPBACK:
        family = unsigned(frame, at, 4, frame[at] == 0)  # in the byte order of the capturing host
        return IPV4 if family == AF_INET else IPV6 if family in AF_INET6 else 0
    return unsigned(frame, at, 2)


@inlined
def _parse_ipv4(frame: np.ndarray, at: int, packet: Struct) -> int:
    if len(frame) < at + 20:
        return CUT_SHORT
    header = (unsigned(frame, at, 1) & 15) * 4
    size = unsigned(frame, at + 2, 2) or packet.length - at  # segmentation offload leaves it 0
    if frame[at] >> 4 != 4 or not 20 <= header <= size <= MAX_DATAGRAM:
        return MALFORMED
    key = packet.key
    key.version, key.protocol = 4, frame[at + 9]
    key.source.high, key.source.low = 0, unsigned(frame, at + 12, 4)
    key.destination.high, key.destination.low = 0, unsigned(frame, at + 16, 4)
    field = unsigned(frame, at + 6, 2)
    _mark_fragment(packet, unsigned(frame, at + 4, 2), field & 0x1FFF, field & 0x2000)
    return _parse_transport(frame, at + header, size - header, packet)


@inlined
def _parse_ipv6(frame: np.ndarray, at: int, packet: Struct) -> int:
    if len(frame) < at + 40:
        return CUT_SHORT
    size = unsigned(frame, at + 4, 2) or packet.length - at - 40  # offload, or a jumbogram
    if frame[at] >> 4 != 6 or size > MAX_DATAGRAM:
        return MALFORMED
    key = packet.key
    key.source.high, key.source.low = unsigned(frame, at + 8, 8), unsigned(frame, at + 16, 8)
    key.destination.high, key.destination.low = unsigned(frame, at + 24, 8), unsigned(frame, at + 32, 8)
    protocol, at = unsigned(frame, at + 6, 1), at + 40
    while protocol in EXTENSION_HEADERS and packet.fragment != LATER_FRAGMENT:
        if len(frame) < at + 8:
            return CUT_SHORT
        units = unsigned(frame, at + 1, 1)
        header = (units + 2) * 4 if protocol == AUTHENTICATION_HEADER else (units + 1) * 8
        if protocol == FRAGMENT_HEADER:
            header, field = 8, unsigned(frame, at + 2, 2)
            _mark_fragment(packet, unsigned(frame, at + 4, 4), field >> 3, field & 1)
        protocol, at, size = unsigned(frame, at, 1), at + header, size - header
    key.version, key.protocol = 6, protocol
    return _parse_transport(frame, at, size, packet)


@inlined
def _mark_fragment(packet: Struct, datagram: int, offset: int, more: int) -> None:
    packet.datagram = datagram
    packet.fragment = LATER_FRAGMENT if offset else FIRST_FRAGMENT if more else WHOLE


@inlined
def _parse_transport(frame: np.ndarray, at: int, size: int, packet: Struct) -> int:
    key = packet.key
    if packet.fragment == LATER_FRAGMENT:
        pass  # it is all payload
    elif key.protocol in (ICMP, ICMP6):
        if len(frame) < at + 2:
            return CUT_SHORT
        packet.icmp_type, packet.icmp_code, packet.header = frame[at], frame[at + 1], 8
    elif key.protocol in (TCP, UDP, SCTP):
        if len(frame) < at + (16 if key.protocol == TCP else 4):
            return CUT_SHORT
        key.source.port, key.destination.port = unsigned(frame, at, 2), unsigned(frame, at + 2, 2)
        packet.header = 8 if key.protocol == UDP else 12
        if key.protocol == TCP:
            packet.header = (frame[at + 12] >> 4) * 4
            packet.flags, packet.window = frame[at + 13], unsigned(frame, at + 14, 2)
            if packet.header < 20:
                return MALFORMED
    packet.payload = size - packet.header
    return METERED if packet.payload >= 0 else MALFORMED
