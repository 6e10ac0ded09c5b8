import json

import numpy as np
import polars as pl
import pytest

from nidsline.cli.comparisons import table_markdown
from nidsline.evaluation import results
from nidsline.experiments.runs import Result
from nidsline.experiments.significance_table import tabulate

CLASSES = np.array(["Benign", "DoS", "Probe"])
TRUTH = np.arange(600) % 3


def result(random, errors=0.2, seeds=3, seed_noise=0.01, **design):
    """A method whose seeds err on much the same rows, as trained models do."""
    hardness, runs, frames = random.random(len(TRUTH)), [], []
    for _ in range(seeds * design.get("splits", 1)):
        wrong = hardness < errors + random.normal(0, seed_noise)
        labels = {"truth": CLASSES[TRUTH], "label": CLASSES[(TRUTH + wrong) % 3], "attack_score": hardness}
        frames.append(pl.DataFrame({"file": "a", "line": range(len(TRUTH)), **labels}))
        runs.append(results.scores(frames[-1]))
    repeat = {"seeds": seeds, "runs": dict(enumerate(runs))} | design | results.spread(runs)
    return Result(runs[0] | {"simulated": True}, [repeat], frames[0])


def false_findings(trials, seed=0, **options):
    """The share of tables of four equally good methods that have one."""
    random = np.random.default_rng(seed)
    studies = ({name: result(random, **options) for name in "abcd"} for _ in range(trials))
    tables = (tabulate(study, ["macro_f1"], False) for study in studies)
    return np.mean([any(each.verdict in ("better", "worse") for each in t.differences) for t in tables])


def test_steady_seeds_do_not_make_the_luck_of_the_test_rows_significant():
    assert false_findings(25, seed_noise=0.001) <= 0.12


def test_real_differences_are_found_in_their_direction_and_corrected_over_the_whole_table():
    random = np.random.default_rng(0)
    study = {name: result(random, errors, 5) for name, errors in {"a": 0.2, "b": 0.4, "c": 0.05}.items()}
    table = tabulate(study, ["macro_f1", "false_positive_rate"], all_pairs=True)
    assert [each.verdict for each in table.differences] == ["worse", "better", "better"] * 2
    assert [each.regressed(0) for each in table.differences] == [True, False, False] * 2
    means = {name: each.repeats[0]["mean"]["macro_f1"] for name, each in study.items()}
    assert table.differences[0].difference == pytest.approx(means["b"] - means["a"])
    lowest = min(table.differences, key=lambda each: each.p)
    assert lowest.p_corrected == pytest.approx(6 * lowest.p, abs=0)


def test_splits_count_only_if_all_have_them():
    random = np.random.default_rng(0)
    study = {name: result(random, seeds=2, splits=3, test_size=0.2) for name in "ab"}
    assert tabulate(study, ["mcc"], False).differences[0].noise == ["rows", "splits"]
    table = tabulate(study | {"c": result(random)}, ["mcc"], False)
    assert [each.noise for each in table.differences] == [["rows"], ["rows", "seeds"]]
    said = table_markdown(table, ["mcc"])
    assert "3 splits of 2 seeds of `a`" in said and "one seed for `a` and `b`" in said


def test_without_predictions_or_repeats_nothing_is_claimed():
    random = np.random.default_rng(0)
    study = {name: Result(result(random).metrics, [], None) for name in "abc"}
    table = tabulate(study, ["macro_f1"], False)
    assert {(each.verdict, each.p) for each in table.differences} == {("noise unknown", None)}
    assert "Row noise is unknown" in table_markdown(table, ["macro_f1"])


@pytest.mark.slow
def test_splits_are_those_of_the_next_split_seeds_and_reach_results_and_comparisons(trained):
    assert "undo the official protocol" in trained.nids("repeat", "trees", "--splits", 2, ok=False).stderr
    trained.nids("train", "trees", "--protocol", "strict", "--set", "drop_duplicates=true")
    trained.nids("repeat", "trees", "--splits", 2)
    repeat = trained.json("reports/repeats/trees-2-splits.json")
    assert repeat["runs"]["1"]["classes"] == trained.json("reports/metrics/trees.json")["classes"]
    shown = f"{repeat['mean']['macro_f1']:.2%} ± {100 * repeat['std']['macro_f1']:.2f}"
    assert shown in trained.nids("results").stdout
    [found] = json.loads(trained.nids("compare", "trees", "trees", "--json").stdout)["comparisons"]
    assert found["splits"] == "2 splits" and found["scores"][0]["first"] == repeat["mean"]["accuracy"]
    said = trained.nids("train", "trees", "--set", "split_seed=1", "--set", "seed=1").stdout
    assert repeat["runs"]["2"]["classes"] == trained.json("reports/metrics/trees.json")["classes"]
    assert "±" not in said
