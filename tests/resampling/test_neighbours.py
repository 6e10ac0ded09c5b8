import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from nidsline.resampling import neighbours
from nidsline.resampling.kdtree import KdTree

SHAPES = {
    "noise": lambda rng, shape: rng.random(shape),
    "heavy tails": lambda rng, shape: np.exp(2 * rng.normal(size=shape)),
    "grid": lambda rng, shape: rng.integers(3, size=shape),
    "tight clusters": lambda rng, shape: rng.integers(2, size=(shape[0], 1)) + 1e-4 * rng.random(shape),
}


@given(st.sampled_from(list(SHAPES)), st.integers(20, 1200), st.integers(1, 20), st.integers(1, 20))
def test_finds_what_all_pairs_find(shape, rows, columns, k):
    x = SHAPES[shape](np.random.default_rng(rows), (rows, columns)).astype(np.float32)
    near, squared = KdTree(x).search(k)
    pairs = cdist(x, x, "sqeuclidean")
    expected = np.sort(pairs, axis=1)[:, :k]
    np.testing.assert_allclose(np.take_along_axis(pairs, near, axis=1), expected, rtol=1e-13)
    np.testing.assert_allclose(squared, expected, rtol=1e-13)
    assert (np.diff(np.sort(near, axis=1), axis=1) > 0).all()


def test_clusters_are_pruned_and_noise_is_not():
    rng = np.random.default_rng(0)
    noise = rng.random((6000, 30), np.float32)
    clusters = rng.integers(2, size=(60, 30))[rng.integers(60, size=6000)] + 0.01 * noise
    assert KdTree(clusters).estimate_work(4) < 0.05 * 6000**2
    assert KdTree(noise).estimate_work(4) > 0.8 * 6000**2


def test_a_scan_keeps_few_rows_unless_they_come_ever_nearer():
    x = np.random.default_rng(0).random((20_000, 1), np.float32)
    distance = np.abs(x - x[-1].astype(float)).ravel()
    kept = [row for row in range(len(x)) if np.count_nonzero(distance[:row] < distance[row]) < 4]
    assert np.flatnonzero(KdTree(x).ever_nearest(np.array([len(x) - 1]), 4)).tolist() == kept
    assert KdTree(np.sort(x, axis=0)).ever_nearest(np.array([len(x) - 1]), 4).all()


TIES = {
    "grid": lambda rng, shape: rng.integers(6, size=shape),
    "floods": lambda rng, shape: rng.random(shape)[rng.zipf(1.2, shape[0]) % shape[0]],
    "last digits": lambda rng, shape: 5 + rng.integers(2, size=shape) + 5e-7 * rng.integers(3, size=shape),
}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
@pytest.mark.parametrize("ties", TIES)
def test_ties_fall_as_in_scikit_learn(monkeypatch, ties, dtype, threads):
    monkeypatch.setattr(neighbours, "FEW_ROWS", 500)
    rng = np.random.default_rng(0)
    x = (9 * TIES[ties](rng, (3000, 4))).repeat(5, axis=1).astype(dtype)
    labels = rng.random(len(x)) < 0.1
    with threadpool_limits(threads):
        expected = NearestNeighbors(n_neighbors=4).fit(x).kneighbors(x, return_distance=False)
        np.testing.assert_array_equal(x[neighbours.nearest_rows(x, 4)], x[expected])
        np.testing.assert_array_equal(labels[neighbours.nearest_rows(x, 4, labels)], labels[expected])
