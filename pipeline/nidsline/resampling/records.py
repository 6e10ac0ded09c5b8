"""What the pipeline calls: which real training rows stay, and which valid synthetic rows join them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Self

import numpy as np

from nidsline import plugins
from nidsline.resampling.arrays import OneHotBlocks
from nidsline.resampling.settings import SAMPLERS, Sampling


@dataclass(frozen=True)
class Resampled:
    """The new training set: the input's rows `kept`, then the synthetic rows."""

    kept: np.ndarray  # sorted indices
    synthetic_x: np.ndarray
    synthetic_y: np.ndarray
    origin: str  # what made the synthetic rows, such as "smote", or "" if there are none

    @classmethod
    def subset(cls, x: np.ndarray, y: np.ndarray, kept: np.ndarray) -> Self:
        """Real rows alone."""
        return cls(kept, np.array(x[:0]), np.array(y[:0]), "")


def resample(
    x: np.ndarray,
    y: np.ndarray,
    settings: Sampling,
    blocks: OneHotBlocks,
    classes: Sequence[str] = (),
    code: plugins.Code | None = None,
) -> Resampled:
    """Run `settings.sampler` on scaled float32 rows `x`, which may be a memory map, and class numbers `y`.

    Class 0 is benign. `blocks` are the [start, stop) columns of the one-hot blocks. A synthetic row lies
    within the real rows' range in every column, and has one category in each block.

    A sampler that is named by import path may have options by the names of `classes`. `code` has the user's
    files, which are otherwise read from the current directory.
    """
    if len(np.unique(y)) < 2:
        return Resampled.subset(x, y, np.arange(len(y)))
    if settings.sampler in SAMPLERS:
        result = resolve_name(SAMPLERS[settings.sampler].function)(x, y, settings, blocks)
    else:
        from nidsline.resampling import own_sampler

        code = {**plugins.read(settings.plugins), **(code or {})}
        result = own_sampler.resample(x, y, settings, blocks, classes, code)
    return result if len(result.synthetic_y) else replace(result, origin="")
