"""Training a model, from encoded arrays or straight from frames."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nidsline import detectors
from nidsline.data import arrays
from nidsline.data.encode import Encoder
from nidsline.detectors.base import Detector, Examples, Task
from nidsline.detectors.settings import ModelSettings
from nidsline.errors import UserError
from nidsline.evaluation.drift import Reference
from nidsline.formats import BENIGN, Format
from nidsline.model.trained import Model, attack_scores
from nidsline.resampling.settings import Sampling

FEWEST_ALARMS = 10  # among the validation rows, for a threshold to be known within about a third


@dataclass(frozen=True)
class Prepared:
    """Encoded rows. `real` is the training rows before any resampling."""

    format: Format
    classes: Sequence[str]
    encoder: Encoder
    real: Examples
    train: Examples
    validation: Examples


def prepare(
    train: pl.DataFrame,
    validation: pl.DataFrame,
    format: Format,
    features: Sequence[str],
    scaling: str,
    sampling: Sampling | None = None,
) -> Prepared:
    """What the encode and resample stages do, in memory, for frames like a split's."""
    classes = [BENIGN, *sorted(set(train["label"].unique()) - {BENIGN})]
    encoder = Encoder.fit(train.lazy(), features, scaling, keep_constants=len(classes) == 1)
    real = balanced = arrays.examples(train, encoder, classes, format)
    if sampling:
        from nidsline.resampling.records import resample

        made = resample(real.x, real.y, sampling, encoder.blocks)
        balanced = Examples(
            np.r_[real.x[made.kept], made.synthetic_x], np.r_[real.y[made.kept], made.synthetic_y]
        )
    return Prepared(
        format, classes, encoder, real, balanced, arrays.examples(validation, encoder, classes, format)
    )


def fit(
    name: str, data: Prepared, settings: ModelSettings, checkpoints: Path | None = None, code: bytes = b""
) -> tuple[Model, dict[str, Any]]:
    """The model, and the content of its `run.json`. `code` defines a user's network."""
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
    units = tuple(number.spread for number in data.encoder.numbers if data.encoder.scaling == "log")
    detector = detectors.create(
        settings, Task(tuple(data.encoder.outputs), classes, data.format.name, units, code)
    )
    start, cpu_start = time.perf_counter(), time.process_time()
    run = detector.fit(data.train, data.validation, checkpoints)
    seconds, cpu_seconds = round(time.perf_counter() - start, 2), round(time.process_time() - cpu_start, 2)
    threshold = None if budget is None else _threshold(detector, data.validation, budget)
    if budget and (benign := int((data.validation.y == 0).sum())) * budget < FEWEST_ALARMS:
        run.notes.append(
            f"Its threshold rests on {benign:,} benign validation rows, and a budget of {100 * budget:g}% "
            f"needs {FEWEST_ALARMS / budget:,.0f}. Expect other false-alarm rates, or add benign traffic."
        )
    model = Model(
        name, data.format, data.encoder, detector, Reference.fit(data.real.x, data.real.y), threshold
    )
    return model, {
        "train_seconds": seconds,
        "train_cpu_seconds": cpu_seconds,
        "train_rows": len(data.train.y),
        "epochs": len(run.history),
        **asdict(run),
    }


def _threshold(detector: Detector, validation: Examples, budget: float) -> float:
    """The lowest score that no more than `budget` of the benign validation rows exceed."""
    captures = zip(
        *(np.split(rows, validation.starts[1:]) for rows in (validation.x, validation.y)), strict=True
    )
    scores = np.concatenate([attack_scores(detector.stream()(x, y).probabilities) for x, y in captures])
    benign = np.sort(scores[validation.y == 0])
    return float(benign[-1 - int(budget * len(benign))])
