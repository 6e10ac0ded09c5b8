import io
import json
import re
import shutil
import signal
import subprocess
from dataclasses import astuple, replace

import numpy as np
import polars as pl
import pytest

import logs
import nidsline
from nidsline.data import parts
from nidsline.errors import UserError
from nidsline.evaluation.drift import Reference
from nidsline.model.scoring import Scorer, frame_source
from nidsline.project.dvc import environment
from nidsline.reading.sources import find
from support import fitted, run, simulated


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scoring")
    fitted(folder, "cicids2018", 3000)
    return folder


@pytest.fixture(scope="module")
def model(home):
    return nidsline.load(home / "model")


@pytest.fixture(scope="module")
def table(home):
    return pl.read_csv(next((home / "raw").iterdir()), n_rows=1000, infer_schema=False)


def test_paths_and_frames_of_every_kind_score_alike(model, table, tmp_path):
    table.drop("Label").write_csv(tmp_path / "a.csv")
    typed = pl.read_csv(tmp_path / "a.csv")
    expected = model.score(tmp_path / "a.csv")
    assert expected.columns[:6] == ["file", "line", "label", "attack_score", "alert", "model"]
    assert expected.columns[6:] == ["timestamp", "dst_port", "protocol", "error"]
    for frame in (typed, typed.lazy(), typed.to_pandas(), typed.to_arrow()):
        assert model.score(frame)["attack_score"].equals(expected["attack_score"])


def test_a_model_of_one_year_scores_another(model, tmp_path):
    path = simulated(tmp_path, "cicids2017", 1000)
    benign = np.array([line.endswith(b"BENIGN") for line in path.read_bytes().splitlines()[1:]])
    assert (model.score(path)["alert"].to_numpy() != benign).mean() > 0.8


def test_a_damaged_record_keeps_its_place(model, table):
    damaged = table[:4].with_columns(pl.Series("Idle Std", ["1", "oops", "3", "4"]))
    scored, intact = model.score(damaged), model.score(damaged[[0, 2, 3]])
    assert scored.select("line", "label", "alert", "error").row(1) == (
        2,
        None,
        None,
        "idle_std is not a number",
    )
    assert scored["attack_score"].drop_nulls().equals(intact["attack_score"])


def test_missing_features_are_named_not_filled(model, table, tmp_path):
    with pytest.raises(UserError, match="needs: flow_duration, idle_std"):
        model.score(table.drop("Flow Duration", "Idle Std"))
    with pytest.raises(UserError, match="lacks most of the features of CICFlowMeter: flow_duration"):
        model.score(table[:, :9].drop("Flow Duration"))
    with pytest.raises(UserError, match="It is NSL-KDD"):
        model.score(simulated(tmp_path))


def test_drift_is_reported_only_when_there_is_some(model, table):
    slow = table.with_columns(pl.col("Flow Duration") + "000")
    scorers = [Scorer(model, [frame_source(frame)]) for frame in (table, slow)]
    assert [len(pl.concat(scorer)) for scorer in scorers] == [1000, 1000]
    assert scorers[0].warnings() == []
    assert scorers[1].warnings()[0].endswith("Moved most: flow_duration.")


def test_a_released_reference_still_finds_drift(model, table):
    released = replace(model, reference=Reference(*astuple(model.reference)[:3]))
    scorer = Scorer(released, [frame_source(table.with_columns(pl.col("Flow Duration") + "000"))])
    assert len(pl.concat(scorer)) == 1000 and scorer.warnings()[0].endswith("Moved most: flow_duration.")


def drift(model, path):
    scorer = Scorer(model, find(path))
    assert len(pl.concat(scorer)) >= 500
    return [warning for warning in scorer.warnings() if "drifted" in warning]


@pytest.mark.parametrize(
    "split",
    [
        {"protocol": "random", "caps": {"Benign": 100}},
        {"protocol": "strict", "drop_duplicates": True},
        {"protocol": "temporal"},
        {"protocol": "temporal", "context": True},
    ],
    ids=str,
)
def test_the_training_file_has_not_drifted_but_a_changed_copy_has(tmp_path, split):
    """It has an attack, a monitor's equal flows, and slower flows at its end."""
    flows = logs.attacked(logs.office(2000), 600)
    flows[::3] = [logs.flow(each["ts"] - flows[0]["ts"], "10.0.2.2", 443, 90, 0.5) for each in flows[::3]]
    for each in flows:
        each["label"] = "Attack" if each["id.orig_h"] == logs.ATTACKER else "Benign"
    for each in flows[-500:] if split["protocol"] == "temporal" else ():
        each["duration"] += 60
    path = logs.write(tmp_path / "raw/conn.log", flows)
    model = fitted(tmp_path, split=split, rounds=3)
    assert drift(model, path) == []
    slow = logs.write(tmp_path / "slow.log", [each | {"duration": each["duration"] + 9} for each in flows])
    assert "Moved most: duration" in drift(model, slow)[0]


