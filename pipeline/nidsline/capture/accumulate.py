"""A flow's running sums, as the corrected CICFlowMeter defines them. They start as zeros."""

import numpy as np

from nidsline.capture.jit import Struct, inlined
from nidsline.capture.packets import FIN, KEY, LATER_FRAGMENT, PSH, SECOND, URG, same_endpoint

ACTIVITY_TIMEOUT = 5 * SECOND  # a longer pause is idle time
SUBFLOW_GAP = BULK_GAP = SECOND
BULK_PACKETS = 4

# `m2` is the sum of squared deviations from the mean. No time within a flow overflows 32 bits.
STATISTICS = np.dtype([("sum", "f8"), ("m2", "f8"), ("count", "u4"), ("min", "i4"), ("max", "i4")])
# A run is payload in one direction, with no pause and none in the other. A long enough run is a bulk.
RUN = np.dtype([("start", "i8"), ("last", "i8"), ("bytes", "i8"), ("packets", "u4")])
BULKS = np.dtype([("bytes", "i8"), ("duration", "i4"), ("packets", "u4"), ("count", "u4")])
DIRECTION = np.dtype(
    [
        ("last", "i8"),
        ("header_bytes", "i8"),
        ("length", STATISTICS),
        ("iat", STATISTICS),  # inter-arrival time
        ("run", RUN),
        ("bulks", BULKS),
        ("psh", "u4"),
        ("urg", "u4"),
        ("window", "u2"),
        ("sent_fin", "u2"),
    ]
)
FLOW = np.dtype(
    [
        ("key", KEY),
        ("file", "i4"),
        ("line", "i8"),
        ("start", "i8"),
        ("last", "i8"),
        ("active_since", "i8"),
        ("forward", DIRECTION),
        ("backward", DIRECTION),
        ("length", STATISTICS),
        ("iat", STATISTICS),
        ("active", STATISTICS),
        ("idle", STATISTICS),
        ("flags", "u4", 8),  # counts, from FIN to CWR
        ("subflows", "u4"),
        ("forward_data_packets", "u4"),
        ("forward_min_header", "i2"),
        ("icmp_type", "i2"),
        ("icmp_code", "i2"),
        ("tcp_state", "i2"),
    ]
)


@inlined
def accumulate(flow: Struct, packet: Struct) -> None:
    is_first, is_forward = flow.length.count == 0, same_endpoint(packet.key.source, flow.key.source)
    own, other = (flow.forward, flow.backward) if is_forward else (flow.backward, flow.forward)
    if is_first:
        flow.start = flow.active_since = packet.time
        flow.icmp_type, flow.icmp_code = packet.icmp_type, packet.icmp_code
    else:
        _add_gap(flow, packet.time)
    flow.last = packet.time
    _observe(flow.length, packet.payload)
    for bit in range(8):
        flow.flags[bit] += packet.flags >> bit & 1
    _add_to_direction(own, packet)
    _add_to_bulks(own, other, packet)
    # The Java meter takes the forward window and least header from a flow's first packet, and the backward
    # window from the first that is not 0. So a flow that starts backward has 0 for the former two.
    if is_first or not (is_forward or own.window):
        own.window = packet.window
    if is_forward and packet.payload:
        flow.forward_data_packets += 1
    if is_forward and packet.fragment != LATER_FRAGMENT:
        flow.forward_min_header = packet.header if is_first else min(packet.header, flow.forward_min_header)


@inlined
def _observe(statistics: Struct, value: int) -> None:
    """Youngs and Cramer's update, which loses no precision when the values are nearly equal."""
    count = float(statistics.count)
    if count:
        statistics.m2 += (count * value - statistics.sum) ** 2 / (count * (count + 1))
        statistics.min, statistics.max = min(statistics.min, value), max(statistics.max, value)
    else:
        statistics.min = statistics.max = value
    statistics.count += 1
    statistics.sum += value


@inlined
def _add_gap(flow: Struct, time: int) -> None:
    gap = time - flow.last
    _observe(flow.iat, gap)
    if gap > SUBFLOW_GAP:
        flow.subflows += 1
    if gap > ACTIVITY_TIMEOUT:
        if flow.last > flow.active_since:
            _observe(flow.active, flow.last - flow.active_since)
        _observe(flow.idle, gap)
        flow.active_since = time


@inlined
def _add_to_direction(direction: Struct, packet: Struct) -> None:
    if direction.length.count:
        _observe(direction.iat, packet.time - direction.last)
    direction.last = packet.time
    _observe(direction.length, packet.payload)
    direction.header_bytes += packet.header
    direction.psh += (packet.flags & PSH) != 0
    direction.urg += (packet.flags & URG) != 0
    direction.sent_fin |= packet.flags & FIN


@inlined
def _add_to_bulks(own: Struct, other: Struct, packet: Struct) -> None:
    run, bulks = own.run, own.bulks
    if other.run.last > run.start:
        run.packets = 0
    if not packet.payload:
        return
    if not run.packets or packet.time - run.last > BULK_GAP:
        run.start, run.packets, run.bytes = packet.time, 0, 0
    run.packets += 1
    run.bytes += packet.payload
    if run.packets == BULK_PACKETS:
        bulks.count += 1
        bulks.packets += run.packets
        bulks.bytes += run.bytes
        bulks.duration += packet.time - run.start
    elif run.packets > BULK_PACKETS:
        bulks.packets += 1
        bulks.bytes += packet.payload
        bulks.duration += packet.time - run.last
    run.last = packet.time
