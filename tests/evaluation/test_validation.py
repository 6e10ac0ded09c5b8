import pytest

import nidsline
from nidsline.data import parts
from nidsline.project.folder import Project


@pytest.mark.slow
def test_repeats_score_validation_rows_and_both_stages_do_without_them(trained):
    trained.nids("train", "whole", "--dataset", "kdd", "--set", "rounds=3", "--set", "validation_size=0")
    assert "validation" not in trained.json("reports/metrics/whole.json")
    trained.nids("repeat", "trees", "--seeds", "2")
    repeated = trained.json("reports/repeats/trees-2-seeds.json")
    first, second = (run["validation"] for run in repeated["runs"].values())
    assert first == trained.json("reports/metrics/trees.json")["validation"]
    assert repeated["mean"]["validation"]["auc"] == pytest.approx((first["auc"] + second["auc"]) / 2)


def test_the_metrics_hold_the_same_scores_for_the_validation_rows(trained_once):
    project, scores = Project(trained_once.root), trained_once.json("reports/metrics/trees.json")
    assert {*scores["validation"], "validation", "simulated"} == set(scores)
    rows = parts.read(project.split(project.params().experiments["trees"].split) / "validation")
    found = nidsline.load(project.model("trees")).predictions(rows)
    assert scores["validation"]["accuracy"] == pytest.approx((found["truth"] == found["label"]).mean())
    supports = {name: each["support"] for name, each in scores["validation"]["classes"].items()}
    assert {name: n for name, n in supports.items() if n} == dict(found["truth"].value_counts().rows())
