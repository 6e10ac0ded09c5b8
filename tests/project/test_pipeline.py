"""The pipeline, through `nids` and real DVC."""

import io
import json
import re

import polars as pl
import pytest

from nidsline.project.folder import Project

NETWORK = """
from torch import nn

class Net(nn.Sequential):
    def __init__(self, features, classes):
        super().__init__(nn.Linear(features, {width}), nn.ReLU(), nn.Linear({width}, classes))
"""


def stages_run(done):
    return re.findall(r"Running stage '(.*)'", done.stdout + done.stderr)


def test_score_agrees_with_evaluate_row_for_row(trained_once):
    evaluated = pl.read_parquet(trained_once.root / "reports/predictions/trees.parquet")
    scored = pl.read_csv(io.StringIO(trained_once.nids("score", "trees", "data/raw/kdd/KDDTest+.txt").stdout))
    assert len(scored) == 400
    assert scored.select("line", "label", "attack_score").equals(
        evaluated.select("line", "label", "attack_score")
    )
    assert (
        trained_once.json("reports/metrics/trees.json")["accuracy"]
        == (evaluated["truth"] == evaluated["label"]).mean()
    )


def test_every_step_accounts_for_its_rows(trained_once):
    steps = trained_once.json("reports/details/trees/details.json")["lineage"]
    assert [step["stage"] for step in steps] == ["clean", "validate", "split", "encode", "train", "evaluate"]
    assert [step["rows"]["in"] for step in steps[:4]] == [2000] * 4
    parts = dict(
        pl.read_parquet(trained_once.root / "data/splits/kdd-official/rows.parquet")["part"]
        .value_counts()
        .rows()
    )
    assert [step["rows"]["in"] for step in steps[4:]] == [parts["train"], parts["test"]]
    assert trained_once.json("models/trees/run.json")["train_rows"] == parts["train"]


def test_changing_test_rows_changes_nothing_fitted(trained):
    before = [trained.json(path) for path in ("models/trees/checksums.json", "reports/metrics/trees.json")]
    test = trained.root / "data/raw/kdd/KDDTest+.txt"
    test.write_text(
        test.read_text().replace(",http,", ",gopher,").replace("normal", "novel").replace("\n", "\n99")
    )
    assert "train@trees" in stages_run(trained.dvc("repro"))
    assert trained.json("models/trees/checksums.json") == before[0]
    assert trained.json("reports/metrics/trees.json")["accuracy"] < before[1]["accuracy"]


def test_only_what_changed_reruns_and_dvc_shows_the_difference(trained):
    assert stages_run(trained.dvc("repro")) == []
    (trained.root / "mine.py").write_text(NETWORK.format(width=8))
    options = ("--dataset", "kdd", "--protocol", "official", "--model", "mine:Net", "--set", "epochs=1")
    assert stages_run(trained.nids("train", "own", *options)) == ["fingerprint", "train@own", "evaluate@own"]
    trained.commit()

    changed = trained.dvc("exp", "run", "-S", "experiments.own.epochs=3")
    assert stages_run(changed) == ["fingerprint", "train@own", "evaluate@own", "report"]
    assert "experiments.own.epochs" in trained.dvc("params", "diff").stdout
    assert list(json.loads(trained.dvc("metrics", "diff", "--json").stdout)) == ["reports/metrics/own.json"]
    plots = json.loads(trained.dvc("plots", "diff", "--json").stdout)
    assert {f"reports/details/own/{name}.csv" for name in ("confusion", "roc", "loss")} <= plots[
        "data"
    ].keys()
    assert not plots.get("errors")

    (trained.root / "mine.py").write_text(NETWORK.format(width=9))
    assert [
        line.split()[-1] for line in trained.nids("results").stdout.splitlines() if line.startswith("own")
    ] == ["stale"]


@pytest.mark.slow
def test_a_forced_rerun_gives_the_same_files(trained):
    trained.commit()
    trained.dvc("repro", "--force")
    assert trained.git("status", "--short").stdout.split() in ([], ["M", "dvc.lock"])


