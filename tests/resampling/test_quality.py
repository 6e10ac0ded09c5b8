import json

import numpy as np
import pytest

from nidsline.resampling.quality import quality
from nidsline.resampling.records import Resampled

CLASSES = ["Benign", "DoS"]


@pytest.fixture
def assess(flows):
    """Score some rows as synthetic DoS. `make` gets the training rows, and fresh rows of both classes."""
    x, y, _ = flows([300, 100], apart=2)
    held_x, held_y, _ = flows([300, 100], seed=1, apart=2)
    fresh_x, fresh_y, _ = flows([100, 100], seed=2, apart=2)

    def run(make, held=slice(None)):
        rows = make(x[y == 1], fresh_x[fresh_y == 0], fresh_x[fresh_y == 1])
        made = Resampled(np.arange(len(y)), rows, np.ones(len(rows), int), "acgan")
        scores = quality(x, y, made, held_x[held], held_y[held], CLASSES, 0)
        return json.loads(json.dumps(scores, allow_nan=False))

    return run


def test_fresh_real_rows_score_like_held_ones(assess):
    scores = assess(lambda train, benign, dos: dos)
    dos = scores["classes"]["DoS"]
    assert list(scores["classes"]) == ["DoS"]
    assert scores["synthetic_recall"] == pytest.approx(scores["real_recall"], abs=0.1)
    assert dos["synthetic_distance"] == pytest.approx(dos["held_distance"], rel=0.3)
    assert dos["spread_ratio"] == pytest.approx(1, abs=0.2)
    assert dos["synthetic_copies"] == 0


def test_copying_shows(assess):
    dos = assess(lambda train, benign, dos: train)["classes"]["DoS"]
    assert (dos["synthetic_copies"], dos["synthetic_distance"], dos["held_copies"]) == (1, 0, 0)


def test_collapse_shows(assess):
    assert assess(lambda train, benign, dos: dos[[0] * 100])["classes"]["DoS"]["spread_ratio"] < 1e-6


def test_rows_far_from_their_class_teach_nothing(assess):
    scores = assess(lambda train, benign, dos: 2 * benign - dos.mean(axis=0))
    assert scores["synthetic_recall"] < 0.5 < scores["real_recall"]


def test_what_cannot_be_measured_is_none(assess):
    scores = assess(lambda train, benign, dos: dos, held=slice(0))
    assert scores["synthetic_recall"] is scores["classes"]["DoS"]["held_distance"] is None
    assert assess(lambda train, benign, dos: dos[:0])["classes"] == {}
