from fractions import Fraction

import numpy as np
import pytest
import skops.io

from nidsline.detectors.base import Examples
from nidsline.errors import UserError


def test_a_subsample_is_reported(detector, traffic):
    made = detector("knn", sample_rows=1000)
    assert "1,000 of 1,600" in made.fit(traffic(1600), traffic(0)).notes[0]
    assert made.estimator.n_samples_fit_ == 1000
    assert made.fit(traffic(1000), traffic(0)).notes == []


def test_an_unexpected_type_is_not_loaded(detector, tmp_path):
    skops.io.dump(Fraction(1, 2), tmp_path / "estimator.skops")
    with pytest.raises(UserError, match="no part of a random-forest"):
        detector("random-forest").load(tmp_path)


def test_boosting_stops_early_and_keeps_its_best_round_from_the_twentieth_on(detector, traffic):
    train = traffic(240)
    contrary = Examples(train.x, (train.y + 1) % 3)
    stopped, fewest = detector("boosted", rounds=99, patience=25), detector("boosted", rounds=20)
    assert len(stopped.fit(train, contrary).history) == 26
    fewest.fit(train, traffic(0))
    np.testing.assert_array_equal(stopped.predict_proba(train.x), fewest.predict_proba(train.x))


@pytest.mark.parametrize(("balance", "expected"), [(0, 0.1), (0.5, 0.25), (1, 0.5)])
def test_boosting_weighs_classes(balance, expected, detector, traffic):
    alike = Examples(np.zeros((1000, 12), np.float32), (np.arange(1000) < 100).astype(np.int64))
    made = detector("boosted", classes=2, balance=balance)
    made.fit(alike, traffic(0))
    assert made.predict_proba(alike.x[:1])[0, 1] == pytest.approx(expected, abs=0.01)
