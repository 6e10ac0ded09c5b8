"""P-values for a difference that several kinds of noise blur, and their correction for many comparisons."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtrit

LEVEL = 0.05
SMALLEST_P = 1e-12
NORMAL = 1e9  # degrees of freedom


class Noise(NamedTuple):
    variance: float  # that it adds to the difference
    freedom: float


def of_rows(difference: float, interval: Sequence[float], test_size: float = 0) -> Noise:
    """From the wider side of a 95% interval. With a `test_size`, for all rows and not just those tested."""
    return Noise((max(abs(end - difference) for end in interval) / 1.96) ** 2 * (test_size or 1), NORMAL)


def of_runs(first: np.ndarray, second: np.ndarray, test_size: float = 0) -> Noise | None:
    """Equally many runs are paired. A lone run is taken to vary as much as the other side's do.

    With a `test_size`, each run had its own split of the same rows. Such runs are not independent, and
    Nadeau and Bengio's correction adds a variance that no number of them reduces.
    """
    paired = len(first) == len(second)
    samples = [runs for runs in ([second - first] if paired else [first, second]) if len(runs) > 1]
    extra = test_size / (1 - test_size) + (min(len(first), len(second)) == 1)
    variance = sum(float(np.var(runs, ddof=1)) * (1 / len(runs) + extra) for runs in samples)
    return Noise(variance, min(map(len, samples)) - 1) if samples else None


def margin(noises: Collection[Noise], level: float = LEVEL) -> float:
    """Half the width of Banerjee's interval, which unlike Welch's keeps its level with very few runs."""
    return float(np.sqrt(sum(variance * stdtrit(freedom, level / 2) ** 2 for variance, freedom in noises)))


def p_value(difference: float, noises: Collection[Noise]) -> float:
    """The level at which the interval just reaches zero."""

    def gap(log_level: float) -> float:
        return abs(difference) - margin(noises, np.exp(log_level))

    if gap(0) <= 0:
        return 1.0
    return SMALLEST_P if gap(lowest := np.log(SMALLEST_P)) >= 0 else float(np.exp(brentq(gap, lowest, 0)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected so that the chance of any false finding among them is at most the level."""
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)[np.argsort(order)].tolist()