def test_a_short_log_has_not_drifted_for_a_model_with_context(tmp_path):
    logs.write(tmp_path / "raw/conn.log", [each | {"label": "Benign"} for each in logs.office(6000)])
    model = fitted(tmp_path, model="novelty", split={"protocol": "temporal", "context": True}, prototypes=8)
    assert drift(model, logs.write(tmp_path / "short.log", logs.office(600, seed=1))) == []


def test_the_usual_values_are_those_of_the_benign_training_rows(tmp_path):
    model = fitted(tmp_path)
    benign = parts.scan(tmp_path / "split/train").collect().filter(label="Benign")
    evidence = model.score(tmp_path / "raw", explain=True)["evidence"].drop_nulls()
    usual = dict(re.findall(r"(\w+)=\S* \(usually (\S+)\)", " ".join(evidence)))
    assert len(usual) > 3
    for name, value in usual.items():
        if benign[name].dtype.is_float():
            assert float(value) == pytest.approx(benign[name].median(), rel=0.02, abs=1e-4)
        else:
            assert value == (
                benign[name].mode()[0] if benign[name].unique_counts().max() * 2 >= len(benign) else "mixed"
            )


@pytest.mark.parametrize("name", ["boosted", "naive-bayes", "novelty"])
def test_evidence_names_the_feature_that_makes_the_attack(tmp_path, name):
    path = simulated(tmp_path / "simulated", "ctu-13", 1500)
    attack = pl.int_range(pl.len()) % 4 == 0
    planted = pl.read_csv(path).with_columns(
        Dur=pl.col("Dur") + 10**9 * attack,
        Label=pl.when(attack).then(pl.lit("Botnet")).otherwise(pl.lit("Normal")),
    )
    (tmp_path / "raw").mkdir()
    planted.write_csv(tmp_path / "raw/a.csv")
    scored = fitted(tmp_path, model=name, split={"labels": "binary"}).score(planted, explain=True)
    assert scored["evidence"].is_not_null().equals(scored["alert"], check_names=False)
    assert scored.filter(attack)["evidence"].str.starts_with("dur=1").mean() > 0.9


def test_the_false_alarm_budget_is_spent_on_benign_validation_rows(tmp_path):
    model = fitted(tmp_path, rows=6000, false_alarm_budget=0.05)
    benign = model.predictions(parts.read(tmp_path / "split/validation")).filter(truth="Benign")
    assert (benign["label"] != "Benign").sum() == int(0.05 * len(benign))


@pytest.mark.parametrize("damage", [lambda p: p.unlink(), lambda p: p.write_bytes(p.read_bytes()[:-9])])
def test_a_damaged_model_folder_is_refused(home, tmp_path, damage):
    for file in (home / "model").iterdir():
        damage(shutil.copytree(home / "model", tmp_path / file.stem) / file.name)
        with pytest.raises(UserError, match=f"not a whole model: {file.name}"):
            nidsline.load(tmp_path / file.stem)


def test_each_kind_of_output_has_the_same_rows_and_formulas_stay_text(home, table, tmp_path):
    table.with_columns(pl.lit("=1+1").alias("Src IP")).write_csv(tmp_path / "in.csv")
    command = ("nids", "score", home / "model", tmp_path / "in.csv", "--alerts-only")
    done = run(*command)
    for suffix in ("jsonl", "parquet"):
        run(*command, "--output", tmp_path / f"out.{suffix}")
    text, lines = pl.read_csv(io.StringIO(done.stdout)), pl.read_ndjson(tmp_path / "out.jsonl")
    assert text["line"].equals(lines["line"]) and lines["line"].equals(
        pl.read_parquet(tmp_path / "out.parquet")["line"]
    )
    assert (text["src_ip"][0], lines["src_ip"][0]) == ("'=1+1", "=1+1")
    assert f"1,000 records, {len(text)} alerts" in done.stderr
    assert "is one of the files to score" in run(*command, "--output", tmp_path / "in.csv", ok=False).stderr


def test_a_pipe_given_by_name_loses_no_record(home, table):
    scored = run("nids", "score", home / "model", "/dev/stdin", input=table.write_csv())
    assert pl.read_csv(io.StringIO(scored.stdout))["line"].to_list() == list(range(2, 1002))


def heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it


def test_standard_input_is_scored_as_it_arrives_until_ctrl_c(home, table):
    header, *lines = table[:3].write_csv().splitlines(keepends=True)
    command = ["nids", "score", str(home / "model"), "-", "--to", "jsonl"]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=environment(),
        preexec_fn=heed_ctrl_c,
    ) as nids:
        nids.stdin.write(header)
        for number, line in enumerate(lines, 2):
            print(line, end="", file=nids.stdin, flush=True)
            assert json.loads(nids.stdout.readline())["line"] == number
        nids.send_signal(signal.SIGINT)
        assert nids.wait(60) == 130
