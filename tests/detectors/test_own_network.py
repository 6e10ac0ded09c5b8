import numpy as np
import pytest

from nidsline.errors import UserError

SOURCE = """
from torch import nn
from torch.nn import Linear

class Net(nn.Sequential):
    def __init__(self, features, classes, width=4):
        super().__init__(nn.Linear(features, width), nn.BatchNorm1d(width), nn.Linear(width, classes))

class TooWide(nn.Linear):
    def __init__(self, features, classes):
        super().__init__(features, classes + 1)

class Mixing(nn.GRU):
    def forward(self, x):
        return super().forward(x)[0]

class Typo(nn.Linear):
    def forward(self, x):
        return self.absent(x)

class Keeping(nn.Linear):
    def forward(self, x):
        import time
        self.logits = super().forward(x)
        time.sleep(0.002)
        return self.logits

def function(features, classes):
    return Net(features, classes)
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(SOURCE)
    (tmp_path / "broken.py").write_text("class (")
    monkeypatch.chdir(tmp_path)


def test_it_trains_saves_and_loads_with_its_options(detector, traffic, tmp_path):
    rows = traffic(321)
    made, loaded = (detector("mine:Net", options={"width": 32}) for _ in range(2))
    made.fit(rows, rows)
    made.save(tmp_path / "model")
    loaded.load(tmp_path / "model")
    assert loaded.network[0].out_features == 32
    assert (loaded.predict_proba(rows.x).argmax(axis=1) == rows.y).mean() > 0.95
    np.testing.assert_array_equal(loaded.predict_proba(rows.x), made.predict_proba(rows.x))


def test_one_that_keeps_its_work_on_itself_scores_each_row_as_its_own(detector, traffic, three_threads):
    made, x = detector("mine:Keeping"), traffic(4_096).x
    made.fit(traffic(64), traffic(64))
    in_chunks = np.concatenate([made.predict_proba(chunk) for chunk in np.split(x, 16)])
    np.testing.assert_array_equal(made.predict_proba(x), in_chunks)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("absent:Net", {}, "no absent.py"),
        ("torch.nn:Linear", {}, "no torch/nn.py"),
        ("mine:Linear", {}, "defines no"),
        ("mine:function", {}, "defines no"),
        ("mine:Absent", {}, "defines no"),
        ("mine:TooWide", {}, r"returned \(3, 4\)"),
        ("mine:Net", {"depth": 2}, "depth"),
        ("mine:Mixing", {}, "when the rows around it change"),
        ("mine:Typo", {}, "absent.* at mine.py:19"),
        ("broken:Net", {}, "SyntaxError"),
    ],
)
def test_mistakes_are_explained(model, options, message, detector, traffic):
    with pytest.raises(UserError, match=message):
        detector(model, options=options).fit(traffic(120), traffic(0))


def test_an_edit_to_the_file_does_not_resume_the_old_run(detector, traffic, tmp_path, monkeypatch):
    monkeypatch.setattr("nidsline.detectors.network.discard_checkpoints", lambda folder: None)
    rows = traffic(120)
    before = detector("mine:Net").fit(rows, rows, tmp_path / "checkpoints")
    (tmp_path / "mine.py").write_text(
        SOURCE + "Net.forward = lambda self, x: -nn.Sequential.forward(self, x)"
    )
    assert detector("mine:Net").fit(rows, rows, tmp_path / "checkpoints") != before
