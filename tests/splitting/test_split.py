from collections import Counter
from datetime import UTC

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import logs
from nidsline.data import parts
from nidsline.data.merge import merge
from nidsline.errors import UserError
from nidsline.splitting import protocols
from nidsline.splitting.folds import cross_validation
from nidsline.splitting.settings import Splitting
from nidsline.splitting.split import read_split, split
from support import cleaned, simulated

ROWS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 40)), min_size=1, max_size=200).map(np.array)


def made(tmp_path, dataset="nsl-kdd", **settings):
    if not (tmp_path / "raw").exists():
        simulated(tmp_path / "raw", dataset, 2000)
    summary = cleaned(tmp_path / "raw", tmp_path / "clean")
    record = split(tmp_path / "clean", summary, Splitting(**settings), tmp_path / "split")
    return record, [parts.scan(tmp_path / "split" / part).collect() for part in protocols.PARTS]


@given(ROWS, st.integers(0, 9))
def test_duplicates_are_never_parted_whatever_their_labels(rows, seed):
    classes, duplicates = rows.T
    part = protocols.stratified(
        classes, duplicates, protocols.hold_out(classes, duplicates, 0.2, seed), 0.1, seed
    )
    for assigned in (part, protocols.folds(classes, duplicates, 4, seed)):
        assert all(len(set(assigned[duplicates == group])) == 1 for group in set(duplicates))
    assert set(classes[part == protocols.TRAIN]) == set(classes)


@given(ROWS)
def test_each_class_gives_its_share_and_stays_in_training(rows):
    classes = rows[:, 0]
    held = protocols.hold_out(classes, np.arange(len(classes)), 0.2, 0)
    for size, taken in zip(np.bincount(classes), np.bincount(classes, held), strict=True):
        assert taken == (max(round(0.2 * size), 1) if size >= 3 else 0)


@pytest.mark.parametrize("seed", range(5))
def test_duplicates_with_conflicting_labels_do_not_starve_a_class(seed):
    """Most benign rows hide in floods of attack rows that look the same."""
    classes = np.r_[np.zeros(300, int), np.ones(20_000, int)]
    duplicates = np.r_[np.zeros(150, int), np.arange(150), np.arange(10_000) % 50, 1000 + np.arange(10_000)]
    held = protocols.hold_out(classes, duplicates, 0.2, seed)
    assert np.bincount(classes, held).tolist() == [30, pytest.approx(4000, rel=0.06)]


def test_a_flood_of_equal_rows_does_not_swamp_the_test_rows():
    duplicates = np.r_[np.zeros(600, int), np.arange(1, 401)]
    for seed in range(10):
        assert protocols.hold_out(np.zeros(1000, int), duplicates, 0.2, seed).sum() == 80


@given(st.lists(st.integers(1, 600), min_size=3, max_size=60), st.integers(0, 9))
def test_the_test_rows_and_each_fold_have_their_share_of_the_distinct_rows(copies, seed):
    duplicates = np.repeat(np.arange(len(copies)), copies)
    classes = np.zeros(len(duplicates), int)
    held = protocols.hold_out(classes, duplicates, 0.2, seed)
    assert len(set(duplicates[held])) == round(0.2 * len(copies))
    fold = protocols.folds(classes, duplicates, 3, seed)
    assert all(abs(len(set(duplicates[fold == at])) - len(copies) / 3) < 1 for at in range(3))


@pytest.mark.parametrize("seed", range(5))
def test_a_share_of_the_distinct_rows_is_about_that_share_of_the_rows(seed):
    duplicates = np.repeat(np.arange(1030), [1] * 1000 + [100] * 30)
    assert protocols.hold_out(np.zeros(4000, int), duplicates, 0.2, seed).mean() == pytest.approx(0.2)


def test_ftp_patator_trains_on_most_of_its_distinct_rows(real_data, tmp_path):
    names = ("cicids2017", "cicids2018")
    parents = {name: (tmp_path / name, cleaned(real_data / name, tmp_path / name)) for name in names}
    summary = merge(parents, tmp_path / "both")
    record = split(tmp_path / "both", summary, Splitting(labels="attack"), tmp_path / "split")
    train, validation, test = (
        rows.filter(label="FTP-Patator").n_unique(record.features) for rows in read_split(tmp_path / "split")
    )
    assert (train + validation) / test == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize(
    "settings",
    [{}, {"protocol": "random"}, {"max_rows": 2000}, {"protocol": "random", "caps": {"Benign": 800}}],
    ids=str,
)
def test_one_percent_more_data_leaves_the_rows_in_their_parts_wherever_it_is_added(tmp_path, settings):
    lines = simulated(tmp_path / "source", rows=4000).read_text().splitlines(keepends=True)
    old, new = lines[40:] + lines[40:440] * 2, lines[:40]

    def held_out(folder, **files):
        (folder / "raw").mkdir(parents=True)
        for name, content in files.items():
            (folder / "raw" / name).write_text("".join(content))
        record, (_, *frames) = made(folder, **settings)
        return [Counter(frame.select("attack", *record.features).rows()) for frame in frames]

    validation, test = held_out(tmp_path / "before", b=old)
    for at, files in enumerate(({"b": old + new}, {"b": new + old}, {"a": new, "b": old})):
        after = held_out(tmp_path / str(at), **files)
        assert (validation & after[0]).total() >= 0.9 * validation.total()
        assert (test & after[1]).total() >= 0.95 * test.total()


