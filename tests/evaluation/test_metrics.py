import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer

from nidsline.evaluation import metrics, results
from nidsline.evaluation.drift import Reference

ROWS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4), st.integers(0, 9)), max_size=60)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(ROWS)
def test_scores_equal_scikit_learns(rows):
    truth, labels, scores = np.array([(0, 0, 3), (1, 0, 3), *rows]).T
    found = metrics.scores(truth, labels, scores / 9, list("abcde"))
    report = peer.classification_report(truth, labels, output_dict=True, zero_division=0)
    classes = found.pop("classes")
    del found["macro_f1_large_classes"]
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


def test_a_second_macro_f1_leaves_out_classes_of_under_30_rows():
    truth = np.repeat([0, 1, 2], [100, 30, 29])
    labels = np.where(np.arange(159) % 10, truth % 2, 1)
    found = metrics.scores(truth, labels, labels, "abc")
    expected = peer.f1_score(truth, labels, labels=[0, 1], average="macro")
    assert found["macro_f1"] < found["macro_f1_large_classes"] == pytest.approx(expected)
    assert metrics.scores(truth[::9], labels[::9], labels[::9], "abc")["macro_f1_large_classes"] is None


def test_validation_scores_are_averaged_apart_from_the_test_scores():
    runs = [
        {"accuracy": test, "classes": {}, "validation": {"accuracy": validation, "classes": {}}}
        for test, validation in ((0.5, 0.25), (1, 0.75))
    ]
    assert results.spread(runs)["mean"] == {"accuracy": 0.75, "validation": {"accuracy": 0.5}}
    assert metrics.flat(runs[0]) == {"accuracy": 0.5}


def test_drift_names_the_features_that_moved():
    random = np.random.default_rng(0)
    before, after = (
        np.c_[random.normal(size=(2000, 2)), np.zeros(2000)].astype(np.float32) for _ in range(2)
    )
    reference = Reference.fit(before, np.zeros(2000, int))
    assert reference.drifted(after, "abc") == {}
    assert set(reference.drifted(after + np.float32([0, 1, -1]), "abc")) == {"b", "c"}
