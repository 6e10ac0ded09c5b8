"""An encoder, a detector and a threshold: the one path from features to a verdict."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nidsline.data.arrays import class_indices
from nidsline.data.encode import Encoder
from nidsline.detectors.base import Detector, Predictor
from nidsline.evaluation.drift import Reference
from nidsline.formats import Format


@dataclass
class Model:
    name: str
    format: Format
    encoder: Encoder
    detector: Detector
    reference: Reference
    threshold: float | None = None  # on the attack score; without one, the most probable class wins
    simulated: bool = False
    digest: str = ""  # of the stored model

    @property
    def classes(self) -> tuple[str, ...]:
        return self.detector.task.classes

    @property
    def id(self) -> str:
        return f"{self.name}@{self.digest[:8]}"

    def score(self, traffic: Any, explain: bool = False) -> pl.DataFrame:
        """The rows that `nids score` writes, for a path or for a Polars, pandas or Arrow table."""
        from nidsline.model.scoring import Scorer, sources_of

        return pl.concat(Scorer(self, sources_of(traffic), explain))

    def judge(self, x: np.ndarray, truth: np.ndarray | None, stream: Predictor) -> pl.DataFrame:
        """`label`, `attack_score` and whatever else the detector says about the next rows of a capture."""
        verdicts = stream(x, truth)
        scores, labels = attack_scores(verdicts.probabilities), verdicts.labels
        if self.threshold is not None:
            labels = np.where(scores > self.threshold, 1 + verdicts.probabilities[:, 1:].argmax(axis=1), 0)
        label = pl.Series(self.classes).gather(labels)
        return pl.DataFrame({"label": label, "attack_score": scores, **verdicts.columns})

    def more_columns(self) -> dict[str, pl.DataType]:
        """What `judge` gives beside the label and the score."""
        row = np.zeros((1, len(self.encoder.outputs)), np.float32)
        return dict(
            self.judge(row, np.zeros(1, int), self.detector.stream()).drop("label", "attack_score").schema
        )

    def predictions(self, frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
        """For rows of a split: `file`, `line`, `attack` and `truth`, beside the verdicts."""
        return pl.concat(self._predictions(frames))

    def _predictions(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        capture, stream = None, self.detector.stream()
        for frame in frames:
            for rows in frame.partition_by("file"):
                if capture != (capture := self.format.capture(rows["file"][0])):
                    stream = self.detector.stream()
                truth = class_indices(rows["label"], self.classes)
                verdicts = self.judge(self.encoder.transform(rows), truth, stream)
                yield rows.select("file", "line", "attack", truth="label").hstack(verdicts)


def attack_scores(probabilities: np.ndarray) -> np.ndarray:
    return (1 - probabilities[:, 0].astype(np.float64)).clip(0, 1)
