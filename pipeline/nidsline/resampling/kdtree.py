"""A k-d tree that finds every row's exact nearest rows by matrix products.

Flow records cluster tightly. A row first finds neighbours in its own leaf, and then visits only the leaves
that could hold a nearer one. Rows walk the tree in large batches, which keeps Python's share small.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

LEAF_ROWS = 256
SMALLEST_LEAF = 16
WALK_ROWS = 32_768
VISIT_ROWS = 512  # keeps one visit's distances in the processor's cache

Span = tuple[float, float]
EVERYTHING: Span = (-np.inf, np.inf)


@dataclass
class Cell:
    """Rows `start:stop` in tree order. They span `inner` on `column`, where the parent spans `outer`."""

    start: int
    stop: int
    column: int = 0
    inner: Span = EVERYTHING
    outer: Span = EVERYTHING
    children: list["Cell"] = field(default_factory=list)


class Search:
    """The search for the `k` rows of `x` nearest to each of its rows, itself included."""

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

    def _walk(self, batch: np.ndarray) -> Iterator[tuple[Cell, np.ndarray]]:
        """Yield each leaf with the rows from other leaves that have it within reach."""
        columns = np.ascontiguousarray(self.x[batch].T, dtype=np.float64)
        pending = [(self.root, np.arange(len(batch)), np.zeros(len(batch)))]
        while pending:
            cell, walking, bound = pending.pop()
            values = columns[cell.column][walking]
            # A cell is narrower than its parent in one column, so one term of the squared distance changes.
            bound = bound + (_gap(values, cell.inner) ** 2 - _gap(values, cell.outer) ** 2)
            near = bound < self.reach[batch[walking]]
            if not near.any():
                continue
            walking, bound = walking[near], bound[near]
            pending += [(child, walking, bound) for child in cell.children]
            if not cell.children:
                rows = batch[walking]
                yield cell, rows[(rows < cell.start) | (rows >= cell.stop)]

    def _visit(self, leaf: Cell, rows: np.ndarray) -> None:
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


def _gap(values: np.ndarray, span: Span) -> np.ndarray:
    return values - values.clip(*span)


def _grow(x: np.ndarray, smallest: int) -> tuple[np.ndarray, Cell, list[Cell]]:
    """Return the rows in tree order, the root and the leaves."""
    order, root, leaves = np.arange(len(x)), Cell(0, len(x)), []
    pending: list[tuple[Cell, dict[int, Span]]] = [(root, {})]
    while pending:
        cell, spans = pending.pop()
        rows = order[cell.start : cell.stop]
        if len(rows) <= max(LEAF_ROWS, 2 * smallest):
            leaves.append(cell)
            continue
        column = int(x[rows[:: max(1, len(rows) // 128)]].var(axis=0).argmax())
        values = x[rows, column].astype(np.float64)
        rank = values.argsort()
        rows[:], values = rows[rank], values[rank]
        # The mean tends to fall in the gap between two clusters, where the median falls inside one.
        cut = int(np.clip(values.searchsorted(values.mean()), smallest, len(rows) - smallest))
        for start, stop in (0, cut), (cut, len(rows)):
            inner = (values[start], values[stop - 1])
            child = Cell(cell.start + start, cell.start + stop, column, inner, spans.get(column, EVERYTHING))
            cell.children.append(child)
            pending.append((child, spans | {column: inner}))
    return order, root, leaves
