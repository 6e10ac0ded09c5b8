"""Training a model, on encoded rows."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nidsline import detectors
from nidsline.detectors.base import Detector, Examples, Task
from nidsline.detectors.settings import ModelSettings
from nidsline.errors import UserError
from nidsline.evaluation.drift import Reference, thinned
from nidsline.features.transformer import FeatureTransformer
from nidsline.formats import BENIGN
from nidsline.model.baseline import Baseline
from nidsline.model.trained import Model, attack_scores
from nidsline.plugins import Code

FEWEST_ALARMS = 10  # among the validation rows, for a threshold to be known within about a third


@dataclass(frozen=True)
class TrainingData:
    features: FeatureTransformer
    classes: Sequence[str]
    real: Examples  # the training rows before any resampling
    train: Examples
    validation: Examples
    peaks: pl.DataFrame | None = None  # of the benign rows' behaviour, for the model's baseline


def fit(
    name: str,
    data: TrainingData,
    settings: ModelSettings,
    checkpoints: Path | None = None,
    code: Code | None = None,
) -> tuple[Model, dict[str, Any]]:
    """The model, and the content of its `run.json`. `code` has the user's files, if not as they are now."""
    classes = (BENIGN, "Attack") if settings.benign_only else tuple(data.classes)
    if len(classes) < 2:
        raise UserError(
            "The training rows hold only one class (Benign). Add labelled attacks, or use --model novelty."
        )
    budget = settings.false_alarm_budget
    if budget is not None and not (data.validation.y == 0).any():
        raise UserError(
            "false_alarm_budget needs benign validation rows, and there are none. Raise validation_size or, "
            "if attacks fill the end of a temporal split, add later benign traffic or use --protocol strict."
        )
    encoder = data.features.encoder
    units = tuple(number.spread for number in encoder.numbers if encoder.scaling == "log")
    task = Task(tuple(encoder.outputs), classes, data.features.format.name, units, code or {})
    detector = detectors.create(settings, task)
    start, cpu_start = time.perf_counter(), time.process_time()
    run = detector.fit(data.train, data.validation, checkpoints)
    seconds, cpu_seconds = round(time.perf_counter() - start, 2), round(time.process_time() - cpu_start, 2)
    threshold = None if budget is None else _threshold(detector, data.validation, budget)
    if budget and (benign := int((data.validation.y == 0).sum())) * budget < FEWEST_ALARMS:
        run.notes.append(
            f"Its threshold rests on {benign:,} benign validation rows, and a budget of {100 * budget:g}% "
            f"needs {FEWEST_ALARMS / budget:,.0f}. Expect other false-alarm rates, or add benign traffic."
        )
    reference = Reference.fit(data.real.x, data.real.y, encoder.outputs)
    model = Model(name, data.features, detector, reference, threshold)
    if data.peaks is not None:
        benign_rows = data.validation.x[thinned(np.flatnonzero(data.validation.y == 0))]
        alerts = np.zeros(0, bool)
        if len(benign_rows):
            alerts = (model.predict(benign_rows, None, detector.stream())["label"] != BENIGN).to_numpy()
        model.baseline = Baseline.fit(data.peaks, data.real, data.validation, alerts, settings.seed)
    return model, {
        "train_seconds": seconds,
        "train_cpu_seconds": cpu_seconds,
        "train_rows": len(data.train.y),
        "epochs": len(run.history),
        **asdict(run),
    }


def _threshold(detector: Detector, validation: Examples, budget: float) -> float:
    """The lowest score that no more than `budget` of the benign validation rows exceed."""
    bounds = pairwise([*validation.starts, len(validation.y)])
    captures = (validation.take(slice(start, stop)) for start, stop in bounds)
    scores = np.concatenate([attack_scores(detector.stream()(c.x, c.y).probabilities) for c in captures])
    benign = np.sort(scores[validation.y == 0])
    return float(benign[-1 - int(budget * len(benign))])
