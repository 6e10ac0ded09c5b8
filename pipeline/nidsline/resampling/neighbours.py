"""scikit-learn's nearest neighbours of every row, without comparing all pairs.

Flow records cluster tightly, so a k-d tree finds a row's neighbours in a few leaves.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_info

from nidsline.parallel import thread_map

if TYPE_CHECKING:
    from nidsline.resampling.kdtree import KdTree

FEW_ROWS = 16_384  # all pairs take about as long as loading Numba
FEW_COLUMNS = 15  # scikit-learn uses a tree of its own
WORTH_PRUNING = 0.2  # of all pairs


def nearest_rows(x: np.ndarray, k: int, labels: np.ndarray | None = None, pairs: int = 0) -> np.ndarray:
    """Return the indices (rows, k) of each row's `k` nearest rows, nearest first, so starting with itself.

    Rows at the same distance may stand in for each other if they are equal or, given `labels`, if they have
    the same label. scikit-learn settles the other ties, so that the outcome is the one it would give.
    If this search is one of several, `pairs` counts the pairs of rows in them all.
    """
    few = x.shape[0] <= FEW_ROWS and (pairs <= FEW_ROWS**2 or x.shape[0] < _many_queries())
    if few or issparse(x) or x.shape[1] <= FEW_COLUMNS:
        return _compare_all(x, x, k)
    from nidsline.resampling.kdtree import KdTree  # Numba is slow to import

    # A flood is thousands of equal rows, which no bound can separate: search each distinct row once.
    first, group = _distinct_rows(x)
    tree, width = KdTree(x[first]), min(k + 1, len(first))  # one more, to see a tie for the last place
    if tree.estimate_work(width) > WORTH_PRUNING * len(x) ** 2:
        del tree
        return _compare_all(x, x, k)
    near, squared = tree.search(width)

    filled = np.bincount(group)[near].cumsum(axis=1)
    holder = np.column_stack([(filled <= place).sum(axis=1) for place in range(k)])
    nearest = first[np.take_along_axis(near, holder, axis=1)]

    kind = group if labels is None else labels
    mixed = np.bincount(group, kind != kind[first][group]) > 0
    margin = tree.rounding(squared)
    contending = squared - margin <= np.take_along_axis(squared, holder[:, -1:], axis=1)
    level = np.diff(squared, axis=1) <= margin[:, 1:]
    unlike = np.diff(kind[first][near], axis=1) != 0
    tied = (contending & mixed[near]).any(axis=1) | (contending[:, 1:] & level & unlike).any(axis=1)
    tied |= contending[:, -1]  # the tie may go on among rows that the search left out
    if len(queries := tree.order[tied[tree.order]]):  # in tree order, where they share their contenders
        nearest[queries] = _settle_ties(x, k, tree, queries, first, group)
    return nearest[group]


def _compare_all(x: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    return NearestNeighbors(n_neighbors=k).fit(x).kneighbors(queries, return_distance=False)


def _many_queries() -> int:
    """With fewer queries, scikit-learn shares the rows among its threads, and orders ties otherwise."""
    threads = max((pool["num_threads"] for pool in threadpool_info()), default=1)
    return 4 * get_config()["pairwise_dist_chunk_size"] * threads + 1


def _distinct_rows(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where each distinct row first occurs, ascending, and which of them each row equals."""
    records = np.ascontiguousarray(x).view(f"V{x.shape[1] * x.itemsize}").ravel()
    seen: dict[bytes, int] = {}
    group = np.array([seen.setdefault(record, len(seen)) for record in records.tolist()])
    return np.unique(group, return_index=True)[1], group


def _settle_ties(
    x: np.ndarray, k: int, tree: "KdTree", queries: np.ndarray, first: np.ndarray, group: np.ndarray
) -> np.ndarray:
    """Return scikit-learn's neighbours of these distinct rows.

    It scans float rows in order, and keeps the nearest so far. Its order of ties depends on every row that
    it ever kept, and on no other, so it need see only those few.
    """
    enough = _many_queries()  # repeating the queries keeps scikit-learn on the path that all rows would take
    batches = [np.resize(queries[start : start + enough], enough) for start in range(0, len(queries), enough)]

    by_group = group.argsort(kind="stable")
    late_copy = np.zeros(len(x), bool)
    late_copy[by_group[k:]] = group[by_group[k:]] == group[by_group[:-k]]  # k equal rows came before it

    def rows_for(batch: np.ndarray) -> np.ndarray:
        if x.dtype not in (np.float32, np.float64):
            return np.arange(len(x))
        return np.flatnonzero(tree.ever_nearest(np.unique(batch), k)[group] & ~late_copy)

    found = [
        rows[_compare_all(x[rows], x[first[batch]], k)]
        for batch, rows in zip(batches, thread_map(rows_for, batches), strict=True)
    ]
    return np.concatenate(found)[: len(queries)]
