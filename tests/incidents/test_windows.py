import math
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from incidents.network import HOST, PEER, flows_of, office, traffic
from nidsline.data.network import write_log
from nidsline.features import counters
from nidsline.features.ordering import windows_for
from nidsline.features.windows import WINDOWS, Windows


@pytest.fixture(scope="module")
def flows(tmp_path_factory):
    return flows_of(office(tmp_path_factory.mktemp("log") / "conn.log", *traffic().attacks()))


@pytest.fixture(scope="module")
def whole(flows):
    return Windows()(flows)


@given(st.lists(st.integers(0, 6000), max_size=6))
def test_values_do_not_depend_on_where_the_log_is_cut(flows, whole, cuts):
    windows, edges = Windows(), [0, *sorted(cuts), len(flows)]
    pieces = [windows(flows[start:stop]) for start, stop in pairwise(edges)]
    assert pl.concat(pieces).equals(whole)


def test_later_records_change_nothing(flows, whole):
    assert Windows()(flows[:2000]).equals(whole[:2000])


def test_sums_equal_their_definitions(flows):
    rows = flows.sort("timestamp").filter(src_ip="10.0.1.4")
    last, ages = Windows()(rows).row(-1, named=True), (rows["timestamp"][-1] - rows["timestamp"])
    rows = rows.with_columns(weight=(ages.dt.total_microseconds() / -86_400e6).exp())
    same_port = rows.filter(port=rows["port"][-1], transport=rows["transport"][-1])
    assert last["host flows 1d"] == pytest.approx(rows["weight"].sum(), rel=1e-4)
    distinct = same_port.group_by("dst_ip").agg(pl.col("weight").max())["weight"].sum()
    assert last["host-port peers 1d"] == pytest.approx(distinct, rel=1e-4)


def test_a_late_record_counts_as_it_would_have_in_order(flows):
    rows = flows.filter(src_ip="10.0.1.4").with_columns(seconds=pl.lit(0, pl.Float32)).sort("timestamp")
    rows = rows.filter(pl.col("timestamp") < datetime(2024, 3, 1, 20))
    shuffled = pl.concat([rows[:-1].sample(fraction=1, shuffle=True, seed=0), rows[-1:]])
    ordered, late = (Windows()(each)["host flows 1d"][-1] for each in (rows, shuffled))
    assert late == pytest.approx(ordered, rel=1e-4)


@pytest.mark.parametrize(
    "reorder", [pl.DataFrame.reverse, lambda rows: rows.sample(fraction=1, shuffle=True, seed=0)]
)
def test_a_log_that_is_far_out_of_order_is_taken_by_time(flows, reorder):
    ordered = flows.unique("timestamp").sort("timestamp")
    mixed = reorder(ordered)
    features = mixed.hstack(windows_for(lambda: [mixed])(mixed))
    assert features.sort("timestamp").select(WINDOWS).equals(Windows()(ordered))


def test_a_record_without_a_time_gets_nulls_and_changes_no_other(flows, whole):
    odd = flows[100:101].with_columns(timestamp=pl.lit(None, pl.Datetime("us")))
    features = Windows()(pl.concat([flows[:100], odd, flows[100:200]]))
    assert set(features.row(100)) == {None}
    assert features.drop_nulls().equals(whole[:200])


def test_one_time_far_in_the_future_blinds_no_host(flows, whole):
    odd = flows[100:101].with_columns(timestamp=datetime(2099, 1, 1))
    features = Windows()(pl.concat([flows[:100], odd, flows[100:]]))
    assert features["host-port failed peers 1h"].max() == pytest.approx(
        whole["host-port failed peers 1h"].max()
    )


def test_idle_keys_are_dropped():
    sums, keys = counters.Counters([60.0]), np.arange(1000, dtype=np.uint64)
    for day in range(200):
        times = np.full(len(keys), day * 86_400.0)
        sums.add(
            sums.find(keys + np.uint64(1000 * day), times[0]), times, times, np.ones((1, 1000), np.float32)
        )
    assert len(sums.rows) <= 16_384


@pytest.mark.parametrize(("jitter", "least"), [(0.02, 195), (0.5, 100)])
def test_a_timer_builds_a_streak_and_chance_does_not(tmp_path, jitter, least):
    made = traffic()
    timer = made.flows(made.every(60, end=12_000, jitter=jitter), HOST, PEER, 443, 500, 500)
    chance = made.flows(np.cumsum(made.random.exponential(60, 1000)), HOST, PEER, 80, 500, 500)
    write_log([timer, chance], tmp_path / "conn.log")
    flows = flows_of(tmp_path / "conn.log")
    streaks = dict(
        flows.hstack(Windows()(flows)).group_by("port").agg(pl.max("conversation regular flows")).rows()
    )
    assert streaks[443] >= least and streaks[80] < 16


def test_the_pieces_of_one_long_connection_are_no_beats(flows):
    start, piece = datetime(2024, 3, 1), flows[:1].with_columns(seconds=pl.lit(119, pl.Float32))
    pieces = pl.concat(piece.with_columns(timestamp=start + timedelta(seconds=120 * n)) for n in range(50))
    features = Windows()(pieces)
    assert features["conversation regular flows"].max() == 0
    assert features["conversation flows 1h"][1] == pytest.approx(1 + math.exp(-120 / 3600))
