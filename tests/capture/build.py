"""Packets and captures, built byte by byte. A timed packet is a pair of microseconds and bytes."""

import io
import random
import struct
from ipaddress import ip_address

import polars as pl

from nidsline.capture.meter import FlowMeter

SECOND = 10**6
START = 1_700_000_000 * SECOND
CLIENT, SERVER = ("10.0.0.1", 40_000), ("192.0.2.200", 80)
CLIENT6, SERVER6 = ("2001:db8::1", 40_000), ("fe80::ffff:0:2", 80)
SECRET = b"payload!"
ARP = bytes(12) + b"\x08\x06" + bytes(28)


def ip(source, destination, protocol, body, fragment=None, extensions=()):
    """`fragment` is an id, an offset in bytes, and whether more follow."""
    one, other = ip_address(source), ip_address(destination)
    datagram, offset, more = fragment or (0, 0, False)
    if one.version == 4:
        fields = (0x45, 20 + len(body), datagram, more << 13 | offset // 8, 64, protocol)
        return struct.pack(">BxHHHBB2x", *fields) + one.packed + other.packed + body
    for kind in reversed(extensions):
        body, protocol = bytes([protocol, 2 if kind == 51 else 1]) + bytes(14) + body, kind
    if fragment:
        body, protocol = struct.pack(">BxHI", protocol, offset | more, datagram) + body, 44
    return struct.pack(">B3xHBB", 0x60, len(body), protocol, 64) + one.packed + other.packed + body


def payload(size):
    return (SECRET * (size // 8 + 1))[:size]


def tcp(source=CLIENT, destination=SERVER, flags="A", size=0, window=1000, options=0, **more):
    bits = sum(1 << "FSRPAUEC".index(flag) for flag in flags)
    header = struct.pack(">HH8xBBH4x", source[1], destination[1], (20 + options) << 2, bits, window)
    return ip(source[0], destination[0], 6, header + bytes(options) + payload(size), **more)


def udp(source=CLIENT, destination=SERVER, size=0, **more):
    header = struct.pack(">HHH2x", source[1], destination[1], 8 + size)
    return ip(source[0], destination[0], 17, header + payload(size), **more)


def icmp(source=CLIENT, destination=SERVER, kind=8, code=0, size=0):
    protocol = 58 if ":" in source[0] else 1
    return ip(source[0], destination[0], protocol, bytes([kind, code]) + bytes(6) + payload(size))


def ethertype(packet):
    return b"\x86\xdd" if packet[0] >> 4 == 6 else b"\x08\x00"


def ethernet(packet):
    return (bytes(12) + ethertype(packet) + packet).ljust(60, b"\0")


LINKS = {
    "ethernet": (1, ethernet),
    "vlan": (1, lambda p: bytes(12) + b"\x88\xa8\0\1\x81\0\0\2" + ethertype(p) + p),
    "cooked": (113, lambda p: bytes(14) + ethertype(p) + p),
    "cooked2": (276, lambda p: ethertype(p) + bytes(18) + p),
    "loopback": (0, lambda p: struct.pack("<I", 30 if p[0] >> 4 == 6 else 2) + p),
    "openbsd": (108, lambda p: struct.pack(">I", 24 if p[0] >> 4 == 6 else 2) + p),
    "raw": (101, lambda p: p),
}


def timed(*packets):
    """Packets a millisecond apart. A number among them is a further pause, in seconds."""
    now, found = START, []
    for packet in packets:
        if isinstance(packet, bytes):
            found.append((now, packet))
            now += 1000
        else:
            now += int(packet * SECOND)
    return found


def pcap(packets, link=101, order="<", nanoseconds=False, snap=65_535):
    content = [struct.pack(f"{order}IHH8xII", 0xA1B23C4D if nanoseconds else 0xA1B2C3D4, 2, 4, snap, link)]
    for time, packet in packets:
        fraction = time % SECOND * 1000 + 999 if nanoseconds else time % SECOND
        kept = packet[:snap]
        content += [struct.pack(f"{order}IIII", time // SECOND, fraction, len(kept), len(packet)), kept]
    return b"".join(content)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    size = struct.pack(f"{order}I", len(body) + 12)
    return struct.pack(f"{order}I", kind) + size + body + size


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link=101, order="<", resolution=6, offset=0):
    options = struct.pack(f"{order}HH5s3xHHB3xHHq4x", 2, 5, b"eth10", 9, 1, resolution, 14, 8, offset)
    return block(1, struct.pack(f"{order}H6x", link) + options, order)


def packet_block(ticks, packet, index=0, order="<"):
    fields = struct.pack(f"{order}5I", index, ticks >> 32, ticks % 2**32, len(packet), len(packet))
    return block(6, fields + packet, order)


def pcapng(packets, order="<"):
    """Each packet on one of three interfaces, which differ in link type, resolution and offset."""
    interfaces = [("ethernet", 6, 0), ("cooked2", 9, 0), ("raw", 7, 1000)]
    content = [section(order), block(4, bytes(4), order)]
    content += [interface(LINKS[link][0], order, *clock) for link, *clock in interfaces]
    for at, (time, packet) in enumerate(packets):
        link, resolution, offset = interfaces[at % 3]
        ticks = (time - offset * SECOND) * 10 ** (resolution - 6)
        content.append(packet_block(ticks, LINKS[link][1](packet), at % 3, order))
    return b"".join(content)


def traffic(seed, count=400):
    """Few hosts sending anything, with pauses, fragments, and some packets out of order."""
    draw, packets = random.Random(seed), []
    for datagram in range(count):
        client, server = draw.choice([(CLIENT, SERVER), (CLIENT6, SERVER6)])
        ends, size = draw.sample([(client[0], 40_000 + draw.randrange(4)), server], 2), draw.randrange(3) * 40
        flags = draw.choice("S SA A A A PA PA FA FA R".split())
        packets += draw.choice(
            [
                *[[tcp(*ends, flags, size, draw.randrange(3), extensions=(0, 60))]] * 5,
                [udp(*ends, size)],
                [icmp(*ends, draw.randrange(2), draw.randrange(2), size)],
                [
                    udp(*ends, 16, fragment=(datagram, 0, True)),
                    ip(ends[0][0], ends[1][0], 17, payload(size), (datagram, 24, False)),
                ],
            ]
        )
        packets += draw.choices([0, -0.01, 2, 7, 130], [80, 5, 8, 4, 1])
    return timed(*packets)


class Trickle(io.BytesIO):
    """A stream that gives a few bytes at a time."""

    def __init__(self, content, most):
        super().__init__(content)
        self.most = most

    def read(self, size):
        return super().read(min(size, self.most))


def meter(*captures, most=1 << 20, max_open_flows=1000):
    """The flows and counts of these captures, which are named 0, 1 and so on."""
    meter = FlowMeter(max_open_flows)
    frames = [f for at, content in enumerate(captures) for f in meter.read(Trickle(content, most), str(at))]
    return pl.concat([meter.empty(), *frames, *meter.finish()]), meter.counts


def flows(*packets, **options):
    return meter(pcap(timed(*packets)), **options)[0]


def sizes(flows):
    """Packets forward and backward."""
    return flows.select("Total Fwd Packet", "Total Bwd packets").rows()
