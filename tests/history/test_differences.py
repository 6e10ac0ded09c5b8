import numpy as np
import polars as pl
import pytest
from scipy.stats import ttest_ind
from sklearn.metrics import f1_score

from nidsline.evaluation import differences

CLASSES = np.array(["Benign", "DoS", "Probe"])


def predictions(errors, rows=2000):
    """The same rows each time. A model with more errors makes those of one with fewer too."""
    random = np.random.default_rng(0)
    truth = random.integers(0, 3, rows)
    label = (truth + (random.random(rows) < errors)) % 3
    return pl.DataFrame({"file": "a", "line": range(rows), "truth": CLASSES[truth], "label": CLASSES[label]})


def test_the_paired_bootstrap_matches_redrawing_rows():
    rows = differences.aligned(predictions(0.3), predictions(0.2).reverse())
    truth, first, second = (np.searchsorted(CLASSES, column.to_list()) for column in rows)
    gains = [
        f1_score(truth[at], second[at], average="macro") - f1_score(truth[at], first[at], average="macro")
        for at in np.random.default_rng(1).integers(0, len(rows), (200, len(rows)))
    ]
    assert differences.paired(rows)["macro_f1"] == pytest.approx(
        np.quantile(gains, [0.025, 0.975]), abs=0.004
    )


def test_pairing_sees_a_small_gain_that_separate_draws_do_not():
    first, second = predictions(0.3), predictions(0.29)
    assert (
        differences.direction("accuracy", differences.paired(differences.aligned(first, second))["accuracy"])
        == 1
    )
    low, high = differences.unpaired(first, second)["accuracy"]
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(2 * 0.3 * 0.7 / 2000), rel=0.15)


def test_rows_with_other_lines_or_truths_are_not_paired():
    rows = predictions(0.1)
    assert differences.aligned(rows, rows[1:]) is None
    assert differences.aligned(rows, rows.with_columns(truth=pl.lit("DoS"))) is None


def test_the_interval_over_seeds_is_welchs():
    first, second = [0.80, 0.82, 0.79], [0.85, 0.80, 0.91, 0.88]
    expected = ttest_ind(second, first, equal_var=False).confidence_interval()
    assert differences.over_seeds(first, second) == pytest.approx(list(expected))
    assert differences.over_seeds([0.5, 0.5], [0.75, 0.75]) == [0.25, 0.25]


def test_more_false_alarms_are_a_loss():
    assert differences.direction("false_positive_rate", [0.01, 0.02]) == -1
