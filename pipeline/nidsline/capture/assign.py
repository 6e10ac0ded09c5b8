"""Assigning packets to flows, and deciding when a flow ends.

The table has a fixed number of slots. A flow that has ended keeps its slot until that is needed, so that
the next flow of the same connection can take over its direction.
"""

import secrets
from typing import NamedTuple

import numpy as np

from nidsline.capture.accumulate import FLOW, accumulate
from nidsline.capture.jit import Struct, compiled, inlined
from nidsline.capture.packets import (
    ACK,
    FIN,
    METERED,
    NO_TIME,
    RST,
    SECOND,
    SYN,
    TCP,
    UDP,
    copy_key,
    mix,
    same_endpoint,
)
from nidsline.capture.queues import LINKS, append, contains, discard, length, oldest

FLOW_TIMEOUT = 120 * SECOND  # from a flow's first packet
CLOSE_TIMEOUT = 5 * SECOND  # from the last packet of a closed connection
OUTPUT_ROWS = 1 << 14
ESTABLISHED, ONE_FIN, BOTH_FINS, CLOSED = range(4)

TOTALS = np.dtype([(name, "i8") for name in ("seed", "slots", "output", "evicted", "now")])


class FlowTable(NamedTuple):
    flows: np.ndarray  # by slot; slot 0 stands for none
    words: np.ndarray  # the same memory as integers, in which Numba copies a flow much faster
    output: np.ndarray  # flows that have ended, as words
    buckets: np.ndarray  # the first slot of each hash value
    chain: np.ndarray  # the next slot of the same hash value
    open: np.ndarray  # queue, by first packet
    single: np.ndarray  # queue of the open flows that have one packet
    closed: np.ndarray  # queue of the open flows whose connection is closed, by last packet
    ended: np.ndarray  # queue
    totals: np.ndarray  # one row


def new_table(capacity: int) -> FlowTable:
    flows, totals = np.zeros(capacity + 1, FLOW), np.zeros(1, TOTALS)
    words = flows.view(np.int64).reshape(len(flows), -1)
    totals["seed"] = secrets.randbits(63)  # so that no sender can aim at one bucket; no result depends on it
    output = np.zeros((OUTPUT_ROWS, words.shape[1]), np.int64)
    buckets, chain = np.zeros(2 << capacity.bit_length(), np.int32), np.zeros(len(flows), np.int32)
    open, single, closed, ended = (np.zeros(len(flows), LINKS) for _ in range(4))
    return FlowTable(flows, words, output, buckets, chain, open, single, closed, ended, totals)


def take_output(table: FlowTable) -> np.ndarray:
    """The flows that have ended since the last call."""
    count, table.totals["output"] = table.totals["output"][0], 0
    return table.output[:count].flatten().view(FLOW)


@compiled
def assign(table: FlowTable, packets: np.ndarray, file: int, first_line: int) -> int:
    """Add packets to their flows until the output is full, and return how many are done."""
    for at, packet in enumerate(packets):
        if packet.status >= NO_TIME:
            continue
        table.totals[0].now = packet.time
        if not _expire(table, packet.time):
            return at
        if packet.status == METERED:
            _add(table, packet, file, first_line + at)
    return len(packets)


@compiled
def expire(table: FlowTable, now: int) -> bool:
    """End the flows whose time is up. False if the output must be taken first."""
    return _expire(table, now)


@inlined
def _expire(table: FlowTable, now: int) -> bool:
    while table.totals[0].output < len(table.output):
        slot = oldest(table.closed)
        if not (slot and _timed_out(table.flows[slot], now)):
            slot = oldest(table.open)
        if not (slot and _timed_out(table.flows[slot], now)):
            return True
        _end(table, slot)
    return False


@inlined
def _timed_out(flow: Struct, now: int) -> bool:
    """A clock that is set far back ends a flow too."""
    lingered = flow.tcp_state == CLOSED and now - flow.last > CLOSE_TIMEOUT
    return lingered or abs(now - flow.start) > FLOW_TIMEOUT


@inlined
def _add(table: FlowTable, packet: Struct, file: int, line: int) -> None:
    """It ends one flow at most."""
    known = _find(table, packet.key)
    slot = known or _claim_slot(table, packet.key)
    flow = table.flows[slot]
    if contains(table.open, slot) and (_timed_out(flow, packet.time) or _starts_anew(flow, packet)):
        _end(table, slot)
    if not contains(table.open, slot):
        _start(table, slot, packet, known != 0 and _continues(flow, packet))
        flow.file, flow.line = file, line
    accumulate(flow, packet)
    if flow.length.count > 1:
        discard(table.single, slot)
        _follow_tcp(flow, packet.flags)
    if flow.tcp_state == CLOSED:
        discard(table.closed, slot)
        append(table.closed, slot)


