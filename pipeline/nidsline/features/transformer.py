"""Features with their encoding: fitted on training rows, and stored with the model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from nidsline.features import arrays
from nidsline.features.arrays import Examples
from nidsline.features.encoder import Encoder
from nidsline.features.selection import FeatureSet
from nidsline.files import read_json, write_json
from nidsline.formats import Format
from nidsline.parallel import thread_map

FILE = "encoder.json"
VALUES_AT_ONCE = 1 << 21  # few enough that each piece reuses the memory of one before


@dataclass(frozen=True)
class FeatureTransformer(FeatureSet):
    """Its `names` are the encoder's inputs, and so lack the features that were constant."""

    encoder: Encoder

    @classmethod
    def fit(cls, features: FeatureSet, train: pl.LazyFrame, scaling: str) -> tuple[Self, list[str]]:
        """Also returns the training rows' classes, Benign first."""
        classes = arrays.classes_of(train.select(pl.col("label").unique()).collect()["label"])
        encoder = Encoder.fit(train, features.names, scaling, keep_constants=len(classes) == 1)
        return cls(features.format, encoder.inputs, encoder), classes

    def encode(self, rows: pl.LazyFrame, classes: list[str], folder: Path | None = None) -> Examples:
        """A split's rows as arrays: in memory or, a piece at a time, in `folder`."""
        index = rows.select("file", "line", "label").collect(engine="in-memory")
        width = len(self.encoder.outputs)
        frames = rows.select(self.names).collect_batches(chunk_size=VALUES_AT_ONCE // width)
        y = arrays.class_indices(index["label"], classes)
        starts = arrays.capture_starts(index["file"], self.format)
        examples = arrays.gather(thread_map(self.encoder.transform, frames), width, y, starts, folder)
        if folder:
            index.write_parquet(folder / "rows.parquet")
        return examples

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, self.encoder.record())

    @classmethod
    def load(cls, folder: Path, format: Format) -> Self:
        encoder = Encoder.restore(read_json(folder / FILE))
        return cls(format, encoder.inputs, encoder)
