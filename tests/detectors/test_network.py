import numpy as np
import pytest
import torch

from nidsline.detectors.network import RESUMED
from nidsline.errors import UserError
from nidsline.training.checkpoint import TrainingState


@pytest.mark.parametrize(
    "settings",
    [{"loss": loss} for loss in ("balanced", "focal", "eqlv2")]
    + [{"loss": "focal", "focal_alpha": "per-class"}],
)
def test_each_loss_learns_and_differs_from_cross_entropy(settings, detector, traffic):
    rows = traffic(240)
    plain, other = detector("dnn"), detector("dnn", **settings)
    assert plain.fit(rows, rows).history != other.fit(rows, rows).history
    assert (other.predict_proba(rows.x).argmax(axis=1) == rows.y).mean() > 0.95


def test_eqlv2_probabilities_are_sigmoids_over_their_sum(detector, traffic):
    rows = traffic(120)
    made = detector("dnn", loss="eqlv2", epochs=1)
    made.fit(rows, rows)
    sigmoids = made.network(torch.tensor(rows.x)).sigmoid().detach().numpy()
    np.testing.assert_allclose(
        made.predict_proba(rows.x), sigmoids / sigmoids.sum(1, keepdims=True), atol=1e-5
    )


@pytest.mark.parametrize(
    ("model", "killed_after"),
    [("cbf-ids", 2), ("adfcnn-bilstm", 1), ("two-stage", 2), ("two-stage", 5), ("hrc", 2)],
)
def test_a_resumed_fit_equals_an_unbroken_one(model, killed_after, detector, traffic, tmp_path, monkeypatch):
    rows = traffic(48, burst=8)
    saves = []
    save = TrainingState.save

    def save_then_die(state, path):
        save(state, path)
        saves.append(path)
        if len(saves) == killed_after:
            raise KeyboardInterrupt

    unbroken, resumed = detector(model, epochs=3), detector(model, epochs=3)
    expected = unbroken.fit(rows, rows)
    monkeypatch.setattr(TrainingState, "save", save_then_die)
    with pytest.raises(KeyboardInterrupt):
        detector(model, epochs=3).fit(rows, rows, tmp_path)
    run = resumed.fit(rows, rows, tmp_path)
    assert run.history == expected.history
    assert run.notes == [*expected.notes, RESUMED]
    np.testing.assert_array_equal(resumed.predict_proba(rows.x), unbroken.predict_proba(rows.x))
    assert len(saves) == (7 if model == "two-stage" else 3)  # no epoch ran twice
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("model", ["dnn", "boosted"])
def test_cuda_is_needed_to_train_but_not_to_score(model, detector, traffic, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    rows = traffic(120)
    on_cpu, on_gpu = detector(model), detector(model, device="cuda")
    with pytest.raises(UserError, match="no GPU"):
        on_gpu.fit(rows, rows)
    on_cpu.fit(rows, rows)
    on_cpu.save(tmp_path)
    on_gpu.load(tmp_path)
    np.testing.assert_array_equal(on_gpu.predict_proba(rows.x), on_cpu.predict_proba(rows.x))
