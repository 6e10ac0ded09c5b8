"""Encoding and resampling in memory, for rows that no stage has written: folds, batches and audits."""

import polars as pl

from nidsline.features.selection import FeatureSet
from nidsline.features.transformer import FeatureTransformer
from nidsline.model.fitting import TrainingData
from nidsline.plugins import Code
from nidsline.resampling.records import resample
from nidsline.resampling.settings import Sampling


def prepare(
    train: pl.DataFrame,
    validation: pl.DataFrame,
    features: FeatureSet,
    scaling: str,
    sampling: Sampling | None = None,
    code: Code | None = None,
) -> TrainingData:
    transformer, classes = FeatureTransformer.fit(features, train.lazy(), scaling)
    real = balanced = transformer.encode(train.lazy(), classes)
    if sampling:
        made = resample(real.x, real.y, sampling, transformer.encoder.blocks, classes, code)
        balanced = real.resampled(made.kept, made.synthetic_x, made.synthetic_y)
    return TrainingData(transformer, classes, real, balanced, transformer.encode(validation.lazy(), classes))
