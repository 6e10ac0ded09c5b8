import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer

from nidsline.evaluation import metrics
from nidsline.evaluation.drift import Reference
from nidsline.evaluation.intervals import intervals

ROWS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4), st.integers(0, 9)), max_size=60)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(ROWS)
def test_scores_equal_scikit_learns(rows):
    truth, labels, scores = np.array([(0, 0, 3), (1, 0, 3), *rows]).T
    found = metrics.scores(truth, labels, scores / 9, list("abcde"))
    report = peer.classification_report(truth, labels, output_dict=True, zero_division=0)
    classes = found.pop("classes")
    assert found == pytest.approx(
        {
            "accuracy": report["accuracy"],
            "macro_f1": report["macro avg"]["f1-score"],
            "weighted_f1": report["weighted avg"]["f1-score"],
            "weighted_precision": report["weighted avg"]["precision"],
            "weighted_recall": report["weighted avg"]["recall"],
            "mcc": peer.matthews_corrcoef(truth, labels),
            "detection_rate": peer.recall_score(truth > 0, labels > 0),
            "false_positive_rate": 1 - peer.recall_score(truth == 0, labels == 0),
            "auc": peer.roc_auc_score(truth > 0, scores),
        }
    )
    for name, each in classes.items():
        assert list(each.values()) == pytest.approx(list(report[str("abcde".index(name))].values()))


def test_a_score_that_the_rows_cannot_give_is_none():
    found = metrics.scores(np.zeros(3, int), np.array([0, 0, 1]), np.arange(3.0), ["Benign", "DoS"])
    assert (found["detection_rate"], found["auc"], found["false_positive_rate"]) == (None, None, 1 / 3)


def test_intervals_cover_the_true_score_about_95_times_in_100():
    shares = np.array([[0.6, 0.05], [0.07, 0.28]])
    true, random = metrics.overall(shares), np.random.default_rng(0)
    found = [intervals(random.multinomial(500, shares.ravel()).reshape(2, 2), "ab") for _ in range(200)]
    for name in ("accuracy", "macro_f1", "detection_rate"):
        assert 0.9 <= np.mean([each[name][0] <= true[name] <= each[name][1] for each in found]) <= 0.99


def test_drift_names_the_features_that_moved():
    random = np.random.default_rng(0)
    before, after = (
        np.c_[random.normal(size=(2000, 2)), np.zeros(2000)].astype(np.float32) for _ in range(2)
    )
    reference = Reference.fit(before, np.zeros(2000, int))
    assert reference.drifted(after, "abc") == {}
    assert set(reference.drifted(after + np.float32([0, 1, -1]), "abc")) == {"b", "c"}


def test_the_macro_f1_interval_counts_a_missed_class_of_one_row():
    matrix = np.array([[99, 1, 0], [1, 99, 0], [1, 0, 0]])
    low, high = intervals(matrix, "abc")["macro_f1"]
    assert low < metrics.overall(matrix)["macro_f1"] < high <= 2 / 3