@inlined
def _starts_anew(flow: Struct, packet: Struct) -> bool:
    """A SYN reopens a closed connection, or an ICMP message has both another type and another code."""
    reopens = flow.tcp_state == CLOSED and packet.flags & SYN != 0
    return reopens or (packet.icmp_type != flow.icmp_type and packet.icmp_code != flow.icmp_code)


@inlined
def _continues(flow: Struct, packet: Struct) -> bool:
    """Whether the packet carries on the conversation of a flow that has ended."""
    if flow.key.protocol == UDP:
        return packet.time - flow.last <= FLOW_TIMEOUT
    return flow.key.protocol == TCP and not _starts_anew(flow, packet)


@inlined
def _follow_tcp(flow: Struct, flags: int) -> None:
    if flags & FIN:
        if flow.tcp_state == ESTABLISHED:
            flow.tcp_state = ONE_FIN
        elif flow.tcp_state == ONE_FIN and flow.forward.sent_fin and flow.backward.sent_fin:
            flow.tcp_state = BOTH_FINS
    elif flags & RST or (flags & ACK and flow.tcp_state == BOTH_FINS):
        flow.tcp_state = CLOSED


@inlined
def _start(table: FlowTable, slot: int, packet: Struct, keep_direction: bool) -> None:
    flow = table.flows[slot]
    if keep_direction:
        reverse = not same_endpoint(packet.key.source, flow.key.source)
    else:
        reverse = packet.flags & (SYN | ACK) == SYN | ACK  # the answer to a SYN that was not seen
    for word in range(table.words.shape[1]):
        table.words[slot, word] = 0
    copy_key(packet.key, flow.key, reverse)
    discard(table.ended, slot)
    append(table.open, slot)
    append(table.single, slot)


@inlined
def _end(table: FlowTable, slot: int) -> None:
    row = table.totals[0].output
    for word in range(table.words.shape[1]):
        table.output[row, word] = table.words[slot, word]
    table.totals[0].output += 1
    discard(table.open, slot)
    discard(table.single, slot)
    discard(table.closed, slot)
    append(table.ended, slot)


@inlined
def _bucket(table: FlowTable, key: Struct) -> int:
    """The same for both directions."""
    seed = mix(table.totals[0].seed, key.protocol)
    one, other = _hash(seed, key.source), _hash(seed, key.destination)
    return mix(mix(seed, min(one, other)), max(one, other)) & (len(table.buckets) - 1)


@inlined
def _hash(seed: int, endpoint: Struct) -> int:
    return mix(mix(mix(seed, endpoint.high), endpoint.low), endpoint.port)


@inlined
def _find(table: FlowTable, key: Struct) -> int:
    slot = table.buckets[_bucket(table, key)]
    while slot and not _same_connection(key, table.flows[slot].key):
        slot = table.chain[slot]
    return slot


@inlined
def _same_connection(one: Struct, other: Struct) -> bool:
    along = same_endpoint(one.source, other.source) and same_endpoint(one.destination, other.destination)
    against = same_endpoint(one.source, other.destination) and same_endpoint(one.destination, other.source)
    return (along or against) and one.protocol == other.protocol and one.version == other.version


@inlined
def _claim_slot(table: FlowTable, key: Struct) -> int:
    """A slot for a new connection: one never used, or else that of the flow that ended first."""
    totals = table.totals[0]
    if totals.slots < len(table.flows) - 1:
        totals.slots += 1
        slot = totals.slots
    else:
        if not length(table.ended):
            _evict(table)
        slot = oldest(table.ended)
        _unlink(table, slot)
    bucket = _bucket(table, key)
    table.chain[slot], table.buckets[bucket] = table.buckets[bucket], slot
    return slot


@inlined
def _evict(table: FlowTable) -> None:
    """End a flow early. In a flood of one-packet flows, those go first, which spares the conversations."""
    flooded = 2 * length(table.single) > length(table.open)
    _end(table, oldest(table.single) if flooded else oldest(table.closed) or oldest(table.open))
    table.totals[0].evicted += 1


@inlined
def _unlink(table: FlowTable, slot: int) -> None:
    bucket = _bucket(table, table.flows[slot].key)
    before = table.buckets[bucket]
    if before == slot:
        table.buckets[bucket] = table.chain[slot]
        return
    while table.chain[before] != slot:
        before = table.chain[before]
    table.chain[before] = table.chain[slot]
