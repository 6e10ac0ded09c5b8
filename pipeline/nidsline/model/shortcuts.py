"""Retraining with each common shortcut, to show how much it would inflate a score.

These models are trained on leaked rows on purpose. They are scored and thrown away.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nidsline.detectors.settings import ModelSettings
from nidsline.errors import UserError
from nidsline.evaluation import metrics
from nidsline.features.arrays import class_indices
from nidsline.features.selection import FeatureSet
from nidsline.model.fitting import fit
from nidsline.model.preparation import prepare
from nidsline.resampling.settings import Sampling
from nidsline.splitting import protocols
from nidsline.splitting.hashing import stable_hashes
from nidsline.splitting.settings import Splitting

MAX_ROWS = 100_000


def shortcuts(
    rows: pl.DataFrame,
    features: FeatureSet,
    identifiers: Sequence[str],
    splitting: Splitting,
    settings: ModelSettings,
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The scores of a `strict` split of these rows, and then of each shortcut in its place."""
    if settings.sequential or settings.benign_only:
        raise UserError(
            f"These shortcuts do not apply to {settings.model}. Audit a classifier on the same data."
        )
    classes = rows["label"].rank("dense").to_numpy()

    def assign(y: np.ndarray, duplicates: np.ndarray | None) -> np.ndarray:
        hashes = np.arange(len(y)) if duplicates is None else duplicates
        test = protocols.hold_out(y, hashes, splitting.test_size, splitting.split_seed)
        return protocols.stratified(y, hashes, test, splitting.validation_size, splitting.split_seed)

    def trial(
        part: np.ndarray, rows: pl.DataFrame, names: Sequence[str], leak: Sampling | None = None
    ) -> dict:
        train = rows if leak else rows.filter(part == protocols.TRAIN)
        data = prepare(train, rows, replace(features, names=names), splitting.scaling, leak)
        pool, part = (data.train, assign(data.train.y, None)) if leak else (data.validation, part)
        fitted, validation, test = (pool.take(part == at) for at in range(3))
        model, _ = fit("shortcut", replace(data, train=fitted, validation=validation), settings)
        labels = model.predict(test.x, None, model.detector.stream())["label"]
        matrix = metrics.confusion(test.y, class_indices(labels, model.classes), len(model.classes))
        return {name: metrics.plain(metrics.overall(matrix)[name]) for name in ("accuracy", "macro_f1")}

    strict = assign(classes, stable_hashes(rows.select(features.names)))
    # Ranks turn addresses and times into numbers, as label encoding does. The row number is always at hand.
    ranks = pl.col(identifiers).rank("dense")
    numbered = rows.with_columns(ranks.cast(pl.Float32), pl.col("line").cast(pl.Float32))
    yield "none", trial(strict, rows, features.names)
    yield "keeping twins", trial(assign(classes, None), rows, features.names)
    yield "keeping identifiers", trial(strict, numbered, [*features.names, *identifiers, "line"])
    balanced = Sampling(sampler="smote-enn", smote_cap=MAX_ROWS // 5)
    yield "resampling before the split", trial(strict, rows, features.names, balanced)
