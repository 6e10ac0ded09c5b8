"""scikit-learn's nearest neighbours of every row, without comparing all pairs."""

import numpy as np
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_info, threadpool_limits

from nidsline.resampling.kdtree import Search

FEW_ROWS = 16_384  # all pairs take a fraction of a second
FEW_COLUMNS = 15  # scikit-learn uses a tree of its own
WORTH_PRUNING = 0.3  # of all pairs
ROUNDING = 16 * np.finfo(np.float64).eps  # of a squared distance, relative to the rows' squared length


def nearest_rows(x: np.ndarray, k: int, labels: np.ndarray | None = None) -> np.ndarray:
    """Return the indices (rows, k) of each row's `k` nearest rows, nearest first, so starting with itself.

    Rows at the same distance may stand in for each other if they are equal or, given `labels`, if they have
    the same label. scikit-learn settles the other ties, so that the outcome is the one it would give.
    """
    reference = NearestNeighbors(n_neighbors=k).fit(x)
    if issparse(x) or len(x) <= FEW_ROWS or x.shape[1] <= FEW_COLUMNS:
        return reference.kneighbors(x, return_distance=False)

    # A flood is thousands of equal rows, which no bound can separate: search each distinct row once.
    records = np.ascontiguousarray(x).view(f"V{x.shape[1] * x.itemsize}").ravel()
    first, group, copies = np.unique(records, return_index=True, return_inverse=True, return_counts=True)[1:]
    distinct = x[first]
    with threadpool_limits(1, "blas"):  # the products are small: threads would only wait for each other
        search = Search(distinct, min(k + 1, len(first)))  # one more, to see a tie for the last place
        found = search.finish() if len(first) <= FEW_ROWS or search.share_left() <= WORTH_PRUNING else None
    if found is None:
        return reference.kneighbors(x, return_distance=False)
    near, squared = found

    filled = copies[near].cumsum(axis=1)
    holder = np.column_stack([(filled <= place).sum(axis=1) for place in range(k)])
    nearest = first[np.take_along_axis(near, holder, axis=1)]

    kind = group if labels is None else labels
    mixed = np.bincount(group, kind != kind[first][group]) > 0
    placed = filled - copies[near] < k
    length = np.einsum("ij,ij->i", distinct, distinct, dtype=np.float64)[:, None]
    level = np.diff(squared, axis=1) <= ROUNDING * (length + squared[:, 1:])
    unlike = (kind[first[near[:, :-1]]] != kind[first[near[:, 1:]]]) | mixed[near[:, 1:]]
    tied = (placed & mixed[near]).any(axis=1) | (placed[:, :-1] & level & unlike).any(axis=1)
    if tied.any():
        nearest[tied] = _ask(reference, distinct[tied])
    return nearest[group]


def _ask(reference: NearestNeighbors, queries: np.ndarray) -> np.ndarray:
    # With few queries scikit-learn shares the candidates among its threads instead, and orders ties
    # otherwise than it does for a whole class. Repeating the queries keeps it on the same path.
    threads = max((pool["num_threads"] for pool in threadpool_info()), default=1)
    enough = 4 * get_config()["pairwise_dist_chunk_size"] * threads + 1
    padded = queries[np.arange(max(len(queries), enough)) % len(queries)]
    return reference.kneighbors(padded, return_distance=False)[: len(queries)]
