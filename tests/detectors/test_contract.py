"""What every classifier must do."""

import numpy as np
import pytest

from nidsline.detectors.base import Examples
from nidsline.detectors.settings import MODELS, settings_type
from nidsline.errors import UserError


@pytest.fixture(scope="module", params=[name for name in MODELS if not settings_type(name).benign_only])
def model(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(model, detector, traffic):
    made = detector(model)
    made.fit(traffic(320), traffic(160, seed=1))
    return made


def test_it_learns(fitted, traffic):
    test = traffic(160, seed=2)
    predictions = fitted.stream()(test.x, None)
    assert (predictions.labels == test.y).mean() > 0.8  # always answering Benign scores 0.5
    assert predictions.probabilities.shape == (160, 3)
    assert predictions.probabilities.min() >= 0
    np.testing.assert_allclose(predictions.probabilities.sum(axis=1), 1, atol=1e-5)


def test_a_saved_model_gives_the_same_probabilities(model, fitted, detector, traffic, tmp_path):
    fitted.save(tmp_path)
    loaded = detector(model)
    loaded.load(tmp_path)
    x = traffic(100, seed=2).x
    np.testing.assert_array_equal(loaded.predict_proba(x), fitted.predict_proba(x))
    suffixes = {path.suffix for path in tmp_path.rglob("*") if path.is_file()}
    assert suffixes <= {".safetensors", ".gz", ".skops", ".json"}


@pytest.mark.parametrize("kept", [0, 20, -3])
def test_a_damaged_model_is_a_user_error(kept, model, fitted, detector, tmp_path):
    fitted.save(tmp_path)
    for path in tmp_path.glob("*.*"):
        path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(UserError, match="Train the model again"):
        detector(model).load(tmp_path)


def test_predictions_do_not_depend_on_how_the_rows_are_divided(fitted, traffic):
    x = traffic(300, seed=2).x + np.random.default_rng(0).normal(size=(300, 12)).astype(np.float32)
    whole = fitted.stream()(x, None)
    predict = fitted.stream()
    parts = [predict(part, None) for part in np.split(x, [0, 1, 7, 8, 8, 11, 45, 299])]
    np.testing.assert_array_equal(np.concatenate([part.probabilities for part in parts]), whole.probabilities)
    np.testing.assert_array_equal(np.concatenate([part.labels for part in parts]), whole.labels)
    for name, column in whole.columns.items():
        np.testing.assert_array_equal(np.concatenate([part.columns[name] for part in parts]), column)


def test_one_feature_a_class_of_one_row_and_no_validation_train_reproducibly(model, detector, traffic):
    rows = traffic(33, features=1, classes=2, burst=8)
    train = Examples(rows.x, np.append(rows.y[:-1], 3))  # class 2 has no row at all
    answers = []
    for _ in range(2):
        made = detector(model, features=1, classes=4)
        made.fit(train, traffic(0, features=1))
        answers.append(made.predict_proba(rows.x))
    assert answers[0].shape == (33, 4)
    np.testing.assert_allclose(answers[0].sum(axis=1), 1, atol=1e-5)
    np.testing.assert_array_equal(*answers)


def test_two_classes_and_validation_rows_of_an_unknown_class(model, detector, traffic):
    train = traffic(32, classes=2, burst=8)
    validation = Examples(train.x, np.where(np.arange(32) % 5, train.y, -1))
    made = detector(model, classes=2)
    run = made.fit(train, validation)
    assert made.predict_proba(train.x).shape == (32, 2)
    assert [epoch["epoch"] for epoch in run.history] == list(range(1, len(run.history) + 1))
    assert all(np.isfinite([epoch["train_loss"], epoch["validation_loss"]]).all() for epoch in run.history)
