import numpy as np
import pytest

from nidsline.detectors.imbalance import class_weights
from nidsline.detectors.settings import settings_type
from nidsline.features.arrays import Examples
from nidsline.model.fitting import TrainingData
from nidsline.tuning.budget import shortened

ROWS = Examples(np.zeros((32_000, 1), np.float32), np.repeat([0, 1], [31_990, 10]))


@pytest.mark.parametrize("model", ["boosted", "cbf-ids", "dnn", "two-stage"])
@pytest.mark.parametrize("budget", [1 / 16, 1 / 4, 1])
def test_a_shortened_fit_sees_its_share_of_the_rows_and_every_rare_one(model, budget):
    full = settings_type(model)()
    data, short = shortened(TrainingData(None, "ab", ROWS, ROWS, ROWS), full, budget)
    seen = len(data.train.y) * getattr(short, "epochs", 1) / getattr(full, "epochs", 1)
    assert seen == pytest.approx(budget * 32_000, rel=0.01) and data.train.y.sum() == 10


@pytest.mark.parametrize("balance", [0, 0.75, 1])
def test_each_class_of_a_sample_weighs_what_it_would_in_a_full_fit(balance):
    sample = shortened(TrainingData(None, "ab", ROWS, ROWS, ROWS), settings_type("boosted")(), 1 / 16)[
        0
    ].train
    np.testing.assert_allclose(
        class_weights(sample.y, 2, balance, sample.class_sizes) * np.bincount(sample.y),
        class_weights(ROWS.y, 2, balance) * np.bincount(ROWS.y),
    )


def test_a_stream_stays_whole():
    data, short = shortened(TrainingData(None, "ab", ROWS, ROWS, ROWS), settings_type("hrc")(), 1 / 16)
    assert data.train is ROWS and (short.epochs, short.classifier_epochs) == (1, 1)
