"""How far traffic has moved from a model's training rows, by the population stability index (PSI)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

DRIFTED = 0.25  # the customary PSI of a major shift
FEWEST_ROWS = 500
SAMPLED_ROWS = 20_000
FLOOR = 1e-3  # on a bin's share, so that an empty bin does not give an infinite index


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

    @classmethod
    def fit(cls, x: np.ndarray, y: np.ndarray) -> Self:
        benign = np.median(x[thinned(np.flatnonzero(y == 0))], axis=0)
        x = thinned(x)
        deciles = np.quantile(x, np.linspace(0, 1, 11), axis=0, method="lower").T
        # An edge just under the least value catches traffic that falls below it.
        edges = np.c_[deciles[:, 0] - 1e-3, deciles]
        return cls(edges.tolist(), _share_above(x, edges).tolist(), benign.tolist())

    def indices(self, x: np.ndarray, columns: Sequence[str]) -> dict[str, float]:
        """Each feature's PSI, highest first. A category's is the sum over its one-hot columns."""
        before, after = (
            np.maximum(-np.diff(above, prepend=1, append=0), FLOOR)
            for above in (np.array(self.above), _share_above(thinned(x), np.array(self.edges)))
        )
        found: dict[str, float] = {}
        for column, index in zip(columns, ((after - before) * np.log(after / before)).sum(1), strict=True):
            feature = column.partition("=")[0]
            found[feature] = found.get(feature, 0) + float(index)
        return dict(sorted(found.items(), key=lambda item: -item[1]))

    def drifted(self, x: np.ndarray, columns: Sequence[str]) -> dict[str, float]:
        """The features that have moved. Too few rows to tell give none."""
        indices = self.indices(x, columns) if len(x) >= FEWEST_ROWS else {}
        return {feature: index for feature, index in indices.items() if index >= DRIFTED}


def _share_above(x: np.ndarray, edges: np.ndarray) -> np.ndarray:
    counter = np.min_scalar_type(len(x))
    return np.stack([(x > edge).sum(0, counter) for edge in edges.astype(np.float32).T], axis=1) / len(x)
