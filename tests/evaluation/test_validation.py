import pytest

import nidsline
from nidsline.data import parts
from nidsline.project.folder import Project


def test_the_metrics_hold_the_same_scores_for_the_validation_rows(trained_once):
    project, scores = Project(trained_once.root), trained_once.json("reports/metrics/trees.json")
    assert {*scores["validation"], "validation", "simulated"} == set(scores)
    rows = parts.read(project.split(project.params().experiments["trees"].split) / "validation")
    found = nidsline.load(project.model("trees")).predictions(rows)
    assert scores["validation"]["accuracy"] == pytest.approx((found["truth"] == found["label"]).mean())
    supports = {name: each["support"] for name, each in scores["validation"]["classes"].items()}
    assert {name: n for name, n in supports.items() if n} == dict(found["truth"].value_counts().rows())
