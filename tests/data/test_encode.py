import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

from nidsline.features.encoder import Encoder

SCALERS = {
    "min-max": [MinMaxScaler()],
    "log": [FunctionTransformer(lambda x: np.sign(x) * np.log1p(abs(x))), StandardScaler()],
}


@pytest.mark.parametrize("scaling", SCALERS)
def test_numbers_match_scikit_learn(scaling):
    values = np.random.default_rng(0).normal(3, 50, (300, 3)).astype(np.float32)
    values[::9, 0], values[::7, 1] = np.nan, np.inf
    frame = pl.DataFrame(values, schema=["a", "b", "c"])
    found = Encoder.fit(frame[:200].lazy(), frame.columns, scaling).transform(frame[200:])
    values[np.isinf(values)] = np.nan
    peer = make_pipeline(SimpleImputer(strategy="median"), *SCALERS[scaling]).fit(values[:200])
    np.testing.assert_allclose(found, peer.transform(values[200:]), atol=1e-5)


def test_an_unseen_category_is_all_zeros_and_a_constant_is_left_out():
    train = pl.DataFrame({"proto": ["udp", "tcp", None], "zero": [0.0] * 3})
    encoder = Encoder.restore(
        json.loads(json.dumps(Encoder.fit(train.lazy(), train.columns, "log").record()))
    )
    assert (encoder.outputs, encoder.blocks) == (["proto=", "proto=tcp", "proto=udp"], [(0, 3)])
    assert encoder.transform(pl.DataFrame({"proto": ["tcp", "gre", None]})).tolist() == [
        [0, 1, 0],
        [0, 0, 0],
        [1, 0, 0],
    ]


@given(st.lists(st.floats(width=32) | st.none(), min_size=1), st.sampled_from(list(SCALERS)))
def test_every_output_is_finite(values, scaling):
    frame = pl.DataFrame({"a": [0.0, 1.0, *values]}, schema={"a": pl.Float32})
    for train in (frame, frame[:2]):
        assert np.isfinite(Encoder.fit(train.lazy(), ["a"], scaling).transform(frame)).all()
