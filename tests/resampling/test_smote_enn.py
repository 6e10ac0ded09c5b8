from unittest.mock import Mock

import numpy as np
import pytest
from imblearn import combine, over_sampling
from imblearn.under_sampling import EditedNearestNeighbours
from scipy import sparse
from threadpoolctl import threadpool_limits

from nidsline.resampling import SMOTE, SMOTEENN, neighbours


@pytest.fixture(autouse=True)
def prune_small_sets_too(monkeypatch):
    monkeypatch.setattr(neighbours, "FEW_ROWS", 500)


def clustered(rng, rows):
    return rng.integers(2, size=(40, 20))[rng.integers(40, size=rows)] + 0.05 * rng.random((rows, 20))


def floods(rng, rows):
    """Many equal rows under different labels, where the order of ties decides what stays."""
    return clustered(rng, rows)[rng.zipf(1.2, rows) % rows]


def noise(rng, rows):
    return rng.random((rows, 20))


def one_row(rng, rows):
    return np.ones((rows, 20))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("make", [clustered, floods, noise, one_row])
def test_gives_imbalanced_learns_result(make, dtype):
    rng = np.random.default_rng(0)
    x = make(rng, 4000).astype(dtype)
    y = np.where(rng.random(len(x)) < 0.2, rng.integers(3, size=len(x)), x[:, 0] + x[:, 1] > 1.5)
    ours, theirs = SMOTEENN(random_state=1), combine.SMOTEENN(random_state=1)
    for mine, expected in zip(ours.fit_resample(x, y), theirs.fit_resample(x, y), strict=True):
        np.testing.assert_array_equal(mine, expected)
    np.testing.assert_array_equal(ours.enn_.sample_indices_, theirs.enn_.sample_indices_)


def test_sparse_rows_and_a_given_enn_work_as_in_imbalanced_learn(flows):
    x, y, _ = flows([200, 40], apart=0.5)
    for settings in {}, {"enn": EditedNearestNeighbours(kind_sel="mode")}:
        ours, theirs = (
            kind(random_state=0, **settings).fit_resample(sparse.csr_matrix(x), y)[0]
            for kind in (SMOTEENN, combine.SMOTEENN)
        )
        np.testing.assert_array_equal(ours.toarray(), theirs.toarray())


def test_one_row_is_repeated_and_two_span_a_line():
    x = np.array([[9.0, 9.0]] * 30 + [[5.0, 1.0], [0.0, 0.0], [1.0, 2.0]])
    new_x, new_y = SMOTE(random_state=0).fit_resample(x, [0] * 30 + [1, 2, 2])
    single, pair = new_x[np.equal(new_y, 1)], new_x[np.equal(new_y, 2)]
    assert (single == [5, 1]).all()
    assert len(np.unique(pair, axis=0)) == 30
    np.testing.assert_allclose(pair[:, 1], 2 * pair[:, 0])


def test_many_middling_classes_are_pruned_and_give_imbalanced_learns_rows(monkeypatch):
    monkeypatch.setattr(neighbours, "FEW_ROWS", 1500)
    compared = Mock(wraps=neighbours._compare_all)
    monkeypatch.setattr(neighbours, "_compare_all", compared)
    x, y = clustered(np.random.default_rng(0), 4000), np.repeat([0, 1, 2], [1600, 1200, 1200])
    with threadpool_limits(1):
        ours, theirs = (kind(random_state=0).fit_resample(x, y)[0] for kind in (SMOTE, over_sampling.SMOTE))
    np.testing.assert_array_equal(ours, theirs)
    compared.assert_not_called()
