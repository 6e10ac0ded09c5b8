import numpy as np
import pytest


@pytest.fixture(scope="session")
def flows():
    """Make (x, y, blocks): `sizes` rows per class, of four heavy-tailed numbers and two one-hot blocks."""

    def make(sizes, seed=0, apart=3.0):
        rng = np.random.default_rng(seed)
        y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
        centres = apart * np.random.default_rng(len(sizes)).normal(size=(len(sizes), 4))
        numbers = np.sinh((centres[y] + rng.normal(size=(len(y), 4))) / 3)
        blocks = [np.eye(width)[(y + (rng.random(len(y)) < 0.3)) % width] for width in (3, 2)]
        return np.hstack([numbers, *blocks]).astype(np.float32), y, [(4, 7), (7, 9)]

    return make
