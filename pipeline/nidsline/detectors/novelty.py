"""Distance from benign traffic: a detector of its own, and a signal for boosted trees."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from nidsline.detectors.base import Detector, Examples, FitSummary
from nidsline.detectors.settings import NoveltySettings
from nidsline.errors import UserError

FILE = "prototypes.safetensors"
SAMPLED_ROWS = 20_000
ROWS_AT_ONCE = 4_096
ROUNDS = 5
LEAST_SPREAD = 0.5  # or a rare category alone would make a row anomalous


@dataclass(frozen=True)
class Prototypes:
    """K-means centres of the benign training rows."""

    spreads: np.ndarray  # (features,): what each column is divided by
    centres: np.ndarray  # (prototypes, features)
    usual: np.ndarray  # (1,): how far a benign row usually is from the nearest

    @classmethod
    def fit(cls, train: Examples, count: int, seed: int, rescale: bool = False) -> Self:
        """`rescale` measures each column against its spread among benign rows, rather than among all."""
        benign = np.random.default_rng(seed).permutation(np.flatnonzero(train.y == 0))
        rows = train.x[benign[:SAMPLED_ROWS]]
        spreads = np.maximum(rows.std(0), LEAST_SPREAD) if rescale else np.ones(rows.shape[1], np.float32)
        x = rows / spreads
        centres = x[: max(min(count, len(x) // 4), 1)]
        for _ in range(ROUNDS):
            owner = np.unique(_nearest(x, centres), return_inverse=True)[1]
            sums = np.zeros((owner.max() + 1, x.shape[1]))
            np.add.at(sums, owner, x)
            centres = (sums / np.bincount(owner)[:, None]).astype(np.float32)
        distances = cls(spreads, centres, np.ones(1)).anomaly_score(rows)
        # The median is zero where most rows are copies of a few.
        usual = max(np.median(distances), distances.mean() / 2, 1e-3)
        return cls(spreads, centres, np.array([usual], np.float64))

    def anomaly_score(self, x: np.ndarray) -> np.ndarray:
        """Each row's distance from the nearest centre, in units of the usual."""
        chunks = (chunk / self.spreads for chunk in np.split(x, range(ROWS_AT_ONCE, len(x), ROWS_AT_ONCE)))
        # By subtraction, as a matrix product's rounding would depend on which rows come together.
        gaps = (chunk - self.centres[_nearest(chunk, self.centres)] for chunk in chunks)
        return np.sqrt(np.concatenate([np.square(gap, out=gap).sum(axis=1) for gap in gaps])) / self.usual

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / FILE).write_bytes(save(vars(self)))

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls(**load_file(folder / FILE))
        except (OSError, SafetensorError) as error:
            raise UserError(f"{folder / FILE} is missing or damaged. Train the model again.") from error


def _nearest(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    closeness = x @ centres.T
    closeness -= np.square(centres).sum(axis=1) / 2
    return closeness.argmax(axis=1)


class Novelty(Detector[NoveltySettings]):
    """Learns from benign rows alone. Its attack score is uncalibrated."""

    HALFWAY = 10  # the anomaly score that scores 0.5

    def fit(self, train: Examples, validation: Examples, checkpoints: Path | None = None) -> FitSummary:
        self.prototypes = Prototypes.fit(train, self.settings.prototypes, self.settings.seed, rescale=True)
        return FitSummary(notes=["Only benign training rows were used."])

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        benign = self.HALFWAY / (self.HALFWAY + self.prototypes.anomaly_score(x))
        return np.column_stack([benign, 1 - benign])

    def save(self, folder: Path) -> None:
        self.prototypes.save(folder)

    def load(self, folder: Path) -> None:
        self.prototypes = Prototypes.load(folder)
