"""Random undersampling to the size rule's targets."""

import numpy as np

from nidsline.resampling.arrays import OneHotBlocks, at_most, generator
from nidsline.resampling.records import Resampled
from nidsline.resampling.rule import undersampling_targets
from nidsline.resampling.settings import Sampling


def resample(x: np.ndarray, y: np.ndarray, settings: Sampling, blocks: OneHotBlocks) -> Resampled:
    rng, targets = generator(settings.seed), undersampling_targets(y, settings)
    drawn = [at_most(np.flatnonzero(y == label), rows, rng) for label, rows in targets.items()]
    return Resampled.subset(x, y, np.sort(np.concatenate(drawn)))
