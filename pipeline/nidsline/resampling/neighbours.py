"""scikit-learn's nearest neighbours of every row, without comparing all pairs.

Flow records cluster tightly. In a k-d tree, a row first finds neighbours in its own leaf, and then visits
only the leaves that could hold a nearer one. Rows walk the tree in large batches, so Python does little.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_info, threadpool_limits

FEW_ROWS = 16_384  # all pairs take a fraction of a second
FEW_COLUMNS = 15  # scikit-learn uses a tree of its own
WORTH_PRUNING = 0.3  # of all pairs
ROUNDING = 16 * np.finfo(np.float64).eps  # of a squared distance, relative to the rows' squared length
LEAF_ROWS = 256
SMALLEST_LEAF = 16
WALK_ROWS = 32_768
VISIT_ROWS = 512  # keeps one visit's distances in the processor's cache

Extent = tuple[float, float]
EVERYTHING: Extent = (-np.inf, np.inf)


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
        tree = KdTree(distinct, min(k + 1, len(first)))  # one more, to see a tie for the last place
        found = tree.finish() if len(first) <= FEW_ROWS or tree.share_left() <= WORTH_PRUNING else None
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
        nearest[tied] = _reference_neighbours(reference, distinct[tied])
    return nearest[group]


def _reference_neighbours(reference: NearestNeighbors, queries: np.ndarray) -> np.ndarray:
    # With few queries scikit-learn shares the candidates among its threads instead, and orders ties
    # otherwise than it does for a whole class. Repeating the queries keeps it on the same path.
    threads = max((pool["num_threads"] for pool in threadpool_info()), default=1)
    enough = 4 * get_config()["pairwise_dist_chunk_size"] * threads + 1
    padded = queries[np.arange(max(len(queries), enough)) % len(queries)]
    return reference.kneighbors(padded, return_distance=False)[: len(queries)]


@dataclass
class _Node:
    """Rows `start:stop` in tree order. They span `inner` on `column`, where the parent spans `outer`."""

    start: int
    stop: int
    column: int = 0
    inner: Extent = EVERYTHING
    outer: Extent = EVERYTHING
    children: list["_Node"] = field(default_factory=list)


class KdTree:
    """Finds, exactly and by matrix products, the `k` rows of `x` nearest to each, itself included."""

    def __init__(self, x: np.ndarray, k: int) -> None:
        self.order, self.root, leaves = _grow(x, max(k, SMALLEST_LEAF))
        self.x = x[self.order]
        self.found = np.zeros((len(x), k), np.intp)
        self.squared = np.full((len(x), k), np.inf)
        self.reach = np.full(len(x), np.inf)  # each row's largest entry in `squared`
        for leaf in leaves:
            self._visit(leaf, np.arange(leaf.start, leaf.stop))

    def share_left(self) -> float:
        """Estimate the share of all pairs of rows that `finish` would compare, at most."""
        probe = np.arange(0, len(self.x), max(1, len(self.x) // 128))
        pairs = sum((leaf.stop - leaf.start) * len(rows) for leaf, rows in self._walk(probe))
        return pairs / (len(probe) * len(self.x))

    def finish(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the neighbours' indices and squared distances, both (rows, k), nearest first."""
        for start in range(0, len(self.x), WALK_ROWS):
            for leaf, rows in self._walk(np.arange(start, min(start + WALK_ROWS, len(self.x)))):
                for first in range(0, len(rows), VISIT_ROWS):
                    self._visit(leaf, rows[first : first + VISIT_ROWS])
        place = self.order.argsort()[:, None]
        rank = self.squared[place[:, 0]].argsort(axis=1)
        return self.order[self.found[place, rank]], self.squared[place, rank]

    def _walk(self, batch: np.ndarray) -> Iterator[tuple[_Node, np.ndarray]]:
        """Yield each leaf with the rows from other leaves that have it within reach."""
        columns = np.ascontiguousarray(self.x[batch].T, dtype=np.float64)
        pending = [(self.root, np.arange(len(batch)), np.zeros(len(batch)))]
        while pending:
            node, walking, bound = pending.pop()
            values = columns[node.column][walking]
            # A node is narrower than its parent in one column, so one term of the squared distance changes.
            bound = bound + (_gap(values, node.inner) ** 2 - _gap(values, node.outer) ** 2)
            near = bound < self.reach[batch[walking]]
            if not near.any():
                continue
            walking, bound = walking[near], bound[near]
            pending += [(child, walking, bound) for child in node.children]
            if not node.children:
                rows = batch[walking]
                yield node, rows[(rows < node.start) | (rows >= node.stop)]

    def _visit(self, leaf: _Node, rows: np.ndarray) -> None:
        """Let the leaf's rows replace the worst neighbours of `rows`."""
        # float64, because |q|² - 2 q·p + |p|² cancels to noise in float32 when q and p are close.
        points = self.x[leaf.start : leaf.stop].astype(np.float64)
        # Most columns are constant within a leaf. Shifted to zero, they drop out of the product.
        varying = (points != points[0]).any(axis=0)
        queries = self.x[rows] - np.where(varying, 0.0, points[0])
        points = points[:, varying]
        own = np.einsum("ij,ij->i", queries, queries)
        rest = queries[:, varying] @ (-2 * points.T)  # (rows, leaf rows)
        rest += np.einsum("ij,ij->i", points, points)
        while len(rows):
            best = rest.argmin(axis=1)
            squared = own + rest[np.arange(len(rows)), best]
            nearer = squared < self.reach[rows]
            rows, best, own, rest = rows[nearer], best[nearer], own[nearer], rest[nearer]
            worst = self.squared[rows].argmax(axis=1)
            self.squared[rows, worst] = squared[nearer]
            self.found[rows, worst] = leaf.start + best
            self.reach[rows] = self.squared[rows].max(axis=1)
            rest[np.arange(len(rows)), best] = np.inf


def _gap(values: np.ndarray, extent: Extent) -> np.ndarray:
    return values - values.clip(*extent)


def _grow(x: np.ndarray, smallest: int) -> tuple[np.ndarray, _Node, list[_Node]]:
    """Return the rows in tree order, the root and the leaves."""
    order, root, leaves = np.arange(len(x)), _Node(0, len(x)), []
    pending: list[tuple[_Node, dict[int, Extent]]] = [(root, {})]
    while pending:
        node, extents = pending.pop()
        rows = order[node.start : node.stop]
        if len(rows) <= max(LEAF_ROWS, 2 * smallest):
            leaves.append(node)
            continue
        column = int(x[rows[:: max(1, len(rows) // 128)]].var(axis=0).argmax())
        values = x[rows, column].astype(np.float64)
        rank = values.argsort()
        rows[:], values = rows[rank], values[rank]
        # The mean tends to fall in the gap between two clusters, where the median falls inside one.
        cut = int(np.clip(values.searchsorted(values.mean()), smallest, len(rows) - smallest))
        for start, stop in (0, cut), (cut, len(rows)):
            inner = (values[start], values[stop - 1])
            outer = extents.get(column, EVERYTHING)
            child = _Node(node.start + start, node.start + stop, column, inner, outer)
            node.children.append(child)
            pending.append((child, extents | {column: inner}))
    return order, root, leaves
