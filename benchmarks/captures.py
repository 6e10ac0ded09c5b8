"""`nids extract`, capture to CSV, beside NFStream, on simulated traffic. It needs 8 GB of scratch space."""

import os
import random
import struct
from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np
import polars as pl
from measure import Row, in_turns, measure, peer

ROUND = 100_000  # packets that are simulated one by one, and then repeated with other clients
MOST_GIGABYTES = 1.5
FIN, SYN, PSH, ACK = 1, 2, 8, 16
TCP, UDP = 6, 17

# Seconds, whether the client sent it, the client, the protocol, TCP flags, bytes of payload
Packet = tuple[float, bool, int, int, int, int]


def conversations() -> Iterator[Packet]:
    """DNS lookups, and TCP connections whose lengths have a long tail."""
    draw = random.Random(0)
    for client in count():
        steps, protocol = [(True, 0, 40), (False, 0, draw.randrange(60, 300))], UDP
        if draw.random() < 0.7:
            steps, protocol = [(True, SYN, 0), (False, SYN | ACK, 0), (True, ACK, 0)], TCP
            for _ in range(min(int(draw.lognormvariate(1.2, 1.1)) + 1, 200)):
                steps += [(True, PSH | ACK, draw.randrange(500)), (False, ACK, 1448)]
                steps += [(False, PSH | ACK, draw.randrange(400, 1448)), (True, ACK, 0)]
            steps += [(True, FIN | ACK, 0), (False, FIN | ACK, 0), (True, ACK, 0)]
        time = draw.uniform(0, 8)
        for sent, flags, payload in steps:
            time += draw.uniform(0, 2 / len(steps))
            yield time, sent, client, protocol, flags, payload


def flood() -> Iterator[Packet]:
    """100,000 SYNs a second, each from another address."""
    return ((client / ROUND, True, client, TCP, SYN, 0) for client in count())


def frame(sent: bool, protocol: int, flags: int, payload: int) -> bytes:
    """The client's address is left 0."""
    ends = [(0, 50_000), (0xC0000201, 443 if protocol == TCP else 53)]
    addresses, ports = zip(*(ends if sent else reversed(ends)), strict=True)
    if protocol == TCP:
        transport = struct.pack(">HH8xBBH4x", *ports, 5 << 4, flags, 65_535)
    else:
        transport = struct.pack(">HHH2x", *ports, 8 + payload)
    ip = struct.pack(">BxH4xBB2xII", 0x45, 20 + len(transport) + payload, 64, protocol, *addresses)
    return bytes(12) + b"\x08\x00" + ip + transport + bytes(payload)


def write_capture(path: Path, traffic: Iterator[Packet], packets: int) -> None:
    content, fields = bytearray(), []
    for time, sent, client, *rest in sorted(islice(traffic, ROUND)):
        fields.append((len(content), int(time), len(content) + (42 if sent else 46), client))
        body = frame(sent, *rest)
        content += struct.pack("<4xIII", int(time % 1 * 1e6), len(body), len(body)) + body
    time_at, seconds, client_at, clients = np.array(fields).T
    data = np.frombuffer(content, np.uint8)

    def put(at: np.ndarray, values: np.ndarray, dtype: str) -> None:
        data[at[:, None] + np.arange(4)] = values.astype(dtype).view(np.uint8).reshape(-1, 4)

    with path.open("wb") as file:
        file.write(struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65_535, 1))
        for turn in range(packets // ROUND):
            put(time_at, 1_700_000_000 + turn * (seconds.max() + 1) + seconds, "<u4")
            put(client_at, 0x0A000000 + turn * (clients.max() + 1) + clients, ">u4")
            file.write(content)
        os.fsync(file.fileno())
    with path.open("rb") as file:  # the first reading is the slowest, and must not fall on either meter
        while file.read(1 << 20):
            pass


def flows_and_packets(path: Path, *columns: str) -> tuple[int, int]:
    """Streamed, as this process's peak memory would count for each command that it starts afterwards."""
    flows = packets = 0
    with path.open("rb") as file:
        header = file.readline()
        while lines := file.readlines(1 << 22):
            part = pl.read_csv(header + b"".join(lines), columns=list(columns))
            flows, packets = flows + len(part), packets + part.sum_horizontal().sum()
    return flows, packets


def rows(root: Path) -> Iterator[Row]:
    capture, work = root / "in.pcap", "`nids extract`"
    extract = partial(measure, "nids", "extract", capture, "--output", "out.csv", cwd=root)
    nfstream = partial(peer, "nfstream_extract.py", capture, "peer.csv", cwd=root)
    found = partial(flows_and_packets, root / "out.csv", "Total Fwd Packet", "Total Bwd packets")

    for size, goal in ((1_000_000, 5), (10_000_000, 15)):
        write_capture(capture, conversations(), size)
        if size == 1_000_000:
            first = measure("env", f"NUMBA_CACHE_DIR={root / 'cache'}", *extract.args, cwd=root)
            yield Row(f"{work}, first run", f"{size:,} packets", first, remark="it compiles")
        ours, theirs = in_turns(extract, nfstream)
        flows, packets = found()
        their_flows, their_packets = flows_and_packets(root / "peer.csv", "bidirectional_packets")
        holds = packets == their_packets == size and ours.gigabytes <= MOST_GIGABYTES
        described = f"{size:,} packets, {capture.stat().st_size / 1e9:.1f} GB"
        yield Row(work, described, ours, theirs, goal, f"{flows:,} flows; NFStream {their_flows:,}", holds)

    write_capture(capture, flood(), size := 5_000_000)
    ours = extract()
    holds = found() == (size, size) and ours.gigabytes <= MOST_GIGABYTES
    yield Row(work, f"{size:,} one-packet flows", ours, remark=f"at most {MOST_GIGABYTES} GB", holds=holds)
