"""A k-d tree whose nodes keep the bounding box of their rows. Distances are squared, and in float64."""

import heapq
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from nidsline.capture.jit import compiled, inlined
from nidsline.parallel import thread_map

LEAF_ROWS = 32
SAMPLE_ROWS = 32  # to choose a split from
PROBE_ROWS = 128
BATCH_ROWS = 4096
STEP_COST = 16  # of a step through a heap, in pairs of rows that scikit-learn compares meanwhile
USUAL_STEPS = 2048
NONE = -1

vectorised = register_jitable(forceinline=True, fastmath={"reassoc", "contract"})


class Nodes(NamedTuple):
    x: np.ndarray  # (rows, columns), in tree order
    order: np.ndarray  # each row's index in the input
    start: np.ndarray  # (nodes,): a node holds x[start:stop]
    stop: np.ndarray
    child: np.ndarray  # the first of two adjacent nodes, or NONE
    earliest: np.ndarray  # the smallest index of its rows
    low: np.ndarray  # (nodes, columns)
    high: np.ndarray


class KdTree:
    """Finds the exact neighbours of the rows of `x` among those rows, so each is its own nearest."""

    def __init__(self, x: np.ndarray) -> None:
        x = np.ascontiguousarray(x, np.float32 if x.dtype == np.float32 else np.float64)
        self.order = np.arange(len(x))
        start, stop, child = np.zeros((3, 2 * len(x)), np.intp)
        count = _split(x, self.order, start, stop, child, *np.empty((2, x.shape[1])))
        low = np.full((count, x.shape[1]), np.inf, x.dtype)
        self._nodes = Nodes(x[self.order], self.order, start, stop, child, np.full(count, len(x)), low, -low)
        _fit_boxes(self._nodes)
        self._place = self.order.argsort()
        self._length = np.einsum("ij,ij->i", x, x, dtype=np.float64)
        self._precision = 8 * x.shape[1] * np.finfo(np.float64).eps

    def rounding(self, squared: np.ndarray) -> np.ndarray:
        """How far two distances (rows, k) can differ and yet swap, if computed as |q|² - 2 q·p + |p|²."""
        return self._precision * (self._length[:, None] + squared)

    def estimate_work(self, k: int) -> float:
        """About how many distances `search` would compute."""
        probe = np.linspace(0, len(self.order) - 1, PROBE_ROWS).astype(np.intp)
        return self._search(probe, k)[2] / PROBE_ROWS * len(self.order)

    def search(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the neighbours' indices and distances, both (rows, k), nearest first."""
        batches = np.array_split(np.arange(len(self.order)), 1 + len(self.order) // BATCH_ROWS)
        near, squared, _ = zip(*thread_map(lambda places: self._search(places, k), batches), strict=True)
        return np.concatenate(near)[self._place], np.concatenate(squared)[self._place]

    def ever_nearest(self, rows: np.ndarray, k: int) -> np.ndarray:
        """Mark every row that a scan in order could hold, for a time, among the `k` nearest to these."""
        marked = np.zeros(len(self.order), bool)
        finished = _scan(self._nodes, self._place[rows], self._length[rows], self._precision, k, marked)
        return marked | (not finished)

    def _search(self, places: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, int]:
        near, squared = np.zeros((len(places), k), np.intp), np.full((len(places), k), np.inf)
        return near, squared, _descend(self._nodes, places, near, squared)


@compiled
def _split(
    x: np.ndarray,
    order: np.ndarray,
    start: np.ndarray,
    stop: np.ndarray,
    child: np.ndarray,
    total: np.ndarray,
    squares: np.ndarray,
) -> int:
    """Split each node on the column that varies most, and return the number of nodes."""
    start[0], stop[0], nodes = 0, len(x), 1
    for node in range(len(start)):
        if node == nodes:
            break
        begin, end, child[node] = start[node], stop[node], NONE
        if end - begin <= LEAF_ROWS:
            continue
        origin = order[begin]  # measured from one row, small differences do not cancel
        for column in range(x.shape[1]):
            total[column] = squares[column] = 0
        for step in range(SAMPLE_ROWS):
            row = order[begin + step * (end - begin) // SAMPLE_ROWS]
            for column in range(x.shape[1]):
                offset = np.float64(x[row, column]) - x[origin, column]
                total[column] += offset
                squares[column] += offset * offset
        widest = 0
        for column in range(x.shape[1]):
            squares[column] -= total[column] * total[column] / SAMPLE_ROWS
            if squares[column] > squares[widest]:
                widest = column
        # The mean tends to fall in the gap between two clusters, where the median falls inside one.
        mean, cut = x[origin, widest] + total[widest] / SAMPLE_ROWS, begin
        for place in range(begin, end):
            if x[order[place], widest] < mean:
                order[cut], order[place] = order[place], order[cut]
                cut += 1
        if not begin < cut < end:
            cut = (begin + end) // 2
        child[node] = nodes
        start[nodes], stop[nodes], start[nodes + 1], stop[nodes + 1] = begin, cut, cut, end
        nodes += 2
    return nodes


@compiled
def _fit_boxes(tree: Nodes) -> None:
    x, order, start, stop, child, earliest, low, high = tree
    for node in range(len(low) - 1, -1, -1):
        if child[node] == NONE:
            parts, firsts, lows, highs = range(start[node], stop[node]), order, x, x
        else:
            parts, firsts, lows, highs = range(child[node], child[node] + 2), earliest, low, high
        for part in parts:
            earliest[node] = min(earliest[node], firsts[part])
            for column in range(x.shape[1]):
                low[node, column] = min(low[node, column], lows[part, column])
                high[node, column] = max(high[node, column], highs[part, column])


@compiled
def _descend(tree: Nodes, queries: np.ndarray, near: np.ndarray, squared: np.ndarray) -> int:
    """Fill `near` and `squared`, the nearer child first, and return how many distances that took."""
    x, order, start, stop, child, _, low, high = tree
    nodes, bounds, work = np.empty(len(low), np.intp), np.empty(len(low)), 0  # a stack of nodes to visit
    for number, query in enumerate(queries):
        found, distances = near[number], squared[number]
        nodes[0], bounds[0], pending = 0, 0.0, 1
        while pending:
            pending -= 1
            node = nodes[pending]
            if bounds[pending] >= distances[-1]:
                continue
            if child[node] == NONE:
                for row in range(start[node], stop[node]):
                    distance = _to_row(x, query, row)
                    if distance < distances[-1]:
                        _insert(found, distances, order[row], distance)
                work += stop[node] - start[node]
            else:
                left, right = child[node], child[node] + 1
                to_left, to_right = _to_box(x, query, low, high, left), _to_box(x, query, low, high, right)
                nodes[pending], nodes[pending + 1] = (right, left) if to_left < to_right else (left, right)
                bounds[pending], bounds[pending + 1] = max(to_left, to_right), min(to_left, to_right)
                pending += 2
                work += 2
    return work


@compiled
def _scan(
    tree: Nodes, queries: np.ndarray, lengths: np.ndarray, precision: float, k: int, marked: np.ndarray
) -> bool:
    """Meet the rows in the input's order, opening only nodes within reach. Give up if that is slow."""
    x, order, start, stop, child, earliest, low, high = tree
    for number, query in enumerate(queries):
        found, distances = np.empty(k, np.intp), np.full(k, np.inf)
        reach, steps, pending = np.inf, 0, [(0, 0, 0.0)]  # a node's next index, the node, and its distance
        while pending:
            steps += 1
            if steps > USUAL_STEPS + len(x) // STEP_COST:
                return False
            index, node, bound = heapq.heappop(pending)
            if bound > reach:
                continue
            if child[node] != NONE:
                for part in range(child[node], child[node] + 2):
                    bound = _to_box(x, query, low, high, part)
                    if bound <= reach:
                        heapq.heappush(pending, (earliest[part], part, bound))
                continue
            following = len(x)
            for row in range(start[node], stop[node]):
                if order[row] > index:
                    following = min(following, order[row])
                elif order[row] == index:
                    distance = _to_row(x, query, row)
                    marked[index] |= distance <= reach
                    if distance < distances[-1]:
                        _insert(found, distances, index, distance)
                        reach = distances[-1] + precision * (lengths[number] + distances[-1])
            if following < len(x):
                heapq.heappush(pending, (following, node, bound))
    return True


@inlined
def _insert(found: np.ndarray, distances: np.ndarray, index: int, distance: float) -> None:
    place = len(found) - 1
    while place and distances[place - 1] > distance:
        found[place], distances[place] = found[place - 1], distances[place - 1]
        place -= 1
    found[place], distances[place] = index, distance


@vectorised
def _to_row(x: np.ndarray, query: int, row: int) -> float:
    total = 0.0
    for column in range(x.shape[1]):
        gap = np.float64(x[query, column]) - x[row, column]
        total += gap * gap
    return total


@vectorised
def _to_box(x: np.ndarray, query: int, low: np.ndarray, high: np.ndarray, node: int) -> float:
    total = 0.0
    for column in range(x.shape[1]):
        value = x[query, column]
        gap = np.float64(value) - min(max(value, low[node, column]), high[node, column])
        total += gap * gap
    return total
