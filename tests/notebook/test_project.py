import re

import pytest

import nidsline
from nidsline.errors import UserError
from nidsline.project.folder import SHIPPED, Project


def test_the_manuals_page_runs(trained, monkeypatch):
    monkeypatch.chdir(trained.root.parent)
    script = "".join(re.findall(r"(?ms)^```python\n(.*?)^```", (SHIPPED / "docs/notebook.md").read_text()))
    for printed, own in {
        "my-project": trained.root.name,
        '"nsl-kdd"': '"kdd"',
        '"boosted"': '"trees"',
    }.items():
        script = script.replace(printed, own, 1)
    exec(script, names := {})
    rows = {row["experiment"]: row for row in names["project"].results().to_dicts()}
    assert rows["forest"]["macro_f1"] == trained.json("reports/metrics/forest.json")["macro_f1"]
    assert not rows["forest"]["stale"] and rows["forest"]["model"].endswith("ExtraTreesClassifier")
    assert len(names["test"].y) == 400 and "protocol_type" in names["test"].x.columns
    trained.dvc("status", "--quiet")


def test_a_classifier_on_a_splits_rows_scores_as_its_experiment(trained_once):
    project = nidsline.open_project(trained_once.root / "data")
    train, validation, test = project.frames("trees")
    made = nidsline.DetectorClassifier(rounds=10).fit(*train, validation=validation)
    assert made.score(*test) == pytest.approx(project.results()["accuracy"].item())
    with pytest.raises(UserError, match="Did you mean 'trees'"):
        project.frames("tree")


def test_a_split_that_has_not_run_is_made(trained):
    with Project(trained.root).edit() as document:
        document["splits"]["new"] = {"dataset": "kdd", "labels": "binary", "scaling": "min-max"}
    train, _, test = nidsline.open_project(trained.root).arrays("new")
    assert (train.x.min(), train.x.max(), set(test.y)) == (0, 1, {"Attack", "Benign"})


def test_a_folder_that_is_no_project_is_refused(tmp_path):
    with pytest.raises(UserError, match="nids init"):
        nidsline.open_project(tmp_path)