def test_the_seed_chooses_the_rows_of_a_capped_random_split_and_the_features_do_not(tmp_path):
    def tested(folder, **settings):
        _, (_, _, test) = made(tmp_path / folder, protocol="random", max_rows=1000, **settings)
        return set(test.select("file", "line").rows())

    rows = tested("all")
    assert rows == tested("few", features=["duration"])
    assert len(rows & tested("other", split_seed=1)) < 0.2 * len(rows)


@pytest.mark.parametrize(("protocol", "shared"), [("strict", False), ("random", True)])
def test_no_feature_row_is_on_both_sides_of_a_strict_split(tmp_path, protocol, shared):
    path = simulated(tmp_path / "raw", rows=1000)
    path.write_text(path.read_text() + path.read_text().replace("normal", "satan").replace(",0,", ",-0.0,"))
    record, frames = made(tmp_path, protocol=protocol)
    train, validation, test = (set(frame.select(record.features).rows()) for frame in frames)
    assert bool(train & test or train & validation or validation & test) == shared
    assert [round(len(frame) / 1800, 2) for frame in frames] == [0.72, 0.08, 0.2]


def test_official_tests_on_the_test_file_and_needs_one(tmp_path):
    _, (train, validation, test) = made(tmp_path, protocol="official")
    assert (set(test["file"]), {*train["file"], *validation["file"]}) == ({"KDDTest+.txt"}, {"KDDTrain+.txt"})
    with pytest.raises(UserError, match="none of these are test files"):
        made(tmp_path / "other", "ctu-13", protocol="official")


def test_temporal_goes_by_the_timestamp_and_is_refused_without_an_order(tmp_path):
    path = simulated(tmp_path / "raw", "cicids2018", 1000)  # its 12-hour clock passes noon
    header, *lines, _ = path.read_text().splitlines(keepends=True)
    path.write_text("".join([header, *reversed(lines)]))
    _, frames = made(tmp_path, protocol="temporal")
    assert [(frame["line"].min(), frame["line"].max()) for frame in frames] == [
        (282, 1001),
        (202, 281),
        (2, 201),
    ]
    with pytest.raises(UserError, match="no order in time"):
        made(tmp_path / "other", protocol="temporal")


def test_in_file_order_the_publishers_test_file_comes_last(tmp_path):
    _, (train, validation, test) = made(tmp_path, protocol="temporal", file_order=True, test_size=0.3)
    assert {*train["file"], *validation["file"]} == {"KDDTrain+.txt"}
    assert train["line"].max() < validation["line"].min() < test.filter(file="KDDTrain+.txt")["line"].min()


def test_a_class_too_small_to_split_stays_in_training(tmp_path):
    path = simulated(tmp_path / "raw", rows=1000)
    path.write_text(path.read_text() + "9,tcp,x,SF" + ",0" * 37 + ",novel,0\n")
    record, _ = made(tmp_path)
    assert (record.untested, record.classes["train"]["novel"]) == (["novel"], 1)


def test_classes_are_grouped_selected_and_capped(tmp_path):
    groups = {"Other": ["*"], "Flood": ["Neptune", "smurf"]}
    record, frames = made(
        tmp_path,
        labels="attack",
        groups=groups,
        classes=["normal", "Flood", "back", "Other"],
        caps={"Benign": 100},
    )
    rows = pl.concat(frames)
    assert set(rows["label"]) == {"Benign", "Flood", "back", "Other"}
    assert set(rows.filter(label="Flood")["attack"]) == {"neptune", "smurf"}
    assert len(rows.filter(label="Benign")) == 100
    assert +record.rows.excluded == {"capped": 2000 - len(rows)}
    with pytest.raises(UserError, match="`caps` names the class 'Dos Attack'"):
        made(tmp_path / "other", caps={"Dos Attack": 5})


def test_duplicates_are_dropped_from_training_rows_alone(tmp_path):
    simulated(tmp_path / "raw", rows=1000)
    for path in (tmp_path / "raw").iterdir():
        path.write_text(path.read_text() * 2)
    record, (train, _, test) = made(tmp_path, protocol="official", drop_duplicates=True)
    assert (+record.rows.excluded, len(test)) == ({"duplicate": len(train)}, 400)


def test_folds_test_each_row_once(tmp_path):
    record, frames = made(tmp_path)
    rounds = list(cross_validation(pl.concat(frames), record.features, Splitting(), 4))
    assert all(sum(map(len, frames)) == 2000 for frames in rounds)
    assert pl.concat(test for _, _, test in rounds).select("file", "line").n_unique() == 2000


def test_time_and_endpoints_travel_with_each_row_to_the_predictions(office_once):
    predictions = pl.read_parquet(office_once.root / "reports/predictions/odd.parquet")
    row = predictions.row(-1, named=True)
    record = logs.office(6000)[row["line"] - 1]
    assert (row["src_ip"], row["dst_port"], row["src_port"]) == (record["id.orig_h"], 443, None)
    assert row["timestamp"].replace(tzinfo=UTC).timestamp() == record["ts"]
