"""What users are promised of a network, on a real GPU."""

import numpy as np
import pytest
import torch

from nidsline.resampling.acgan import ACGAN
from nidsline.training.checkpoint import TrainingState

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU")

NETWORKS = "cbf-ids adfcnn-bilstm two-stage hrc cnn googlenet cnn-wdlstm cnn3 bilstm dnn".split()
every_network = pytest.mark.parametrize("model", NETWORKS)
both_ways = pytest.mark.parametrize("cuda_graph", [False, True])


@pytest.fixture
def rows(traffic):
    return traffic(650, features=70)


@pytest.fixture
def fit(detector, rows):
    def fitted(model, checkpoints=None, **settings):
        made = detector(model, features=70, **{"device": "auto"} | settings)
        assert made.fit(rows, rows, checkpoints).device == "cuda"
        return made

    return fitted


@every_network
@both_ways
def test_it_learns_and_a_seed_repeats(model, cuda_graph, fit, rows):
    first, second = (fit(model, cuda_graph=cuda_graph).predict_proba(rows.x) for _ in range(2))
    assert (first.argmax(axis=1) == rows.y).mean() > (0.7 if model == "hrc" else 0.95)
    np.testing.assert_array_equal(first, second)


@every_network
def test_a_saved_model_scores_alike_on_both_devices(model, fit, detector, rows, tmp_path):
    trained = fit(model, device="cuda")
    trained.save(tmp_path)
    on_gpu, on_cpu = (detector(model, features=70, device=device) for device in ("auto", "cpu"))
    on_gpu.load(tmp_path)
    on_cpu.load(tmp_path)
    np.testing.assert_array_equal(on_gpu.predict_proba(rows.x), trained.predict_proba(rows.x))
    np.testing.assert_allclose(on_cpu.predict_proba(rows.x), trained.predict_proba(rows.x), atol=0.05)


@every_network
def test_a_score_does_not_depend_on_how_the_rows_are_divided(model, fit, rows):
    trained = fit(model, epochs=1)
    stream = trained.stream()
    parts = [stream(part, None).probabilities for part in np.split(rows.x, [1, 8, 301])]
    np.testing.assert_array_equal(np.concatenate(parts), trained.predict_proba(rows.x))


@pytest.mark.parametrize("model", ["cbf-ids", "adfcnn-bilstm", "cnn-wdlstm", "hrc"])
@both_ways
def test_a_resumed_fit_equals_an_unbroken_one(model, cuda_graph, fit, rows, tmp_path, monkeypatch):
    save = TrainingState.save

    def save_then_die(state, path):
        save(state, path)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(TrainingState, "save", save_then_die)
        fit(model, tmp_path, cuda_graph=cuda_graph)
    resumed, unbroken = (fit(model, folder, cuda_graph=cuda_graph) for folder in (tmp_path, None))
    np.testing.assert_array_equal(resumed.predict_proba(rows.x), unbroken.predict_proba(rows.x))


@every_network
def test_a_graph_trains_as_single_steps_do(model, fit, rows):
    eager, replayed = (fit(model, cuda_graph=each).predict_proba(rows.x) for each in (False, True))
    np.testing.assert_array_equal(replayed, eager)


@pytest.mark.parametrize("model", ["cbf-ids", "hrc"])
def test_rows_that_do_not_fit_on_the_gpu_give_the_same_model(model, fit, rows, monkeypatch):
    expected = fit(model).predict_proba(rows.x)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (0, 0))
    np.testing.assert_array_equal(fit(model).predict_proba(rows.x), expected)


@pytest.mark.parametrize(
    "settings", [{"optimizer": "sgd"}, {"precision": "float32"}, {"loss": "balanced"}, {"loss": "eqlv2"}]
)
def test_other_settings_learn(settings, fit, rows):
    assert (fit("cbf-ids", **settings).predict_proba(rows.x).argmax(axis=1) == rows.y).mean() > 0.95


@pytest.mark.parametrize("classifier", ["gru", "lstm", "xgboost"])
def test_hrc_trains_with_any_classifier(classifier, fit, rows):
    made = fit("hrc", device="cuda", classifier=classifier)
    assert ((made.predict_proba(rows.x)[:, 0] > 0.5) == (rows.y == 0)).mean() > 0.7


@both_ways
def test_the_gan_makes_rows_near_their_class_and_a_seed_repeats(cuda_graph, rows):
    gan = ACGAN(steps=200, device="cuda", cuda_graph=cuda_graph, random_state=0)
    (x, y), (again, _) = (gan.synthesise(rows.x, rows.y, {1: 100, 2: 100}) for _ in range(2))
    centres = np.stack([rows.x[rows.y == label].mean(axis=0) for label in range(3)])
    assert (np.linalg.norm(x[:, None] - centres, axis=2).argmin(axis=1) == y).all()
    np.testing.assert_array_equal(x, again)
