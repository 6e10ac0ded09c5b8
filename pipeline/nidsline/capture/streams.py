"""Reading a stream in blocks, without waiting for a pipe to fill one."""

import io
import select
from collections.abc import Callable, Iterator

POLL_SECONDS = 0.25  # the longest that a live stream's flows wait to be handed on


def is_live(stream: io.BufferedIOBase) -> bool:
    """Whether it comes straight from a pipe, so that one can ask if more has arrived."""
    return isinstance(getattr(stream, "raw", None), io.FileIO) and not stream.seekable()


def read_blocks(stream: io.BufferedIOBase, room: Callable[[], memoryview]) -> Iterator[int]:
    """Read each block into `room()`, and yield its size: 0 for each POLL_SECONDS of silence on a pipe."""
    if not is_live(stream):
        yield from iter(lambda: stream.readinto(room()), 0)
        return
    while block := stream.read1(
        len(room())
    ):  # this empties the stream's own buffer, which `select` cannot see
        room()[: len(block)] = block
        yield len(block)
        while not select.select([stream], [], [], POLL_SECONDS)[0]:
            yield 0
