import hashlib
import json
import shutil

import polars as pl
import pytest

from support import run


def test_the_chain_reaches_the_raw_files_and_accounts_for_every_row(trained_once):
    steps = json.loads(trained_once.nids("lineage", "trees", "--json").stdout)["steps"]
    assert [step["stage"] for step in steps] == ["clean", "validate", "split", "encode", "train", "evaluate"]
    said = trained_once.nids("lineage", "trees").stdout
    raw = trained_once.root / "data/raw/kdd/KDDTrain+.txt"
    for fact in (
        hashlib.sha256(raw.read_bytes()).hexdigest(),
        "excluded: test 400",
        "rounds=10",
        "xgboost 3",
    ):
        assert fact in said


@pytest.mark.parametrize(
    "link",
    ["data/raw/kdd/KDDTrain+.txt", "data/splits/kdd-official", "models/trees", "reports/metrics/trees.json"],
)
def test_verify_names_the_one_link_that_changed(trained, link):
    path = trained.root / link
    file = (
        max(path.glob("*.*"), key=lambda p: p.stat().st_size * (p.stem != "lineage"))
        if path.is_dir()
        else path
    )
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    links = json.loads(trained.nids("lineage", "trees", "--verify", "--json", ok=False).stdout)["links"]
    assert {each["path"]: each["state"] for each in links if each["state"] != "intact"} == {link: "changed"}


def test_verify_passes_until_a_file_goes_missing(trained):
    assert "links are intact" in trained.nids("lineage", "trees", "--verify").stderr
    (trained.root / "data/raw/kdd/KDDTest+.txt").unlink()
    assert "KDDTest+.txt (missing)" in trained.nids("lineage", "trees", "--verify", ok=False).stderr
    assert "cannot be followed" in trained.nids("lineage", "trees", "--line", "a:1", ok=False).stderr


def test_a_model_carries_its_lineage_away(trained_once, tmp_path):
    model = shutil.copytree(trained_once.root / "models/trees", tmp_path / "copy")
    assert "data/raw/kdd/KDDTrain+.txt" in run("nids", "lineage", "copy", cwd=tmp_path).stdout
    assert "only be checked in its project" in run("nids", "lineage", model, "--verify", cwd=tmp_path).stderr
    (model / "encoder.json").write_text("{}")
    run("nids", "lineage", model, "--verify", cwd=tmp_path, ok=False)


def fates(project, line):
    found = json.loads(project.nids("lineage", "trees", "--json", "--line", line).stdout)["line"]
    return {each["step"].partition("@")[0]: each["fate"] for each in found}


def test_a_line_is_followed_to_its_prediction_or_into_training(trained_once):
    said = pl.read_parquet(trained_once.root / "reports/predictions/trees.parquet").row(17, named=True)
    found = fates(trained_once, f"{said['file']}:{said['line']}")
    assert (found["split"], "train" in found) == ("test", False)
    assert f"called {said['label']} with attack score {said['attack_score']:.4f}" in found["evaluate"]
    assert list(fates(trained_once, "data/raw/kdd/KDDTrain+.txt:3")) == ["clean", "split", "train"]
    assert "not used" in fates(trained_once, "KDDTrain+.txt:99999")["clean"]
    assert (
        "Did you mean" in trained_once.nids("lineage", "trees", "--line", "KDDTrain.txt:1", ok=False).stderr
    )
    assert "FILE:LINE" in trained_once.nids("lineage", "trees", "--line", "7", ok=False).stderr
