"""Classifiers, losses and optimizers that are named by import path."""

import sys

import numpy as np
import pytest
import torch

import nidsline
from nidsline import plugins
from nidsline.detectors import create, find_settings_type
from nidsline.detectors.base import Task
from nidsline.detectors.settings import OwnClassifierSettings
from nidsline.errors import UserError
from nidsline.training.checkpoint import TrainingState
from support import fitted

SOURCE = """
import numpy as np
import torch
from torch import nn

class Centres:
    def fit(self, x, y):
        x += 0  # rows are its own to write to
        self.centres = np.array([x[y == at].mean(0) for at in np.unique(y)])
        return self

    def predict(self, x):
        return np.linalg.norm(x[:, None] - self.centres, axis=2).argmin(1)

class Closure(Centres):
    def fit(self, x, y):
        self.distance = lambda x: x
        return super().fit(x, y)

class Forgetful(Centres):
    def __getstate__(self):
        return vars(self) | {"centres": -self.centres}

class Logits(Centres):
    def predict_proba(self, x):
        return x[:, :3]

class Weighted(nn.CrossEntropyLoss):
    def __init__(self, class_counts, power=1.0):
        weights = class_counts**-power
        super().__init__(weights / weights.mean())

class Tempered(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.scale = nn.Parameter(torch.ones(classes))

    def forward(self, logits, targets):
        return nn.functional.cross_entropy(logits * self.scale, targets)

class Counting(torch.optim.Optimizer):
    def __init__(self, params, lr):
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self):
        for weight in self.param_groups[0]["params"]:
            steps = self.state[weight]["steps"] = self.state[weight].get("steps", 0) + 1
            weight -= self.param_groups[0]["lr"] * weight.grad.sign() / steps**0.25
"""
TASK = Task(tuple("abcdefghijkl"), ("Benign", "DoS", "Probe"))
TREE = {"class": "sklearn.tree:DecisionTreeClassifier", "max_depth": 3}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(SOURCE)
    monkeypatch.chdir(tmp_path)


def classifier(model, task=TASK, seed=0, **options):
    return create(find_settings_type(model)(model=model, seed=seed, options=options), task)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("sklearn.ensemble:ExtraTreesClassifier", {"n_estimators": 3}),
        (
            "sklearn.ensemble:VotingClassifier",
            {"estimators": [["a", TREE], ["b", {"class": "sklearn.svm:SVC"}]]},
        ),
        ("sklearn.multiclass:OneVsRestClassifier", {"estimator": TREE}),
        ("sklearn.neighbors:KNeighborsClassifier", {}),
        ("sklearn.neural_network:MLPClassifier", {"hidden_layer_sizes": [8], "learning_rate_init": 0.1}),
        ("sklearn.svm:LinearSVC", {}),
        ("imblearn.ensemble:BalancedRandomForestClassifier", {"n_estimators": 3}),
        ("xgboost:XGBClassifier", {"n_estimators": 3}),
        ("mine:Centres", {}),
    ],
)
def test_a_classifier_trains_saves_and_loads(model, options, traffic, tmp_path):
    rows, made = traffic(240), classifier(model, **options)
    made.fit(rows, rows)
    expected = made.predict_proba(rows.x)
    made.save(tmp_path / "model")
    (loaded := classifier(model, made.task, **options)).load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(rows.x), expected)
    assert (expected.argmax(axis=1) == rows.y).mean() > 0.95
    assert ("imports.txt" in made.task.code) == model.startswith(("imblearn", "xgboost"))


def test_it_gets_the_seed_and_its_classes_by_number():
    forest = classifier(
        "sklearn.ensemble:BaggingClassifier", seed=7, estimator=TREE | {"class_weight": {"Probe": 9}}
    )
    built = forest.build(10)
    assert (built.random_state, built.estimator.random_state, built.estimator.class_weight) == (7, 7, {2: 9})
    assert classifier("xgboost:XGBClassifier", seed=7).build(10).random_state == 7
    assert classifier("sklearn.svm:SVC", seed=7, random_state=1).build(10).random_state == 1


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("absent.module:Model", {}, "needs the file absent/module.py"),
        ("sklearn.svm:Absent", {}, "defines no class called Absent"),
        ("fractions:Fraction", {}, "neither a classifier"),
        ("sklearn.svm:SVC", {"depth": 2}, "depth"),
        ("sklearn.naive_bayes:MultinomialNB", {}, "min-max"),
        ("mine:Logits", {}, "class probabilities"),
        ("mine:Closure", {}, "without pickle"),
        ("mine:Forgetful", {}, "answers differently once it is stored"),
    ],
)
def test_a_classifiers_mistakes_are_explained(model, options, message, traffic, tmp_path):
    with pytest.raises(UserError, match=message):
        (made := classifier(model, **options)).fit(traffic(240), traffic(0))
        made.save(tmp_path / "model")


