"""The manual's plug-ins through the pipeline, repeats and retraining."""

import json
import re
from importlib.metadata import version

import pytest

import nidsline
from nidsline.digests import file_digest
from nidsline.experiments import plans
from nidsline.project.dvc.status import stale_stages
from nidsline.project.folder import SHIPPED, Project
from nidsline.registry.registry import Registry
from nidsline.retraining.policy import Policy
from nidsline.retraining.run import Retraining
from retraining.traffic import drop, with_new_attack

EXAMPLES = re.findall(r"(?ms)^```python\n# (my_\w+\.py)\n(.*?)^```", (SHIPPED / "docs/models.md").read_text())
ON_KDD = ("--dataset", "kdd", "--protocol", "official")
LENIENT = Policy(recall_margin=1, false_alarm_margin=1)


def retrained(workspace, name):
    drop(inbox := workspace.root.parent / f"inbox-{name}", "new.csv", with_new_attack())
    registry = Registry(Project(workspace.root), name)
    decision = Retraining(registry, inbox, LENIENT).run()
    return json.loads((registry.models.place(decision["version"]) / "lineage.json").read_text())[-1]


@pytest.mark.slow
def test_own_files_are_versioned_traced_repeated_and_retrained(trained):
    for name, code in EXAMPLES:
        (trained.root / name).write_text(code)
    digests = {name: file_digest(trained.root / name) for name, _ in EXAMPLES}
    plugins = (
        "--model",
        "my_module:MyNet",
        "--sampler",
        "my_sampler:HalfBenign",
        "--set",
        "loss=my_loss:Adjusted",
    )
    trained.nids("train", "own", *ON_KDD, *plugins, "--set", "batch_size=32")
    trained.nids("repeat", "own", "--seeds", "2")
    trained.dvc("status", "--quiet")
    resample, train = trained.json("models/own/lineage.json")[-2:]
    assert resample["inputs"]["my_sampler.py"] == digests["my_sampler.py"]
    assert resample["classes"]["after"]["Benign"] == resample["classes"]["before"]["Benign"] // 2
    assert digests.items() <= train["inputs"].items()

    of_model = {"train@own", "evaluate@own", "repeat@own-2-seeds", "report"}
    of_sampler = {"resample@kdd-official-halfbenign", *of_model}
    for name, code in EXAMPLES:
        (trained.root / name).write_text(f"{code}raise SystemError")
        assert stale_stages(Project(trained.root)) == (of_sampler if "sampler" in name else of_model)
        (trained.root / name).write_text(code)
    (trained.root / "my_loss.py").write_text("raise SystemError")
    assert set(json.loads(trained.dvc("status", "--json").stdout)) == {"train@own", "repeat@own-2-seeds"}

    for name, _ in EXAMPLES:
        (trained.root / name).unlink()
    assert digests.items() <= retrained(trained, "own")["inputs"].items()
    trained.dvc("repro", "train@trees")  # the dangling links hold up no other experiment


@pytest.mark.slow
def test_installed_classes_have_their_versions_in_lineage(trained, monkeypatch):
    project = nidsline.open_project(trained.root)
    sampler = {"sampler": "imblearn.over_sampling:RandomOverSampler", "sampler_options": {"shrinkage": 0.1}}
    project.train("trees", model="xgboost:XGBClassifier", options={"n_estimators": 3}, **sampler)
    resample, train = trained.json("models/trees/lineage.json")[-2:]
    assert resample["versions"]["imbalanced-learn"] == version("imbalanced-learn")
    assert resample["synthetic_rows"] and "epochs" not in train["settings"] and "xgboost" in train["versions"]
    assert "imbalanced-learn" in retrained(trained, "trees")["versions"]
    monkeypatch.chdir(trained.root)
    assert nidsline.load("trees").detector.estimator.n_estimators == 3

    base = plans.plan_of(Project(trained.root).params(), "trees")
    assert plans.plan("kdd", "", "fast", {"sampler": "rus"}, base).sampling.sampler_options == {}
