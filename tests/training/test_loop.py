import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from nidsline.errors import UserError
from nidsline.training.batches import RowBatches
from nidsline.training.loop import TrainingPlan, train

CPU = torch.device("cpu")
X = np.random.default_rng(0).normal(size=(65, 4)).astype(np.float32)
Y = (X[:, 0] > 0).astype(np.int64)
PLAN = TrainingPlan(epochs=3, batch_size=16, learning_rate=0.03)


def fit(plan=PLAN, x=X, validation=Y, checkpoints=None):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(0.2), nn.Linear(8, 2))
    rows = RowBatches(x, Y, CPU), RowBatches(X[: len(validation)], validation, CPU)
    return network, train(network, nn.CrossEntropyLoss(), *rows, plan, checkpoints)


def test_it_equals_a_plain_adam_loop():
    torch.manual_seed(0)
    ours, plain = nn.Linear(4, 2), nn.Linear(4, 2)
    plain.load_state_dict(ours.state_dict())
    history = train(
        ours,
        nn.CrossEntropyLoss(),
        RowBatches(X, Y, CPU),
        RowBatches(X, Y, CPU),
        replace(PLAN, batch_size=65),
    )
    optimiser = torch.optim.Adam(plain.parameters(), PLAN.learning_rate)
    for epoch in history:
        loss = nn.functional.cross_entropy(plain(torch.tensor(X)), torch.tensor(Y))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        assert epoch["train_loss"] == pytest.approx(loss.item(), rel=1e-5)
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())


def test_a_networks_layers_are_left_as_they_were_built():
    assert [type(layer) for layer in fit()[0]] == [nn.Linear, nn.BatchNorm1d, nn.Dropout, nn.Linear]


def test_the_seed_decides_the_run():
    assert fit()[1] == fit()[1] != fit(replace(PLAN, seed=1))[1]


def test_early_stopping_restores_the_best_weights_also_from_a_checkpoint(tmp_path):
    for _ in range(2):
        network, history = fit(replace(PLAN, epochs=30, patience=2), validation=1 - Y, checkpoints=tmp_path)
        losses = [epoch["validation_loss"] for epoch in history]
        assert len(losses) == np.argmin(losses) + 3 < 30
        loss = nn.functional.cross_entropy(network(torch.tensor(X)), torch.tensor(1 - Y))
        assert loss.item() == pytest.approx(min(losses), rel=1e-5)


def test_without_validation_rows_every_epoch_runs():
    _, history = fit(replace(PLAN, patience=1), validation=Y[:0])
    assert [set(epoch) for epoch in history] == [{"epoch", "train_loss"}] * 3


@pytest.mark.parametrize(
    "change", [{"plan": replace(PLAN, learning_rate=0.01)}, {"x": X + 1}, {"validation": 1 - Y}]
)
def test_a_checkpoint_of_other_settings_or_data_is_ignored(change, tmp_path):
    _, other = fit(checkpoints=tmp_path)
    assert fit(**change, checkpoints=tmp_path)[1] == fit(**change)[1] != other


def test_a_damaged_checkpoint_starts_the_run_again(tmp_path):
    _, expected = fit(checkpoints=tmp_path)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-9])
    assert fit(checkpoints=tmp_path)[1] == expected


def test_divergence_names_the_remedy():
    with pytest.raises(UserError, match="learning_rate"):
        fit(replace(PLAN, learning_rate=1e30))


def test_one_cycle_rises_to_the_peak_and_falls_to_nothing():
    rates = np.array([replace(PLAN, schedule="one-cycle").rate(step, 200) for step in range(200)])
    peak = rates.argmax()
    assert rates[peak] == pytest.approx(PLAN.learning_rate, rel=0.01)
    assert (np.diff(rates[: peak + 1]) > 0).all() and (np.diff(rates[peak:]) < 0).all()
    assert 0 < rates[-1] < rates[peak] / 1000


def test_progress_is_one_line_per_epoch_unless_in_a_terminal(capsys, monkeypatch):
    fit()
    out, err = capsys.readouterr()
    assert not out and "\r" not in err
    assert [line.endswith("left") for line in err.splitlines()] == [True, True, False]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr("nidsline.training.progress.REDRAW_SECONDS", -1)
    fit()
    assert "epoch 2/3   50%" in capsys.readouterr().err
