"""What is kept of a packet: numbers from its headers, and nothing of its payload."""

import numpy as np

from nidsline.capture.jit import Struct, inlined

SECOND = 1_000_000  # times are in microseconds since 1970
ICMP, TCP, UDP, ICMP6, SCTP = 1, 6, 17, 58, 132
FIN, SYN, RST, PSH, ACK, URG, ECE, CWR = (1 << bit for bit in range(8))

# A packet's status. From NO_TIME on, its time is not trusted.
METERED, NOT_IP, LONE_FRAGMENT, NO_TIME, CUT_SHORT, MALFORMED, UNKNOWN_LINK = range(7)
REASONS = {
    NOT_IP: "not IP",
    LONE_FRAGMENT: "fragment without its start",
    NO_TIME: "no timestamp",
    CUT_SHORT: "headers cut short",
    MALFORMED: "malformed headers",
}
WHOLE, FIRST_FRAGMENT, LATER_FRAGMENT = range(3)

# An address is two halves of 64 bits. IPv4 uses only `low`.
ENDPOINT = np.dtype([("high", "i8"), ("low", "i8"), ("port", "i4")])
KEY = np.dtype([("source", ENDPOINT), ("destination", ENDPOINT), ("protocol", "i2"), ("version", "i2")])
PACKET = np.dtype(
    [
        # From the container
        ("time", "i8"),
        ("start", "i8"),  # of its bytes in the block that was read
        ("captured", "i8"),
        ("length", "i8"),  # on the wire
        ("link", "i4"),
        ("status", "i4"),
        # From its headers
        ("key", KEY),
        ("header", "i4"),  # bytes of the transport header
        ("payload", "i4"),
        ("flags", "i4"),
        ("window", "i4"),
        ("icmp_type", "i2"),
        ("icmp_code", "i2"),
        ("fragment", "i4"),
        ("datagram", "u4"),  # the id that its fragments share
    ]
)


@inlined
def unsigned(data: np.ndarray, at: int, size: int, big_endian: bool = True) -> int:
    """The integer in `size` bytes. One of eight bytes wraps around to a signed one."""
    value = 0
    for step in range(size):
        value = value << 8 | np.int64(data[at + step if big_endian else at + size - 1 - step])  # type: ignore[assignment]
    return value


@inlined
def same_address(one: Struct, other: Struct) -> bool:
    return one.low == other.low and one.high == other.high


@inlined
def same_endpoint(one: Struct, other: Struct) -> bool:
    return same_address(one, other) and one.port == other.port


@inlined
def copy_endpoint(origin: Struct, target: Struct) -> None:
    target.high, target.low, target.port = origin.high, origin.low, origin.port


@inlined
def copy_key(origin: Struct, target: Struct, reverse: bool) -> None:
    copy_endpoint(origin.source, target.destination if reverse else target.source)
    copy_endpoint(origin.destination, target.source if reverse else target.destination)
    target.protocol, target.version = origin.protocol, origin.version


@inlined
def mix(state: int, value: int) -> int:
    """One step of a multiplicative hash."""
    state = (state ^ value) * 0x2545F4914F6CDD1D
    return state ^ (state >> 32 & 0xFFFFFFFF)
