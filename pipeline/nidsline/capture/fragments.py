"""Giving a datagram's later fragments the ports that only its first one carries."""

import numpy as np

from nidsline.capture.jit import Struct, compiled, inlined
from nidsline.capture.packets import (
    FIRST_FRAGMENT,
    KEY,
    LONE_FRAGMENT,
    METERED,
    SECOND,
    WHOLE,
    copy_key,
    mix,
    same_address,
)

REASSEMBLY_TIMEOUT = 60 * SECOND
DATAGRAM = np.dtype([("time", "i8"), ("key", KEY), ("id", "u4"), ("icmp_type", "i2"), ("icmp_code", "i2")])


def new_datagrams() -> np.ndarray:
    """A hash table of recent first fragments, in which a newcomer replaces whatever has its place."""
    return np.zeros(1 << 16, DATAGRAM)


@compiled
def match_fragments(packets: np.ndarray, datagrams: np.ndarray) -> None:
    for packet in packets:
        if packet.status != METERED or packet.fragment == WHOLE:
            continue
        key = packet.key
        first = datagrams[mix(mix(key.source.low, packet.datagram), key.destination.low) % len(datagrams)]
        if packet.fragment == FIRST_FRAGMENT:
            copy_key(key, first.key, False)
            first.time, first.id = packet.time, packet.datagram
            first.icmp_type, first.icmp_code = packet.icmp_type, packet.icmp_code
        elif _belongs(packet, first):
            copy_key(first.key, key, False)
            packet.icmp_type, packet.icmp_code = first.icmp_type, first.icmp_code
        else:
            packet.status = LONE_FRAGMENT


@inlined
def _belongs(packet: Struct, first: Struct) -> bool:
    key = packet.key
    return (
        first.id == packet.datagram
        and first.key.version == key.version
        and (key.version == 6 or first.key.protocol == key.protocol)  # in IPv6, only the first names it
        and same_address(first.key.source, key.source)
        and same_address(first.key.destination, key.destination)
        and abs(packet.time - first.time) <= REASSEMBLY_TIMEOUT
    )
