"""Packets to flows. `meter.FlowMeter` does the work; importing this module alone does not load Numba."""

# A pcap's first bytes give its byte order, and its timestamps' ticks per second.
PCAP_MAGIC = {
    b"\xd4\xc3\xb2\xa1": ("<", 10**6),
    b"\xa1\xb2\xc3\xd4": (">", 10**6),
    b"\x4d\x3c\xb2\xa1": ("<", 10**9),
    b"\xa1\xb2\x3c\x4d": (">", 10**9),
}
PCAPNG_MAGIC = b"\n\r\r\n"


def is_capture(head: bytes) -> bool:
    """Whether a stream that starts with these four or more bytes is pcap or pcapng."""
    return head.startswith((*PCAP_MAGIC, PCAPNG_MAGIC))
