"""Queues of slots, as circular linked lists from which any member can leave at once.

A queue is an array with a row for each slot. Row 0 is the head, so zeros are an empty queue.
"""

import numpy as np

from nidsline.capture.jit import inlined

LINKS = np.dtype([("previous", "i4"), ("next", "i4"), ("count", "i4")])  # 1 in a member; in the head, all


@inlined
def oldest(queue: np.ndarray) -> int:
    """The slot that has waited longest, or 0."""
    return queue[0].next


@inlined
def length(queue: np.ndarray) -> int:
    return queue[0].count


@inlined
def contains(queue: np.ndarray, slot: int) -> bool:
    return queue[slot].count == 1


@inlined
def append(queue: np.ndarray, slot: int) -> None:
    head, links = queue[0], queue[slot]
    links.previous, links.next, links.count = head.previous, 0, 1
    queue[head.previous].next = slot
    head.previous = slot
    head.count += 1


@inlined
def discard(queue: np.ndarray, slot: int) -> None:
    links = queue[slot]
    if links.count:
        queue[links.previous].next = links.next
        queue[links.next].previous = links.previous
        queue[0].count -= 1
        links.count = 0
