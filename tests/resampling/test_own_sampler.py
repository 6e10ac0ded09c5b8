import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler

from nidsline.errors import UserError
from nidsline.resampling.records import resample
from nidsline.resampling.settings import Sampling

CLASSES = ("Benign", "DoS", "Probe")
SOURCE = """
class Reversed:
    def __init__(self, rows=None):
        self.rows = rows

    def fit_resample(self, x, y):
        return x[: self.rows][::-1].astype(float), list(y[: self.rows][::-1])

class Narrow:
    def fit_resample(self, x, y):
        return x[:, 1:], y
"""


@pytest.fixture
def rows(flows, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(SOURCE)
    monkeypatch.chdir(tmp_path)
    return flows([120, 30, 12])


def run(rows, sampler, /, **options):
    x, y, blocks = rows
    return resample(x, y, Sampling(sampler=sampler, seed=3, sampler_options=options), blocks, CLASSES)


def test_new_rows_are_the_samplers_with_valid_categories(rows):
    x, y, blocks = rows
    made = run(rows, "imblearn.over_sampling:SMOTE", sampling_strategy={"Probe": 50})
    expected = SMOTE(sampling_strategy={2: 50}, random_state=3).fit_resample(x, y)[0][len(y) :]
    numbers = min(start for start, _ in blocks)
    assert made.kept.tolist() == list(range(len(y))) and made.origin == "imblearn.over_sampling:SMOTE"
    np.testing.assert_allclose(made.synthetic_x[:, :numbers], expected[:, :numbers], atol=1e-6)
    assert all((made.synthetic_x[:, start:stop].max(axis=1) == 1).all() for start, stop in blocks)


def test_the_rows_that_stay_are_those_chosen_even_among_duplicates(rows):
    x, y, blocks = rows[0].repeat(2, axis=0), rows[1].repeat(2), rows[2]
    (sampler := RandomUnderSampler(random_state=3)).fit_resample(x, y)
    made = run((x, y, blocks), "imblearn.under_sampling:RandomUnderSampler")
    assert made.kept.tolist() == sorted(sampler.sample_indices_) and not len(made.synthetic_y)


def test_repeated_rows_count_as_synthetic(rows):
    made = run(rows, "imblearn.over_sampling:RandomOverSampler")
    assert (len(made.kept), np.bincount(made.synthetic_y).tolist()) == (162, [0, 90, 108])


def test_real_rows_are_recognised_in_any_order_and_no_class_is_lost(rows, capsys):
    y = rows[1]
    assert run(rows, "mine:Reversed").kept.tolist() == list(range(162))
    made = run(rows, "mine:Reversed", rows=1)
    assert made.kept.tolist() == [0, *np.flatnonzero(y != y[0])] and not len(made.synthetic_y)
    assert "would erase" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("sampler", "options", "message"),
    [
        ("mine:Narrow", {}, "same columns"),
        ("sklearn.svm:SVC", {}, "fit_resample"),
        ("imblearn.over_sampling:SMOTE", {"k_neighbors": 20}, "n_neighbors.*sampler_options"),
    ],
)
def test_mistakes_are_explained(rows, sampler, options, message):
    with pytest.raises(UserError, match=message):
        run(rows, sampler, **options)