def test_nids_repro_leaves_dvc_nothing_to_do(trained):
    with Project(trained.root).edit() as document:
        document["experiments"]["trees"]["rounds"] = 1
    before = trained.json("reports/metrics/trees.json")
    done = trained.nids("repro")
    assert "train@trees" in done.stderr and "clean@kdd" not in done.stderr and "trees" in done.stdout
    assert trained.json("reports/metrics/trees.json") != before
    trained.dvc("status", "--quiet")


def test_failed_validation_stops_the_pipeline_and_leaves_params_as_they_were(empty):
    path = empty.simulate("kdd99", 300) / "kddcup.data_10_percent"
    path.write_text(re.sub(r"(?m)^\d+", "-5", path.read_text()))
    empty.nids("data", "add", "bad", path)
    before = (empty.root / "params.yaml").read_text()
    assert "100% of duration is outside" in empty.nids("train", "x", "--dataset", "bad", ok=False).stderr
    assert not (empty.root / "data/splits").exists()
    assert (empty.root / "params.yaml").read_text() == before


@pytest.mark.slow
def test_a_merge_with_a_simulated_parent_is_simulated_through_resampling_and_repeats(trained):
    with Project(trained.root).edit() as document:
        document["simulated"]["kdd99"] = {"rows": 500}
        document["datasets"]["kdd99"] = {"source": "data/simulated/kdd99"}
    options = ("--dataset", "kdd", "--test-on", "kdd99", "--sampler", "smote-enn", "--set", "rounds=3")
    assert "(simulated)" in trained.nids("train", "across", *options).stdout
    assert (
        trained.json("reports/metrics/across.json")["simulated"]
        and trained.json("models/across/model.json")["simulated"]
    )
    assert not trained.json("reports/metrics/trees.json")["simulated"]
    assert set(pl.read_parquet(trained.root / "reports/predictions/across.parquet")["file"]) == {
        "kdd99/kddcup.data_10_percent"
    }

    [resample] = Project(trained.root).params().resamples
    rows = pl.read_parquet(trained.root / "data/encoded" / resample / "train/rows.parquet")
    kinds = rows.select("synthetic", "sampler", pl.col("line").is_not_null()).unique()
    assert set(kinds.rows()) == {(False, None, True), (True, "smote", False)}

    trained.nids("repeat", "across", "--seeds", "2")
    repeated = trained.json("reports/repeats/across-2-seeds.json")
    first, second = repeated["runs"].values()
    assert first["auc"] == trained.json("reports/metrics/across.json")["auc"] != second["auc"]
    assert repeated["mean"]["auc"] == pytest.approx((first["auc"] + second["auc"]) / 2)


def test_the_audit_retrains_with_each_shortcut(trained_once):
    found = json.loads(trained_once.nids("audit", "trees", "--shortcuts", "--json").stdout)
    assert found["twin_rows"] == 0
    scores = {name: each["macro_f1"] for name, each in found["shortcuts"].items()}
    assert scores["resampling before the split"] > scores["none"] > 0.3


def test_a_table_of_ones_own_trains_and_scores(empty, tmp_path):
    table = pl.read_csv(empty.simulate("unsw-nb15", 900) / "UNSW_NB15_training-set.csv")
    table = table.select("id", "attack_cat", "label", size="sbytes", kind="proto", hops="sttl")
    table.write_csv(tmp_path / "flows.csv", separator=";")
    add = ("data", "add", "mine", tmp_path / "flows.csv", "--label", "label", "--benign", "0")
    assert "'attack_cat' gives the label away" in empty.nids(*add, ok=False).stderr
    assert "Features: size, kind, hops" in empty.nids(*add, "--ignore", "attack_cat").stdout
    empty.nids("train", "mine", "--dataset", "mine", "--set", "rounds=3")
    scored = empty.nids("score", "mine", "-", input="hops,kind,size\n3,never seen,40\n").stdout
    assert scored.splitlines()[1].split(",")[2] in ("Benign", "1")
