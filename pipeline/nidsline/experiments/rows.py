"""The encoded rows that an experiment trains and validates on."""

import polars as pl

from nidsline.features import arrays
from nidsline.features.transformer import FeatureTransformer
from nidsline.lineage.steps import EncodeStep, Lineage
from nidsline.model.fitting import TrainingData
from nidsline.project.folder import Project


def training_data(
    project: Project, split: str, train_on: str, peaks: pl.DataFrame | None = None
) -> TrainingData:
    lineage = Lineage.read(encoded := project.encoded(split))
    features = FeatureTransformer.load(encoded, lineage.split.row_format())
    real, validation = arrays.read(encoded / "train"), arrays.read(encoded / "validation")
    train = real if train_on == split else arrays.read(project.encoded(train_on) / "train")
    return TrainingData(features, lineage.latest(EncodeStep).classes, real, train, validation, peaks)
