"""How far traffic has moved from a model's training rows, by the population stability index (PSI)."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from nidsline.features.windows import WINDOWS

DRIFTED = 0.25  # the customary PSI of a major shift
FEWEST_ROWS = 500
SAMPLED_ROWS = 20_000
FLOOR = 1e-3  # on a bin's share, so that an empty bin does not give an infinite index
KEPT_HASHES = 10_000
KEPT_CLASSES = 16
HASH_BITS = 48


def thinned(x: np.ndarray, rows: int = SAMPLED_ROWS) -> np.ndarray:
    if len(x) > rows:
        x = x[np.sort(np.random.default_rng(0).choice(len(x), rows, replace=False))]
    return np.asarray(x)


@dataclass(frozen=True)
class Reference:
    """Per encoded column: the training rows' deciles, and the share of the rows above each."""

    edges: list[list[float]]
    above: list[list[float]]
    benign: list[float]  # the median benign row, which an alert is explained against
    by_class: list[list[list[float]]] = field(default_factory=list)  # `above`, for the commonest classes
    hashes: list[int] = field(default_factory=list)  # the lowest of the rows', which makes them a sample

    @classmethod
    def fit(cls, x: np.ndarray, y: np.ndarray, columns: Sequence[str] = ()) -> Self:
        benign = np.median(x[thinned(np.flatnonzero(y == 0))], axis=0)
        sample = thinned(x)
        deciles = np.quantile(sample, np.linspace(0, 1, 11), axis=0, method="lower").T
        # An edge just under the least value catches traffic that falls below it.
        edges = np.c_[deciles[:, 0] - 1e-3, deciles]
        classes, sizes = np.unique(y, return_counts=True)
        members = (np.flatnonzero(y == each) for each in classes[np.argsort(-sizes, kind="stable")])
        by_class = [_share_above(x[thinned(rows)], edges).round(4) for rows in islice(members, KEPT_CLASSES)]
        facts = edges, _share_above(sample, edges), benign, by_class, _hashes(x, columns)[:KEPT_HASHES]
        return cls(*(np.array(each).tolist() for each in facts))

    def indices(self, x: np.ndarray, columns: Sequence[str]) -> dict[str, float]:
        """Each feature's PSI, highest first. A category's is the sum over its one-hot columns."""
        before, after = _bins(self.above), _bins(_share_above(thinned(x), np.array(self.edges)))
        found: dict[str, float] = {}
        for column, index in zip(columns, ((after - before) * np.log(after / before)).sum(1), strict=True):
            feature = column.partition("=")[0]
            found[feature] = found.get(feature, 0) + float(index)
        return dict(sorted(found.items(), key=lambda item: -item[1]))

    def drifted(self, x: np.ndarray, columns: Sequence[str]) -> dict[str, float]:
        """The features that have moved. Too few rows to tell give none."""
        indices = self.indices(x, columns) if len(x) >= FEWEST_ROWS else {}
        return {feature: index for feature, index in indices.items() if index >= DRIFTED}

    def unfamiliar(self, x: np.ndarray, columns: Sequence[str]) -> list[str]:
        """The features that have moved for a reason that a user should hear of.

        A split takes an uneven part of a file: its start, its distinct rows, or so many of each class. So
        neither the training rows' own file nor another mix of their classes counts. Nor do window features,
        which depend on how much of the past a file holds.
        """
        if not self.drifted(x, columns) or self._has_most_of(x, columns):
            return []
        moved = replace(self, above=self._nearest_mix(x, columns)).drifted(x, columns)
        return [feature for feature in moved if feature not in WINDOWS]

    def _has_most_of(self, x: np.ndarray, columns: Sequence[str]) -> bool:
        """Whether most of these distinct rows are training rows."""
        hashes = _hashes(x, columns)
        if len(self.hashes) == KEPT_HASHES:
            hashes = hashes[hashes <= self.hashes[-1]]
        return 2 * int(np.isin(hashes, np.array(self.hashes, np.uint64)).sum()) > len(hashes)

    def _nearest_mix(self, x: np.ndarray, columns: Sequence[str]) -> list[list[float]]:
        """`above`, with the classes in the shares that make these rows likeliest, by EM."""
        parts, own = np.array([self.above, *self.by_class]), [name not in WINDOWS for name in columns]
        expected, seen = _bins(parts)[:, own], _bins(_share_above(thinned(x), np.array(self.edges)))[own]
        shares = np.full(len(parts), 1 / len(parts))
        for _ in range(200):
            shares *= np.tensordot(expected, seen / np.tensordot(shares, expected, 1))
            shares /= shares.sum()
        return np.tensordot(shares, parts, 1).tolist()


def _bins(above: ArrayLike) -> np.ndarray:
    return np.maximum(-np.diff(above, prepend=1, append=0), FLOOR)


def _hashes(x: np.ndarray, columns: Sequence[str]) -> np.ndarray:
    """Of the distinct rows, ascending, and without their window features."""
    factors = np.full(x.shape[1], 0x9FB21C651E98DF25, np.uint64).cumprod()
    factors[[at for at, name in enumerate(columns) if name in WINDOWS]] = 0
    pieces = np.array_split(x, len(x) // SAMPLED_ROWS + 1)
    sums = [np.ascontiguousarray(piece, np.float32).view(np.uint32) @ factors for piece in pieces]
    return np.unique(np.concatenate(sums) >> np.uint64(64 - HASH_BITS))


def _share_above(x: np.ndarray, edges: np.ndarray) -> np.ndarray:
    counter = np.min_scalar_type(len(x))
    return np.stack([(x > edge).sum(0, counter) for edge in edges.astype(np.float32).T], axis=1) / len(x)
