import json

import numpy as np

from nidsline.evaluation.forecast import forecast_scores


def test_a_worked_example():
    truth = np.array([0, 0, 0, 1, 1, 1, 0, 2])
    labels = np.array([1, 1, 1, 1, 2, 1, 0, 0])
    scores = forecast_scores(truth, labels, np.arange(8) >= 2, (0,), 3, observed=np.zeros(8, int))
    assert (scores["rows"], scores["onsets"]) == (6, 2)
    assert scores["forecast"] == {
        "accuracy": 3 / 6,
        "binary_accuracy": 4 / 6,
        "onset_recall": 0.5,
        "lead_rows": 2,
    }
    # It repeats row 1 for rows 2 to 4, and row 4 for rows 5 to 7.
    assert scores["persistence"] == {
        "accuracy": 2 / 6,
        "binary_accuracy": 3 / 6,
        "onset_recall": 0.5,
        "lead_rows": 3,
    }
    assert scores["observed_persistence"]["onset_recall"] == 0


def test_windows_start_again_in_each_capture():
    truth = np.array([0, 0, 0, 0, 1, 1, 1, 1])
    scores = forecast_scores(truth, truth, np.arange(8) % 4 >= 1, (0, 4), 2)
    assert (scores["persistence"]["accuracy"], scores["onsets"]) == (1, 0)


def test_a_stream_too_short_to_forecast_gives_valid_json():
    zeros = np.zeros(5, int)
    scores = json.loads(json.dumps(forecast_scores(zeros, zeros, zeros > 0, (0,), 20), allow_nan=False))
    assert scores["rows"] == 0
    assert set(scores["forecast"].values()) == {None}
