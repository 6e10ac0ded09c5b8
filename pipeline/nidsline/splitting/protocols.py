"""The four ways of assigning rows to training, validation and test.

Rows with equal `hashes` form a group, which is never parted. Groups are taken in the order of their hashes,
so a row that is added displaces hardly any other.
"""

import numpy as np

from nidsline.splitting.hashing import run_starts, seeded

TRAIN, VALIDATION, TEST = range(3)
PARTS = ("train", "validation", "test")
FEWEST_TO_SPLIT = 3
ROUTINE = 10  # equal benign rows


def _groups(
    classes: np.ndarray, hashes: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Each row's group, each group's stratum, and the groups of each class, the rarest class first.

    The strata are of groups of 1 row, 2 to 3, 4 to 7 and so on. A share of each is then about that share
    of the rows too. A class's groups are in the order of their strata, and then of their hashes.
    """
    hashes = seeded(hashes, seed)
    order = np.argsort(hashes)
    hashes.sort()
    ascending = np.cumsum(run_starts(hashes), dtype=np.int32) - 1
    del hashes
    group, classes = np.empty_like(ascending), classes[order]
    group[order] = ascending
    del order
    stratum, members = np.log2(np.bincount(ascending)).astype(np.uint8), []
    for c in np.flatnonzero(np.bincount(classes)):
        own = ascending[classes == c]
        own = own[run_starts(own)]
        members.append(own[np.argsort(stratum[own], kind="stable")])
    return group, stratum, sorted(members, key=len)


def hold_out(classes: np.ndarray, hashes: np.ndarray, share: float, seed: int) -> np.ndarray:
    """A mask of `share` of each class's groups. A group with several labels goes by its rarest."""
    if share == 0 or len(classes) == 0:
        return np.zeros(len(classes), bool)
    group, stratum, members = _groups(classes, hashes, seed)
    held, decided = np.zeros((2, len(stratum)), bool)
    for own in members:  # every class keeps something to train on
        decided[own[-1:] if len(own) >= FEWEST_TO_SPLIT else own] = True
    for own in members:
        free = own[~decided[own]]
        sizes = np.bincount(stratum[free])
        wanted = max(round(share * len(own)), 1) - held[own].sum()
        for start, count in zip(sizes.cumsum() - sizes, _apportion(sizes, share, wanted), strict=True):
            held[free[start : start + count]] = True
        decided[own] = True
    return held[group]


def _apportion(sizes: np.ndarray, share: float, total: int) -> np.ndarray:
    """`share` of each stratum. The smallest groups make up the `total`, as they move the fewest rows."""
    counts = np.round(share * sizes).astype(int)
    for at, size in enumerate(sizes):
        counts[at] = np.clip(counts[at] + total - counts.sum(), 0, size)
    return counts


def without_routine(test: np.ndarray, benign: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Many equal benign flows are a monitor's, and a model's baseline must not lack them all."""
    _, group, sizes = np.unique(hashes[test], return_inverse=True, return_counts=True)
    routine = (sizes >= ROUTINE) & (np.bincount(group, benign[test]) == sizes)
    fewer = test.copy()
    fewer[test] = ~routine[group]
    return fewer if (fewer & benign).any() else test


def stratified(
    classes: np.ndarray, hashes: np.ndarray, test: np.ndarray, validation_size: float, seed: int
) -> np.ndarray:
    """Each row's part, with validation rows carved out of those that are not in `test`."""
    part = np.full(len(test), TEST, np.uint8)
    held = hold_out(classes[~test], hashes[~test], validation_size, seed + 1)
    part[~test] = np.where(held, np.uint8(VALIDATION), np.uint8(TRAIN))
    return part


def temporal(times: np.ndarray, test_size: float, validation_size: float) -> np.ndarray:
    """Each row's part: earlier rows train, the next validate, the last test."""
    order = np.argsort(times, kind="stable")
    test_start = len(order) - round(test_size * len(order))
    part = np.full(len(order), TRAIN, np.uint8)
    part[order[test_start - round(validation_size * test_start) : test_start]] = VALIDATION
    part[order[test_start:]] = TEST
    return part


def folds(classes: np.ndarray, hashes: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold, which has its share of each class's groups."""
    group, stratum, members = _groups(classes, hashes, seed)
    fold = np.full(len(stratum), -1)
    for turn, own in enumerate(members):
        free = own[fold[own] < 0]
        sizes, strata = np.bincount(stratum[free]), stratum[free]
        quantiles = (np.arange(len(free)) - (sizes.cumsum() - sizes)[strata] + 0.5) / sizes[strata]
        cuts = np.arange(len(free)) * count // max(len(free), 1)
        fold[free[np.argsort(quantiles, kind="stable")]] = (cuts + turn * (len(free) < count)) % count
    return fold[group]
