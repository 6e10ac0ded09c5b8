import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from nidsline.resampling.neighbours import KdTree

SHAPES = {
    "noise": lambda rng, shape: rng.random(shape),
    "heavy tails": lambda rng, shape: np.exp(2 * rng.normal(size=shape)),
    "grid": lambda rng, shape: rng.integers(3, size=shape),
    "tight clusters": lambda rng, shape: rng.integers(2, size=(shape[0], 1)) + 1e-4 * rng.random(shape),
}


@given(st.sampled_from(list(SHAPES)), st.integers(20, 1200), st.integers(1, 20), st.integers(1, 20))
def test_finds_what_all_pairs_find(shape, rows, columns, k):
    x = SHAPES[shape](np.random.default_rng(rows), (rows, columns)).astype(np.float32)
    near, squared = KdTree(x, k).finish()
    pairs = cdist(x, x, "sqeuclidean")
    expected = np.sort(pairs, axis=1)[:, :k]
    rounding = 1e-14 * float(np.square(x).sum(axis=1).max())
    np.testing.assert_allclose(np.take_along_axis(pairs, near, axis=1), expected, atol=rounding)
    np.testing.assert_allclose(squared, expected, atol=rounding)
    assert (np.diff(np.sort(near, axis=1), axis=1) > 0).all()


def test_clusters_are_pruned_and_noise_is_not():
    rng = np.random.default_rng(0)
    noise = rng.random((6000, 30))
    clusters = rng.integers(2, size=(60, 30))[rng.integers(60, size=6000)] + 0.01 * noise
    assert KdTree(clusters, 4).share_left() < 0.05
    assert KdTree(noise, 4).share_left() > 0.8
