from dataclasses import replace

import polars as pl

from nidsline.features.selection import FeatureSet
from nidsline.formats import FORMATS
from nidsline.formats.base import TIME
from nidsline.retraining.rows import RowPreparation, assign_parts, extended
from nidsline.splitting.settings import Splitting

SHAPE = RowPreparation(
    FeatureSet(FORMATS["nsl-kdd"], ["duration"]),
    Splitting(),
    ["Benign", "DoS"],
    merged=False,
    sequential=False,
)


def rows(values, file="new"):
    values = list(values)
    labels = ["DoS" if value % 2 else "Benign" for value in values]
    columns = {"file": file, "line": range(1, len(values) + 1), "label": labels, "attack": labels}
    return pl.DataFrame(columns).with_columns(duration=pl.Series(values, dtype=pl.Float32))


SPLIT = [rows([1000, 1001], "old"), rows([2000], "old"), rows([3000], "old")]


def assigned(new, accepted=None, shape=SHAPE):
    return assign_parts(new, new.clear() if accepted is None else accepted, SPLIT, shape, 0.3)


def values(frame, part):
    return frame.filter(part=pl.lit(part))["duration"].to_list()


def test_the_last_rows_are_held_out_by_line_or_by_timestamp():
    new = rows(range(100))
    assert values(assigned(new), "judged") == list(range(70, 100))
    timed = new.with_columns((-pl.col("line")).alias(TIME))
    assert values(assigned(timed), "judged") == list(range(30))
    timed[5, TIME] = None
    assert values(assigned(timed), "judged") == list(range(70, 100))


def test_no_model_is_scored_on_a_duplicate_of_a_row_that_it_learned_from():
    found = assigned(rows([*range(14), 1000, 2000, 500, 3, 3000, 77]), accepted=rows([500], "earlier"))
    assert values(found, "set aside: twin of a training row") == [1000, 2000, 500, 3]
    assert values(found, "judged") == [3000, 77]


def test_only_unheld_rows_without_a_duplicate_test_row_are_learned_from():
    found = assigned(rows([3000, *range(99)]), accepted=rows([3000, 500], "earlier"))
    train, validation = (set(frame["duration"]) for frame in extended(SPLIT, found, SHAPE))
    assert train | validation == {1000, 1001, 2000, 500, *range(69)}
    assert len(validation) > 1
    assert not train & validation


def test_a_forecaster_keeps_its_stream_whole_and_in_order():
    found = assigned(rows([3000] * 100), shape=replace(SHAPE, sequential=True))
    assert found["part"].to_list() == ["train"] * 63 + ["validation"] * 7 + ["judged"] * 30


def test_the_splits_choice_of_classes_and_of_duplicates_holds():
    shape = replace(SHAPE, splitting=Splitting(classes=["Benign"], drop_duplicates=True, validation_size=0.0))
    train, _ = extended(SPLIT, assigned(rows([2, 2, 3, 4, 4, 5, 1000, 10, 12, 14]), shape=shape), shape)
    assert train["duration"].to_list() == [1000, 1001, 2, 4]
