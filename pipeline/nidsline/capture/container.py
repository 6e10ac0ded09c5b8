"""Finding the packets in pcap and pcapng. Compiled loops walk the packets, and Python reads the headers."""

import struct
from collections.abc import Iterator

import numpy as np

from nidsline.capture import PCAP_MAGIC, PCAPNG_MAGIC, is_capture
from nidsline.capture.jit import Struct, compiled, inlined
from nidsline.capture.packets import METERED, NO_TIME, PACKET, SECOND, unsigned
from nidsline.errors import UserError

BLOCK = 1 << 22
BATCH = 8192  # packets, few enough to stay in the processor's cache
MAX_PACKET = 1 << 18  # libpcap's, unless the file's snap length is larger
MAX_BLOCK = 16 << 20
MAX_INTERFACES = 1 << 12
MAX_SECONDS = 253_402_300_800  # the year 10000

SECTION_BLOCK, INTERFACE_BLOCK, OLD_PACKET_BLOCK, SIMPLE_PACKET_BLOCK, PACKET_BLOCK = 0x0A0D0D0A, 1, 2, 3, 6
NUMBERED_BLOCKS = (9, 0xBAD, 0x40000BAD)  # journal entries and custom blocks, which Wireshark counts
BYTE_ORDERS = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
RESOLUTION_OPTION, OFFSET_OPTION = 9, 14

# Numba counts references to an array's slices, at twice the cost of parsing, but not to a struct's.
BUFFER = np.dtype([("bytes", "u1", MAX_BLOCK + 2 * BLOCK)])
INTERFACE = np.dtype([("link", "i8"), ("max_packet", "i8"), ("ticks_per_second", "u8"), ("offset", "i8")])

# Why a walk stopped
MORE, HEADER, BAD_PACKET_LENGTH, BAD_BLOCK_LENGTH, UNEQUAL_LENGTHS, BAD_INTERFACE, BAD_TIME = range(7)
DAMAGE = {
    BAD_PACKET_LENGTH: "a packet has an impossible length",
    BAD_BLOCK_LENGTH: "a block has an impossible length",
    UNEQUAL_LENGTHS: "a block's two lengths differ",
    BAD_INTERFACE: "a packet names an interface that is not described",
    BAD_TIME: "a packet has an impossible time",
}


