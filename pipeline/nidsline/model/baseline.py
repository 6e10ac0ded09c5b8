"""What a model knows of its network's benign traffic, for incidents."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from nidsline.detectors.base import Examples
from nidsline.detectors.novelty import Prototypes
from nidsline.evaluation.drift import thinned
from nidsline.files import read_json, write_json

FOLDER, PEAKS, RATES = "baseline", "peaks.parquet", "rates.json"
PROTOTYPES = 128
UNUSUAL_SHARE = 0.01  # of benign flows


@dataclass(frozen=True)
class Baseline:
    peaks: pl.DataFrame  # of each host's behaviour, as `incidents.baseline` finds them
    false_alarm_rate: float  # the detector's, on the benign validation rows
    prototypes: Prototypes  # so that a classifier also notices flows that are unlike any that it was shown
    threshold: float  # on their anomaly score

    @classmethod
    def fit(
        cls, peaks: pl.DataFrame, train: Examples, validation: Examples, alerts: np.ndarray, seed: int
    ) -> Self:
        """`alerts` is whether the detector raised one, for each benign validation row."""
        prototypes, held = (
            Prototypes.fit(train, PROTOTYPES, seed, rescale=True),
            validation if len(alerts) else train,
        )
        scores = prototypes.anomaly_score(held.x[thinned(np.flatnonzero(held.y == 0))])
        threshold = float(np.quantile(scores, 1 - UNUSUAL_SHARE, method="higher"))
        return cls(peaks, (int(alerts.sum()) + 1) / (len(alerts) + 100), prototypes, threshold)

    def is_unusual(self, x: np.ndarray) -> np.ndarray:
        return self.prototypes.anomaly_score(x) > self.threshold

    def save(self, model: Path) -> None:
        self.prototypes.save(folder := model / FOLDER)
        self.peaks.write_parquet(folder / PEAKS)
        write_json(folder / RATES, {"false_alarm_rate": self.false_alarm_rate, "threshold": self.threshold})

    @classmethod
    def load(cls, model: Path) -> Self | None:
        if not (folder := model / FOLDER).is_dir():
            return None
        peaks = pl.read_parquet(folder / PEAKS, glob=False)
        return cls(peaks, prototypes=Prototypes.load(folder), **read_json(folder / RATES))
