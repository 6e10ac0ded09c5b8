"""What every detector offers: fit, predict_proba, save and load, on encoded rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from nidsline import plugins
from nidsline.detectors.settings import ModelSettings
from nidsline.features.arrays import Examples


@dataclass(frozen=True)
class Task:
    """The shape of the problem. Class 0 is always Benign."""

    features: tuple[str, ...]
    classes: tuple[str, ...]
    format: str = ""
    log_units: tuple[float, ...] = ()  # for the leading columns, if log-scaled: the log of what 1 stands for
    code: plugins.Code = field(default_factory=dict)  # the user's files; by default, as they are now


@dataclass(frozen=True)
class FitSummary:
    """How a fit went."""

    device: str = "cpu"
    history: list[dict[str, float]] = field(default_factory=list)  # epoch, train_loss, validation_loss
    notes: list[str] = field(default_factory=list)  # caveats that belong beside the scores


@dataclass(frozen=True)
class Predictions:
    """A detector's answer for a run of rows."""

    probabilities: np.ndarray  # (rows, classes)
    labels: np.ndarray  # (rows,) indices into Task.classes
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # more to say about each row


# Takes the next rows of one capture, and their true classes if they are known.
type Predictor = Callable[[np.ndarray, np.ndarray | None], Predictions]


class Detector[SettingsT: ModelSettings](ABC):
    def __init__(self, settings: SettingsT, task: Task) -> None:
        self.settings = settings
        self.task = task

    def read_code(self) -> None:
        """Complete the task with the user's files that the settings name, from the current directory."""
        self.task = replace(self.task, code={**plugins.read(self.settings.plugins), **self.task.code})

    @abstractmethod
    def fit(self, train: Examples, validation: Examples, checkpoints: Path | None = None) -> FitSummary:
        """Learn from `train`. A fit that was killed resumes from the `checkpoints` folder."""

    @abstractmethod
    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        """Class probabilities, (rows, classes)."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what was learned, without pickle."""

    @abstractmethod
    def load(self, folder: Path) -> None:
        """Restore what `save` wrote."""

    def contributions(
        self, x: np.ndarray, spans: Sequence[tuple[int, int]], benign: np.ndarray
    ) -> np.ndarray:
        """How much each span of columns counts towards an attack, (rows, spans).

        Here: how far the log-odds of an attack fall when the span is given the values of a `benign` row.
        """

        def log_odds(rows: np.ndarray) -> np.ndarray:
            probabilities = self.predict_proba(rows).astype(np.float64) + 1e-300
            return np.log(probabilities[:, 1:].sum(axis=1)) - np.log(probabilities[:, 0])

        at = np.arange(x.shape[1])
        without = [log_odds(np.where((start <= at) & (at < stop), benign, x)) for start, stop in spans]
        return log_odds(x)[:, None] - np.column_stack(without)

    def stream(self) -> Predictor:
        """Start on a capture. The predictions do not depend on how it is divided among calls."""

        def predict(x: np.ndarray, truth: np.ndarray | None) -> Predictions:
            probabilities = self.predict_proba(x)
            return Predictions(probabilities, probabilities.argmax(axis=1))

        return predict
