from collections import Counter

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from nidsline.features.selection import row_hashes
from nidsline.splitting.hashing import number_copies, seeded, stable_hashes

NUMBERS = st.sampled_from([0.0, -0.0, 1.0, -1.0, 2.0, np.inf, -np.inf, np.nan, None])
ROWS = st.lists(st.tuples(NUMBERS, NUMBERS, st.sampled_from(["", "tcp", None])), min_size=1, max_size=50)
SCHEMA = {"a": pl.Float32, "b": pl.Float32, "c": pl.String}


@given(ROWS)
def test_the_same_rows_are_duplicates_as_for_the_audit(rows):
    frame = pl.DataFrame(rows, SCHEMA, orient="row")
    ours, theirs = stable_hashes(frame), row_hashes(frame)
    assert len(set(ours)) == len(set(theirs)) == len(set(zip(ours, theirs, strict=True)))
    assert stable_hashes(frame[-1:, ::-1]) == ours[-1]


def test_the_hashes_never_change_since_every_projects_test_rows_would():
    frame = pl.DataFrame([(1.5, None, "tcp")] * 2, SCHEMA, orient="row").with_columns(port=80)
    assert seeded(number_copies(stable_hashes(frame)), 0).tolist() == [
        7541366251723922783,
        8487027525148413191,
    ]


@given(st.lists(st.integers(0, 5), max_size=30), st.lists(st.integers(0, 5), max_size=30))
def test_copies_are_told_apart_and_keep_their_hashes_among_more_rows(old, new):
    before, after = (Counter(number_copies(np.array(rows, np.uint64))) for rows in (old, new + old))
    assert len(after) == len(new + old)
    assert before <= after
