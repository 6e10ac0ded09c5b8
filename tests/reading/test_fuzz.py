import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nidsline.errors import UserError
from support import read, simulated

JUNK = st.sampled_from(
    [b",", b'"', b"\n", b"\r", b"\x96", b";", b" ", b"NaN", b"\0", b"-", b"e", b"{"]
) | st.binary(max_size=3)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 30), JUNK), min_size=1, max_size=8)


@pytest.fixture(scope="module", params=["nsl-kdd", "cicids2018", "awid3"])
def original(request, tmp_path_factory):
    return simulated(tmp_path_factory.mktemp("fuzz"), request.param, 100)


@settings(max_examples=int(os.environ.get("NIDSLINE_FUZZ", "40")))
@given(edits=EDITS)
def test_damage_is_refused_or_every_line_is_accounted_for(original, edits):
    content = original.read_bytes()
    for place, length, junk in edits:
        at = int(place * len(content))
        content = content[:at] + junk + content[at + length :]
    (damaged := original.with_name("damaged")).write_bytes(content)
    try:
        frame, table = read(damaged)
    except UserError:
        return
    lines = len(content.removesuffix(b"\n").split(b"\n"))
    counted = table.layout.skip + len(frame) + table.set_aside.total()
    assert counted == lines or (content.count(b'"') > 1 and counted < lines)  # a quoted cell can span lines
    assert frame["line"].is_sorted() and frame["line"].is_unique().all()
