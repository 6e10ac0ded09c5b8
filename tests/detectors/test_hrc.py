import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

from nidsline.detectors.base import Examples
from nidsline.detectors.hrc import HrcPredictor, gate_score
from nidsline.errors import UserError


@pytest.fixture(scope="module")
def hrc(detector, traffic):
    made = detector("hrc")
    made.fit(traffic(320), traffic(80, seed=1))
    return made


@pytest.mark.parametrize(("horizon", "threshold"), [(20, 0.6), (7, 0.6), (10, 0.3), (5, 1.0), (1, 0.01)])
def test_the_gate_opens_when_too_little_is_normal(horizon, threshold):
    anomaly = np.random.default_rng(0).random((500, horizon))
    expected = (anomaly <= 0.5).mean(axis=1) < threshold
    np.testing.assert_array_equal(gate_score(anomaly, threshold) > 0.5, expected)


def test_a_forecast_does_not_change_when_later_records_do(hrc, traffic):
    x = traffic(80, seed=2).x
    changed = x.copy()
    changed[20:] = x[-1]  # row 20 starts a window, which rows 12 to 19 forecast
    before, after = hrc.predict_proba(x), hrc.predict_proba(changed)
    np.testing.assert_array_equal(before[:24], after[:24])
    assert (before[24:28] != after[24:28]).any()


def test_the_first_rows_take_the_per_record_answer(hrc, traffic):
    x = traffic(30, seed=2, burst=3).x
    predictions = hrc.stream()(x, None)
    np.testing.assert_array_equal(predictions.columns["forecasted"], np.arange(30) >= 8)
    np.testing.assert_array_equal(predictions.probabilities[:8], hrc.per_record.predict_proba(x[:8]))
    assert list(predictions.columns["forecast_label"] == "") == [True] * 7 + [False] * 23


@pytest.mark.parametrize(("look_back", "horizon"), [(8, 4), (3, 7), (1, 1)])
@pytest.mark.parametrize("chunk", [1, 5, 60])
def test_each_row_gets_the_forecast_made_just_before_its_window(look_back, horizon, chunk, hrc, traffic):
    def repeat_last(windows):
        return np.repeat(windows[:, -1:], horizon, axis=1)

    rows = traffic(60, burst=5)
    settings = hrc.settings.model_copy(
        update={"look_back": look_back, "horizon": horizon, "true_labels": True}
    )
    predict = HrcPredictor(settings, hrc.selected, hrc.per_record, repeat_last, hrc.classifier)
    parts = [
        predict(rows.x[first : first + chunk], rows.y[first : first + chunk]) for first in range(0, 60, chunk)
    ]
    labels = np.concatenate([part.labels for part in parts])
    ahead = np.concatenate([part.columns["forecast_label"] for part in parts])
    for origin in range(look_back, 60, horizon):
        assert set(labels[origin : origin + horizon]) == {rows.y[origin - 1]}
        assert ahead[origin - 1] == hrc.task.classes[rows.y[origin - 1]]


def test_the_true_label_variant_says_so_and_needs_labels(detector, traffic):
    rows = traffic(120)
    made = detector("hrc", true_labels=True, epochs=1)
    assert "true labels" in " ".join(made.fit(rows, rows).notes)
    assert (
        made.stream()(rows.x, rows.y).probabilities != made.stream()(rows.x, rows.y * 0).probabilities
    ).any()
    with pytest.raises(UserError, match="true_labels"):
        made.predict_proba(rows.x)


@pytest.mark.parametrize("classifier", ["dnn", "gru", "lstm", "logistic", "svc", "xgboost"])
def test_each_rival_classifier_names_attacks_after_loading(classifier, detector, traffic, tmp_path):
    rows = traffic(160)
    made, loaded = (detector("hrc", classifier=classifier, forecaster="cnn1d", epochs=1) for _ in range(2))
    made.fit(rows, rows)
    made.save(tmp_path)
    loaded.load(tmp_path)
    attacks = rows.y > 0
    named = loaded.classifier.predict_proba(rows.x[attacks][:, loaded.selected]).argmax(axis=1) + 1
    assert (named == rows.y[attacks]).mean() > 0.9


@pytest.mark.parametrize(("classifier", "layer"), [("gru", nn.GRU), ("lstm", nn.LSTM)])
@torch.no_grad()
def test_released_weights_are_read_with_the_structure_that_they_had(
    classifier, layer, hrc, detector, tmp_path
):
    hrc.save(tmp_path)
    convolution, dense = nn.Conv2d(12, 60, (1, 5), padding=(0, 2)), nn.Linear(2 * 60, 4 * 12)
    recurrent, head = layer(1, 128, batch_first=True), nn.Linear(128, 2)
    stored = {"": {"0": convolution, "4": dense}, "classifier": {"1.recurrent": recurrent, "2": head}}
    for folder, layers in stored.items():
        weights = {f"{at}.{key}": each for at in layers for key, each in layers[at].state_dict().items()}
        save_file(weights, tmp_path / folder / "weights.safetensors")
    loaded = detector("hrc", forecaster="cnn1d", classifier=classifier)
    loaded.load(tmp_path)

    past, records = torch.randn(3, 8, 12), torch.randn(3, 10)
    pooled = functional.max_pool1d(convolution(past.mT[:, :, None])[:, :, 0].relu(), 4)
    torch.testing.assert_close(loaded.network(past), dense(pooled.mT.flatten(1)).view(3, 4, 12))
    named = head(recurrent(records[:, :, None])[0][:, -1]).softmax(1)
    np.testing.assert_allclose(loaded.classifier.predict_proba(records.numpy()), named, atol=1e-6)
    with pytest.raises(UserError, match="another network"):
        detector("hrc", forecaster="lstm", classifier=classifier).load(tmp_path)


def test_extra_trees_choose_the_telling_feature(detector, traffic):
    y = traffic(160).y
    x = np.random.default_rng(0).normal(size=(160, 12)).astype(np.float32)
    x[:, 7] = y
    made = detector("hrc", selected_features=1, epochs=1)
    made.fit(Examples(x, y), traffic(0))
    assert made.selected == [7]


def test_captures_shorter_than_a_window_are_refused(detector, traffic):
    rows = traffic(110)
    with pytest.raises(UserError, match="look_back"):
        detector("hrc").fit(Examples(rows.x, rows.y, tuple(range(0, 110, 11))), rows)


def test_cuda_is_not_asked_of_an_xgboost_that_lacks_it(detector, traffic, monkeypatch):
    for module in ("nidsline.detectors.network", "nidsline.training.device"):
        monkeypatch.setattr(f"{module}.choose_device", lambda name: torch.device("cpu"))
    monkeypatch.setattr("xgboost.build_info", lambda: {"USE_CUDA": False})
    made, rows = detector("hrc", device="cuda", classifier="xgboost", epochs=1), traffic(240)
    made.fit(rows, rows)
    assert made.predict_proba(rows.x).shape == (240, 3)
    with pytest.raises(UserError, match="XGBoost has no GPU support"):
        detector("boosted", device="cuda").fit(rows, rows)
