import numpy as np
import polars as pl
import pytest

from nidsline.evaluation import differences, metrics
from nidsline.evaluation.intervals import intervals

TRIALS = 150
# The test rows of each class, Benign first, and the chance that one is classified rightly.
CASES = {
    "one row": ([300, 100, 1], [0.99, 0.97, 0.7]),
    "a few rows": ([300, 100, 5, 2], [0.99, 0.97, 0.85, 0.3]),
    "many rare classes": ([300, 1, 1, 2, 2, 3, 3], [0.995, *[0.85] * 6]),
}


def chances(recalls):
    """Of each label, for each true class. Attacks are missed, and false alarms are of any class."""
    table = np.diag(recalls)
    table[1:, 0], table[0, 1:] = 1 - table.diagonal()[1:], (1 - recalls[0]) / (len(recalls) - 1)
    return table


def true_scores(sizes, recalls):
    expected = chances(recalls) * np.c_[sizes]
    return np.array([metrics.overall(expected)["macro_f1"], metrics.per_class(expected)["f1"][-1]])


def coverage(found, true):
    lows, highs = np.moveaxis(found, -1, 0)
    return ((lows <= true) & (true <= highs)).mean(0)


@pytest.mark.parametrize(("sizes", "recalls"), CASES.values(), ids=CASES)
def test_intervals_cover_the_true_f1_where_rows_are_few(sizes, recalls):
    matrices = np.random.default_rng(0).multinomial(sizes, chances(recalls), (TRIALS, len(sizes)))
    names = "abcdefg"[: len(sizes)]
    found = [intervals(matrix, names) for matrix in matrices]
    bounds = [(each["macro_f1"], each["classes"][names[-1]]["f1"]) for each in found]
    assert coverage(bounds, true_scores(sizes, recalls)).min() >= 0.93


@pytest.mark.parametrize(("sizes", "recalls"), CASES.values(), ids=CASES)
def test_paired_intervals_cover_the_true_difference_where_rows_are_few(sizes, recalls):
    random, names = np.random.default_rng(0), np.array(["Benign", *"abcdef"][: len(sizes)])
    truth, models = np.repeat(np.arange(len(sizes)), sizes), ([*recalls[:-1], 0.5], recalls)
    bounds = []
    for _ in range(TRIALS):
        first, second = (names[random.multinomial(1, chances(each)[truth]).argmax(1)] for each in models)
        found = differences.paired(pl.DataFrame({"truth": names[truth], "first": first, "second": second}))
        bounds.append((found["macro_f1"], found[f"classes.{names[-1]}.f1"]))
    assert coverage(bounds, true_scores(sizes, models[1]) - true_scores(sizes, models[0])).min() >= 0.93


def test_with_many_rows_intervals_are_no_wider_than_they_need_to_be():
    shares = np.array([[0.6, 0.05], [0.07, 0.28]])
    true, random = metrics.overall(shares), np.random.default_rng(0)
    found = [intervals(random.multinomial(500, shares.ravel()).reshape(2, 2), "ab") for _ in range(200)]
    for name in ("accuracy", "macro_f1", "detection_rate"):
        assert 0.9 <= coverage([each[name] for each in found], true[name]) <= 0.99


@pytest.mark.parametrize("row", [[1, 0, 0], [0, 0, 1]], ids=["missed", "found"])
def test_a_class_of_one_row_widens_macro_f1_but_not_that_of_the_large_classes(row):
    found = intervals(np.array([[990, 10, 0], [10, 990, 0], row]), "abc")
    assert found["classes"]["c"]["f1"] == [0, 1]
    assert np.ptp(found["macro_f1"]) > 0.3 > 0.02 > np.ptp(found["macro_f1_large_classes"])


def test_one_row_decides_no_verdict():
    rows = pl.DataFrame({"truth": ["Benign"] * 500 + ["DoS"] * 500 + ["Bot"]})
    missed, found = (rows.with_columns(label=pl.col("truth").replace("Bot", to)) for to in ("Benign", "Bot"))
    beside = rows.with_columns(first=missed["label"], second=found["label"])
    for bounds in (differences.paired(beside), differences.unpaired(missed, found)):
        assert {differences.direction(name, each) for name, each in bounds.items()} == {0}


@pytest.mark.parametrize("truth", [["Benign"], ["DoS"], ["Benign", *"abcdefghij"]], ids=len)
@pytest.mark.parametrize(("gained", "verdict"), [(4, 0), (9, 1)])
def test_a_gain_in_accuracy_needs_a_few_rows_however_many_classes_there_are(truth, gained, verdict):
    rows = pl.DataFrame({"truth": truth * 100}).with_columns(first="truth", second="truth")
    rows[list(range(gained)), "first"] = "Probe"
    assert differences.direction("accuracy", differences.paired(rows)["accuracy"]) == verdict