@pytest.mark.parametrize("installed", [False, True])
def test_somebody_elses_classifier_is_neither_run_nor_imported_unasked(installed, tmp_path, monkeypatch):
    marker, folder = tmp_path / "ran", tmp_path / "site" if installed else tmp_path
    folder.mkdir(exist_ok=True)
    (folder / "theirs.py").write_text(f"{SOURCE}\nopen({str(marker)!r}, 'w').close()")
    monkeypatch.syspath_prepend(folder)
    with monkeypatch.context() as patched:
        patched.setattr("nidsline.detectors.settings.settings_type", lambda model: OwnClassifierSettings)
        patched.setattr(nidsline, "load", lambda folder: None)
        fitted(tmp_path, rows=300, model="theirs:Centres")
    versions = plugins.versions(["theirs:Centres"], plugins.read(["theirs:Centres"]))
    assert list(versions) == (["theirs"] if installed else [])
    for name in [name for name in sys.modules if name.startswith(("theirs", "plugin_"))]:
        del sys.modules[name]
    marker.unlink()
    with pytest.raises(UserError, match="--trust-code"):
        nidsline.load(tmp_path / "model")
    assert not marker.exists()
    assert len(nidsline.load(tmp_path / "model", trust_code=True).score(tmp_path / "raw")) == 300
    assert marker.exists()
    sys.modules.pop("theirs", None)


def test_scoring_needs_no_loss_and_no_optimizer(tmp_path):
    model = fitted(tmp_path, rows=300, model="dnn", epochs=1, loss="mine:Weighted", optimizer="mine:Counting")
    assert model.detector.task.code == {} and len(model.score(tmp_path / "raw")) == 300
    assert (tmp_path / "model/code/mine.py").read_text() == SOURCE


def test_a_loss_gets_its_options_and_the_class_counts(detector, traffic):
    rows = traffic(240)

    def losses(**settings):
        return [epoch["train_loss"] for epoch in detector("dnn", **settings).fit(rows, rows).history]

    assert losses(loss="mine:Weighted", loss_options={"power": 0}) == pytest.approx(losses(), rel=1e-3)
    assert losses(loss="mine:Weighted") != pytest.approx(losses(), rel=1e-3)


def test_a_losss_own_parameters_learn(detector, traffic, monkeypatch):
    made, rows = detector("dnn", loss="mine:Tempered"), traffic(240)
    made.read_code()
    loss = made.loss(rows.y)
    monkeypatch.setattr(made, "loss", lambda y: loss)
    made.fit(rows, rows)
    assert (loss.scale > 1).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "mine:Centres"}, "no torch.nn.Module"),
        ({"loss": "torch.nn:CrossEntropyLoss", "loss_options": {"reduction": "none"}}, "a single number"),
        ({"loss": "mine:Weighted", "loss_options": {"power": "a"}}, r"at mine\.py:\d+"),
        ({"loss": "focal", "loss_options": {"gamma": 1}}, "not for focal"),
        ({"optimizer": "mine:Weighted"}, "no torch.optim.Optimizer"),
        ({"optimizer": "sgd", "cuda_graph": True}, "needs the optimizer adamw"),
        ({"optimizer_options": {"lr": 1}}, "learning_rate"),
    ],
)
def test_a_wrong_loss_or_optimizer_is_explained(settings, message, detector, traffic):
    with pytest.raises(ValueError, match=message):
        detector("dnn", **settings).fit(traffic(120), traffic(0))


@pytest.mark.parametrize("optimizer", ["adam", "sgd", "rmsprop", "torch.optim:NAdam", "mine:Counting"])
def test_an_optimizer_is_used_and_resumes_exactly(optimizer, detector, traffic, tmp_path, monkeypatch):
    rows, save = traffic(240), TrainingState.save
    whole, resumed = (detector("dnn", optimizer=optimizer) for _ in range(2))
    history = whole.fit(rows, rows).history
    assert history[-1]["train_loss"] < history[0]["train_loss"]
    assert history != detector("dnn").fit(rows, rows).history

    def save_and_stop(state, path):
        save(state, path)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(TrainingState, "save", save_and_stop)
        resumed.fit(rows, rows, tmp_path / "checkpoints")
    assert resumed.fit(rows, rows, tmp_path / "checkpoints").notes
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict(), rtol=0, atol=0)