class Container:
    """One stream, fed in blocks of any size. Concatenated captures of one format are read as one."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.packets = 0
        self.rest = 0  # bytes of a packet or header whose end has yet to come
        self.buffer = np.empty(1, BUFFER)[0]  # it starts with those
        self._magic = b""
        self._order = "<"
        self._interfaces = np.zeros(0, INTERFACE)

    def room(self) -> memoryview:
        """Where the next block is to be read to."""
        return self.buffer["bytes"][self.rest : self.rest + BLOCK].data

    def feed(self, size: int) -> Iterator[np.ndarray]:
        """Take a block of this size, and yield the whole packets."""
        data, at = self.buffer["bytes"][: self.rest + size], 0
        while True:
            batch, count, stop = np.empty(BATCH, PACKET), 0, HEADER
            if self._magic:
                walk = walk_pcapng if self._magic == PCAPNG_MAGIC else walk_pcap
                at, count, stop = walk(data, at, self._order == ">", self._interfaces, batch)
            if count:
                self.packets += count
                yield batch[:count]
            if stop in DAMAGE:
                raise self._damaged(DAMAGE[stop])
            header = self._read_header(data[at:].data) if stop == HEADER else 0
            if not header and count < BATCH:
                break
            at += header
        self.rest = len(data) - at
        data[: self.rest] = data[at:]

    def close(self) -> None:
        if not self._magic:
            started = is_capture(self.buffer["bytes"][: self.rest].tobytes())
            problem = "ends within its header" if started else "is not a pcap or pcapng capture"
            raise UserError(f"{self.name} {problem if self.rest else 'is empty'}. Check what wrote it.")

    def _read_header(self, view: memoryview) -> int:
        """The size of the header that starts `view`, or 0 if it is not all there."""
        if len(view) < 12:
            return 0
        magic = bytes(view[:4])
        if magic in PCAP_MAGIC:
            return self._read_pcap_header(view)
        if magic == PCAPNG_MAGIC:
            return self._read_section(view)
        if not self._magic:
            raise UserError(f"{self.name} is not a pcap or pcapng capture. Check what wrote it.")
        return self._read_interface(view)

    def _read_pcap_header(self, view: memoryview) -> int:
        if len(view) < 24:
            return 0
        self._magic = bytes(view[:4])
        self._order, ticks_per_second = PCAP_MAGIC[self._magic]
        version, snap_length, link = struct.unpack_from(f"{self._order}4xH10xII", view)
        if version != 2:
            raise self._damaged(f"pcap has no version {version}")
        max_packet = min(max(snap_length, MAX_PACKET), MAX_BLOCK)
        self._interfaces = np.array([(link & 0xFFFF, max_packet, ticks_per_second, 0)], INTERFACE)
        return 24

    def _read_section(self, view: memoryview) -> int:
        if (order := BYTE_ORDERS.get(bytes(view[8:12]))) is None:
            raise self._damaged("a section has no byte order")
        if size := self._block_size(view, order, 28):
            (version,) = struct.unpack_from(f"{order}H", view, 12)
            if version != 1:
                raise self._damaged(f"pcapng has no version {version}")
            self._magic, self._order, self._interfaces = PCAPNG_MAGIC, order, np.zeros(0, INTERFACE)
        return size

    def _read_interface(self, view: memoryview) -> int:
        if not (size := self._block_size(view, self._order, 20)):
            return 0
        (link,) = struct.unpack_from(f"{self._order}H", view, 8)
        ticks_per_second, offset = SECOND, 0
        for code, value in self._options(view[16 : size - 4]):
            if code == RESOLUTION_OPTION and len(value) == 1:
                ticks_per_second = (2 if value[0] & 0x80 else 10) ** (value[0] & 0x7F)
            elif code == OFFSET_OPTION and len(value) == 8:
                (offset,) = struct.unpack(f"{self._order}q", value)
        if ticks_per_second >= 1 << 64 or abs(offset) >= MAX_SECONDS:
            raise self._damaged("an interface has an impossible time resolution or offset")
        if len(self._interfaces) == MAX_INTERFACES:
            raise self._damaged(f"a section has over {MAX_INTERFACES:,} interfaces")
        interface = np.array([(link, MAX_BLOCK, ticks_per_second, offset)], INTERFACE)
        self._interfaces = np.concatenate([self._interfaces, interface])
        return size

    def _block_size(self, view: memoryview, order: str, least: int) -> int:
        (size,) = struct.unpack_from(f"{order}I", view, 4)
        if size % 4 or not least <= size <= MAX_BLOCK:
            raise self._damaged(DAMAGE[BAD_BLOCK_LENGTH])
        if len(view) < size:
            return 0
        if view[size - 4 : size] != view[4:8]:
            raise self._damaged(DAMAGE[UNEQUAL_LENGTHS])
        return size

    def _options(self, view: memoryview) -> Iterator[tuple[int, memoryview]]:
        while len(view) >= 4:
            code, size = struct.unpack_from(f"{self._order}HH", view)
            if code == 0:
                return
            if size > len(view) - 4:
                raise self._damaged("an option is longer than its block")
            yield code, view[4 : 4 + size]
            view = view[4 + size + -size % 4 :]

    def _damaged(self, cause: str) -> UserError:
        place = f"after packet {self.packets:,}" if self.packets else "before its first packet"
        return UserError(f"{self.name} is damaged {place}: {cause}. Get a fresh copy, or try pcapfix.")


@compiled
def walk_pcap(
    data: np.ndarray, at: int, big_endian: bool, interfaces: np.ndarray, packets: np.ndarray
) -> tuple[int, int, int]:
    """Fill `packets` from `at` on. Returns where it stopped, how many it found, and why it stopped."""
    interface, count = interfaces[0], 0
    while count < len(packets) and at + 16 <= len(data):
        seconds, ticks = unsigned(data, at, 4, big_endian), unsigned(data, at + 4, 4, big_endian)
        if _starts_pcap(data, at):
            return at, count, HEADER
        packet = packets[count]
        packet.captured = unsigned(data, at + 8, 4, big_endian)
        if packet.captured > interface.max_packet:
            return at, count, BAD_PACKET_LENGTH
        if at + 16 + packet.captured > len(data):
            break
        packet.time = seconds * SECOND + (ticks if interface.ticks_per_second == SECOND else ticks // 1000)
        packet.start, packet.length = at + 16, unsigned(data, at + 12, 4, big_endian)
        packet.link, packet.status = interface.link, METERED
        at, count = packet.start + packet.captured, count + 1
    return at, count, MORE


@inlined
def _starts_pcap(data: np.ndarray, at: int) -> bool:
    """Whether a magic number and version 2.4 stand here."""
    big_endian = data[at] == 0xA1
    magic = unsigned(data, at, 4, big_endian)
    return magic in (0xA1B2C3D4, 0xA1B23C4D) and unsigned(data, at + 4, 2, big_endian) == 2


@compiled
def walk_pcapng(
    data: np.ndarray, at: int, big_endian: bool, interfaces: np.ndarray, packets: np.ndarray
) -> tuple[int, int, int]:
    """Like `walk_pcap`. It skips the blocks that say nothing of packets."""
    count = 0
    while count < len(packets) and at + 12 <= len(data):
        kind, size = unsigned(data, at, 4, big_endian), unsigned(data, at + 4, 4, big_endian)
        if kind in (SECTION_BLOCK, INTERFACE_BLOCK):
            return at, count, HEADER
        if size % 4 or not 12 <= size <= MAX_BLOCK:
            return at, count, BAD_BLOCK_LENGTH
        if at + size > len(data):
            break
        if unsigned(data, at + size - 4, 4, big_endian) != size:
            return at, count, UNEQUAL_LENGTHS
        if kind in (PACKET_BLOCK, OLD_PACKET_BLOCK):
            stop = _read_packet_block(data, at, size, big_endian, interfaces, packets[count])
            if stop != MORE:
                return at, count, stop
            count += 1
        elif kind == SIMPLE_PACKET_BLOCK or kind in NUMBERED_BLOCKS:
            packets[count].status = NO_TIME
            count += 1
        at += size
    return at, count, MORE


@inlined
def _read_packet_block(
    data: np.ndarray, at: int, size: int, big_endian: bool, interfaces: np.ndarray, packet: Struct
) -> int:
    if size < 32:
        return BAD_BLOCK_LENGTH
    is_old = unsigned(data, at, 4, big_endian) == OLD_PACKET_BLOCK
    index = unsigned(data, at + 8, 2 if is_old else 4, big_endian)
    if index >= len(interfaces):
        return BAD_INTERFACE
    interface = interfaces[index]
    packet.start, packet.captured = at + 28, unsigned(data, at + 20, 4, big_endian)
    packet.length = unsigned(data, at + 24, 4, big_endian)
    packet.link, packet.status = interface.link, METERED
    if packet.captured > size - 32:
        return BAD_PACKET_LENGTH
    ticks = np.uint64(unsigned(data, at + 12, 4, big_endian) << 32 | unsigned(data, at + 16, 4, big_endian))
    seconds, fraction = ticks // interface.ticks_per_second, ticks % interface.ticks_per_second
    if not 0 <= float(seconds) + interface.offset < MAX_SECONDS:
        return BAD_TIME
    microseconds = int(float(fraction) * SECOND / interface.ticks_per_second)
    packet.time = (np.int64(seconds) + interface.offset) * SECOND + microseconds
    return MORE
