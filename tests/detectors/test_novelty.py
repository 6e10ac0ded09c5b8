import numpy as np
import pytest

from nidsline.detectors.base import Examples
from nidsline.errors import UserError
from support import fitted, simulated


def test_attack_rows_play_no_part_and_score_higher(detector, traffic):
    train, test = traffic(800, classes=2), traffic(200, classes=2, seed=1)
    benign = Examples(train.x[train.y == 0], train.y[train.y == 0])
    scores = []
    for rows in (train, benign):
        model = detector("novelty", classes=2)
        model.fit(rows, rows)
        scores.append(model.predict_proba(test.x)[:, 1])
    np.testing.assert_array_equal(*scores)
    assert scores[0][test.y == 1].min() > scores[0][test.y == 0].max()


def test_under_a_budget_trees_suspect_what_is_unlike_any_benign_row(detector, traffic, tmp_path):
    train = traffic(800)
    anomalous = train.x[train.y == 0][:20] * np.float32([1] * 11 + [50])
    scores = {}
    for budget in (None, 0.01):
        model = detector("boosted", false_alarm_budget=budget)
        model.fit(train, train)
        model.save(tmp_path / str(budget))
        (model := detector("boosted", false_alarm_budget=budget)).load(tmp_path / str(budget))
        scores[budget] = 1 - model.predict_proba(anomalous)[:, 0]
        np.testing.assert_array_equal(
            model.predict_proba(anomalous)[3:4], model.predict_proba(anomalous[3:4])
        )
    assert (scores[0.01] > 2 * scores[None]).all()


def test_benign_traffic_alone_trains_it_and_a_feature_that_never_varied_still_counts(tmp_path):
    path = simulated(tmp_path / "simulated", rows=3000)
    rows = [line.split(",") for line in path.read_text().splitlines(keepends=True) if ",normal," in line]
    (tmp_path / "raw").mkdir()
    for name, duration in (("raw/quiet", "0"), ("odd", "1e9")):
        (tmp_path / name).write_text("".join(",".join([duration, *row[1:]]) for row in rows))
    model = fitted(tmp_path, model="novelty")
    assert model.score(tmp_path / "raw/quiet")["alert"].mean() < 0.03
    assert set(model.score(tmp_path / "odd")["label"]) == {"Attack"}
    with pytest.raises(UserError, match=r"only one class .* --model novelty"):
        fitted(tmp_path)
