"""Reading a stream in blocks, without waiting for a pipe to fill one."""

import io
import select
from collections.abc import Iterator

BLOCK = 1 << 20
POLL_SECONDS = 0.25  # the longest that a live stream's flows wait to be handed on


def is_live(stream: io.BufferedIOBase) -> bool:
    """Whether it comes straight from a pipe, so that one can ask if more has arrived."""
    return isinstance(getattr(stream, "raw", None), io.FileIO) and not stream.seekable()


def blocks(stream: io.BufferedIOBase) -> Iterator[bytes]:
    """A live stream gives an empty block for each POLL_SECONDS in which nothing came."""
    if not is_live(stream):
        yield from iter(lambda: stream.read(BLOCK), b"")
        return
    block = stream.read1(BLOCK)  # this empties the stream's own buffer, which `select` cannot see
    while block:
        yield block
        while not select.select([stream], [], [], POLL_SECONDS)[0]:
            yield b""
        block = stream.read1(BLOCK)
