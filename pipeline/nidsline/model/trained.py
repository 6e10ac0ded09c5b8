"""Features, a detector and a threshold: the one path from a record to a prediction."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from nidsline.detectors.base import Detector, Predictor
from nidsline.evaluation.drift import Reference
from nidsline.features.arrays import class_indices
from nidsline.features.transformer import FeatureTransformer
from nidsline.formats.flows import FLOW_COLUMNS
from nidsline.model.baseline import Baseline


@dataclass
class Model:
    name: str
    features: FeatureTransformer
    detector: Detector
    reference: Reference
    threshold: float | None = None  # on the attack score; without one, the most probable class wins
    simulated: bool = False
    digest: str = ""  # of the stored model
    baseline: Baseline | None = None  # if its rows had a time and endpoints

    @property
    def classes(self) -> tuple[str, ...]:
        return self.detector.task.classes

    @property
    def id(self) -> str:
        return f"{self.name}@{self.digest[:8]}"

    def predict(self, x: np.ndarray, truth: np.ndarray | None, stream: Predictor) -> pl.DataFrame:
        """`label`, `attack_score` and whatever else the detector says about the next rows of a capture."""
        predicted = stream(x, truth)
        scores, labels = attack_scores(predicted.probabilities), predicted.labels
        if self.threshold is not None:
            labels = np.where(scores > self.threshold, 1 + predicted.probabilities[:, 1:].argmax(axis=1), 0)
        label = pl.Series(self.classes).gather(labels)
        return pl.DataFrame({"label": label, "attack_score": scores, **predicted.columns})

    def is_unusual(self, x: np.ndarray) -> np.ndarray:
        """Whether each row is far from the benign ones. A model of benign rows alone says so by its label."""
        is_classifier = self.baseline and not self.detector.settings.benign_only
        return self.baseline.is_unusual(x) if self.baseline and is_classifier else np.zeros(len(x), bool)

    def more_columns(self) -> dict[str, pl.DataType]:
        """What `predict` gives beside the label and the score."""
        row = np.zeros((1, len(self.features.encoder.outputs)), np.float32)
        predicted = self.predict(row, np.zeros(1, int), self.detector.stream())
        return dict(predicted.drop("label", "attack_score").schema)

    def predictions(self, frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
        """For rows of a split: `file`, `line`, time, endpoints, `attack`, `truth` and the predictions."""
        return pl.concat(self._predictions(frames))

    def _predictions(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        capture, stream = None, self.detector.stream()
        for frame in frames:
            for rows in frame.partition_by("file"):
                if capture != (capture := self.features.format.capture(rows["file"][0])):
                    stream = self.detector.stream()
                truth = class_indices(rows["label"], self.classes)
                predicted = self.predict(self.features.encoder.transform(rows), truth, stream)
                flow = (pl.col(column).alias(name) for column, name in FLOW_COLUMNS.items() if column in rows)
                yield rows.select("file", "line", *flow, "attack", truth="label").hstack(predicted)


def attack_scores(probabilities: np.ndarray) -> np.ndarray:
    return (1 - probabilities[:, 0].astype(np.float64)).clip(0, 1)
