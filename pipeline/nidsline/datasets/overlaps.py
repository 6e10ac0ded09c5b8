"""Finding the stored file whose records a new one repeats, under any name or compression."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from nidsline.reading.sources import Source

TELLING_LINES = 12  # more than any header has
PIECE = 1 << 20


class Overlap(NamedTuple):
    stored: Source
    whole: bool  # otherwise one of the two is the start of the other


def overlaps(new: Sequence[Source], stored: Sequence[Source]) -> dict[str, Overlap]:
    """By the new source's name."""
    alike: dict[bytes | str, list[Source]] = defaultdict(list)
    for source in stored:
        for key in (_start(source), base_name(source.name)):
            alike[key].append(source)
    found = {}
    for source in new:
        candidates = dict.fromkeys([*alike[base_name(source.name)], *alike[_start(source)]])
        compared = (
            Overlap(other, whole) for other in candidates if (whole := _compare(source, other)) is not None
        )
        if best := max(
            compared, key=lambda each: (each.whole, each.stored.name == source.name), default=None
        ):
            found[source.name] = best
    return found


def base_name(name: str) -> str:
    return PurePosixPath(name).name


def _start(source: Source) -> bytes:
    with source.open() as stream:
        return b"".join(stream.readline(1 << 12) for _ in range(TELLING_LINES))


def _compare(one: Source, other: Source) -> bool | None:
    """True if they are equal, False if one is the start of the other, and otherwise None."""
    with one.open() as first, other.open() as second:
        shared = 0
        while (a := first.read(PIECE)) == (b := second.read(PIECE)):
            if not a:
                return True
            shared += len(a)
    shorter, longer = sorted((a, b), key=len)
    return False if (shared or shorter.count(b"\n") > 1) and longer.startswith(shorter) else None
