"""The four ways of assigning rows to training, validation and test."""

import numpy as np

TRAIN, VALIDATION, TEST = range(3)
PARTS = ("train", "validation", "test")
FEWEST_TO_SPLIT = 3
MIXED = -1


def _groups(classes: np.ndarray, hashes: np.ndarray | None, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows with equal `hashes` form a group. Returns each row's group, numbered in a seeded order, and each
    group's class, or MIXED if its rows disagree."""
    random = np.random.default_rng(seed)
    if hashes is None:
        shuffled = random.permutation(len(classes))
        return _places(shuffled), classes[shuffled].astype(np.int16)
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    # Shuffled from the order of the rows, since that of the hashes differs between versions of Polars.
    shuffled = random.permutation(np.argsort(first))
    group, owner = _places(shuffled)[group], classes[first[shuffled]].astype(np.int16)
    owner[group[classes != owner[group]]] = MIXED
    return group, owner


def _places(order: np.ndarray) -> np.ndarray:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def hold_out(classes: np.ndarray, hashes: np.ndarray | None, share: float, seed: int) -> np.ndarray:
    """A mask of about `share` of each class, which takes duplicates together or not at all."""
    if share == 0 or len(classes) == 0:
        return np.zeros(len(classes), bool)
    group, owner = _groups(classes, hashes, seed)
    totals, mixed, in_mixed = np.bincount(classes), np.flatnonzero(owner == MIXED), owner[group] == MIXED
    contents = np.zeros((len(mixed), len(totals)), np.int32)
    np.add.at(contents, (np.searchsorted(mixed, group[in_mixed]), classes[in_mixed]), 1)
    distinct = np.bincount(owner[owner != MIXED], minlength=len(totals)) + (contents > 0).sum(axis=0)
    quota = np.where(distinct >= FEWEST_TO_SPLIT, np.round(share * totals).clip(1, totals - 1), 0)

    # Mixed groups get their share, as far as every class in them has room. The others then fill each class.
    held, room, sizes = np.zeros(len(owner), bool), quota.copy(), np.bincount(group)
    for each, rows in zip(mixed[: round(share * len(mixed))], contents, strict=False):
        if (rows <= room).all():
            held[each], room = True, room - rows
    for c in np.flatnonzero(room):
        if len(pure := np.flatnonzero(owner == c)):
            least = sizes[pure].min() if room[c] == quota[c] else 0  # a class is tested if it can be
            held[pure[_fill(sizes[pure], max(room[c], least))]] = True
    return held[group]


def _fill(sizes: np.ndarray, room: int) -> np.ndarray:
    """The first groups that fill the room, passing over any that would overflow it."""
    chosen = np.zeros(len(sizes), bool)
    while (fitting := ~chosen & (sizes <= room)).any():
        taken = fitting & (np.cumsum(sizes * fitting) <= room)
        chosen |= taken
        room -= sizes[taken].sum()
    return chosen


def stratified(
    classes: np.ndarray, hashes: np.ndarray | None, test: np.ndarray, validation_size: float, seed: int
) -> np.ndarray:
    """Each row's part, with validation rows carved out of those that are not in `test`."""
    rest = np.flatnonzero(~test)
    part = np.where(test, TEST, TRAIN).astype(np.uint8)
    held = hold_out(classes[rest], None if hashes is None else hashes[rest], validation_size, seed + 1)
    part[rest[held]] = VALIDATION
    return part


def temporal(times: np.ndarray, test_size: float, validation_size: float) -> np.ndarray:
    """Each row's part: earlier rows train, the next validate, the last test."""
    order = np.argsort(times, kind="stable")
    test_start = len(order) - round(test_size * len(order))
    part = np.full(len(order), TRAIN, np.uint8)
    part[order[test_start - round(validation_size * test_start) : test_start]] = VALIDATION
    part[order[test_start:]] = TEST
    return part


def folds(classes: np.ndarray, hashes: np.ndarray | None, count: int, seed: int) -> np.ndarray:
    """Each row's fold, stratified, with duplicates in one fold."""
    group, owner = _groups(classes, hashes, seed)
    sizes, fold = np.bincount(group), np.zeros(len(owner), np.int64)
    for turn, order in enumerate(np.flatnonzero(owner == c) for c in np.unique(owner)):
        middles = np.cumsum(sizes[order]) - sizes[order] / 2
        fold[order] = (middles * count // sizes[order].sum() + turn) % count
    return fold[group]
