"""The four ways of dealing rows out to training, validation and test."""

import numpy as np

TRAIN, VALIDATION, TEST = range(3)
PARTS = ("train", "validation", "test")
FEWEST_TO_SPLIT = 3


def dealing_order(
    classes: np.ndarray, twins: np.ndarray | None, seed: int
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Each row's group, each group's size, and for each class its groups in a seeded order.

    Rows with equal `twins` form a group, which counts as the rarest class among them.
    """
    rarest_first = np.argsort(np.bincount(classes)[classes], kind="stable")
    if twins is None:
        first = group = np.arange(len(classes))
    else:
        _, at, group = np.unique(twins[rarest_first], return_index=True, return_inverse=True)
        first = rarest_first[at]
        group[rarest_first] = group.copy()
    # By position rather than by hash, which differs between versions of Polars.
    shuffled = np.random.default_rng(seed).permutation(np.argsort(first))
    owner = classes[first[shuffled]]
    return group, np.bincount(group), [shuffled[owner == c] for c in np.unique(owner)]


def hold_out(classes: np.ndarray, twins: np.ndarray | None, share: float, seed: int) -> np.ndarray:
    """A mask of about `share` of each class, which takes twins together or not at all."""
    if share == 0 or len(classes) == 0:
        return np.zeros(len(classes), bool)
    group, sizes, orders = dealing_order(classes, twins, seed)
    held = np.zeros(len(sizes), bool)
    for order in orders:
        if len(order) >= FEWEST_TO_SPLIT:
            held[order[_fill(sizes[order], share)]] = True
    return held[group]


def _fill(sizes: np.ndarray, share: float) -> np.ndarray:
    """The first groups that fill the share, passing over any that would overflow it."""
    room = max(round(share * sizes.sum()), sizes.min())
    chosen = np.zeros(len(sizes), bool)
    while (fitting := ~chosen & (sizes <= room)).any():
        taken = fitting & (np.cumsum(sizes * fitting) <= room)
        chosen |= taken
        room -= sizes[taken].sum()
    chosen[-1] &= not chosen.all()
    return chosen


def stratified(
    classes: np.ndarray, twins: np.ndarray | None, test: np.ndarray, validation_size: float, seed: int
) -> np.ndarray:
    """Each row's part, with validation rows carved out of those that are not in `test`."""
    rest = np.flatnonzero(~test)
    part = np.where(test, TEST, TRAIN).astype(np.uint8)
    held = hold_out(classes[rest], None if twins is None else twins[rest], validation_size, seed + 1)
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


def folds(classes: np.ndarray, twins: np.ndarray | None, count: int, seed: int) -> np.ndarray:
    """Each row's fold, stratified, with twins in one fold."""
    group, sizes, orders = dealing_order(classes, twins, seed)
    fold = np.zeros(len(sizes), np.int64)
    for turn, order in enumerate(orders):
        middles = np.cumsum(sizes[order]) - sizes[order] / 2
        fold[order] = (middles * count // sizes[order].sum() + turn) % count
    return fold[group]
