import json
import shutil

import pytest
from markdown_it import MarkdownIt

import logs
from nidsline.cli.comparisons import code
from nidsline.experiments.comparing import _score
from nidsline.experiments.runs import Result, Runs
from report.running import exported
from support import Workspace, run


@pytest.fixture(scope="module")
def history(trained_once, tmp_path_factory):
    """Three commits of `trees`: as trained, with seeds, and cut to a stump after its seeds ran."""
    root = tmp_path_factory.mktemp("history") / "project"
    project = Workspace(shutil.copytree(trained_once.root, root, symlinks=True))
    project.commit()
    project.nids("repeat", "trees", "--seeds", "2")
    project.commit()
    project.nids("train", "trees", "--set", "rounds=1", "--set", "depth=1")
    project.commit()
    return project


def test_a_regression_is_shown_explained_and_fails_a_job(history):
    done = history.nids("compare", "HEAD~2", "HEAD", "--fail-on-regression", ok=False)
    accuracy = history.json("reports/metrics/trees.json")["accuracy"]
    row = next(line for line in done.stdout.splitlines() if line.startswith("| `accuracy`"))
    assert f"{accuracy:.2%}" in row
    assert "**worse**" in row
    assert "| setting | `train.rounds` | `10` | `1` |" in done.stdout
    assert "| data |" not in done.stdout
    assert "a paired bootstrap" in done.stdout
    assert "Seed noise is unknown" in done.stdout
    assert "macro_f1 of trees" in done.stderr
    history.nids("compare", "HEAD~2", "--fail-on-regression", "--tolerance", "1")


def test_seeds_count_only_for_the_settings_that_they_ran_on(history):
    found = json.loads(history.nids("compare", "trees", "HEAD~1:trees", "--json").stdout)["comparisons"][0]
    assert found["seeds"] == [1, 2]
    accuracy = found["scores"][0]
    assert accuracy["verdict"] == "better"
    spread = history.json("reports/repeats/trees-2-seeds.json")["std"]["accuracy"]
    assert accuracy["deviations"] == [None, pytest.approx(spread)]


def test_a_clone_with_no_data_compares_what_git_has(history, tmp_path):
    run("git", "clone", "--quiet", history.root, tmp_path)
    said = Workspace(tmp_path).nids("compare", "HEAD~1", "--fail-on-regression", ok=False).stdout
    assert "noise unknown" in said
    assert "| setting | `train.rounds` | `10` | `1` |" in said


def test_changed_data_and_code_are_named(trained):
    trained.commit()
    assert "No score changed" in trained.nids("compare", "trees", "--fail-on-regression").stdout
    details = trained.json(path := "reports/details/trees/details.json")
    details["lineage"][0]["inputs"]["data/raw/kdd/more.csv"] = "a" * 64
    details["lineage"][0]["code"]["data/clean.py"] = "b" * 64
    (trained.root / path).write_text(json.dumps(details))
    said = trained.nids("compare", "HEAD").stdout
    assert "| data | `data/raw/kdd/more.csv` | none | `aaaaaaaaaaaa` |" in said
    assert "| code | `data/clean.py` |" in said


@pytest.mark.parametrize(
    ("arguments", "remedy"), [(["tres", "HEAD"], "Did you mean 'trees'"), (["HEAD:other"], "no scores for")]
)
def test_mistakes(history, arguments, remedy):
    assert remedy in history.nids("compare", *arguments, ok=False).stderr


def test_a_gain_over_rows_is_not_real_if_seeds_differ_by_as_much():
    def verdict(*runs):
        repeats = ({"runs": {at: {"mcc": mcc} for at, mcc in enumerate(each)}} for each in runs)
        sides = (Runs(Result(each["runs"][0], [], None), each) for each in repeats)
        return _score("mcc", *sides, [0.02, 0.04]).verdict

    assert verdict([0.80, 0.85, 0.76], [0.83, 0.78, 0.86]) == "within noise"
    assert verdict([0.80, 0.801, 0.799], [0.83, 0.831, 0.829]) == "better"


@pytest.mark.parametrize("label", ["a|b", "`x` [y](z)", "<img src=x>", "``@all", "a\\|b", "**a**"])
def test_a_label_stays_text_in_a_table(label):
    tokens = MarkdownIt().enable("table").parse(f"| {code(label)} | next |\n|---|---|")
    cell = next(token for token in tokens if token.type == "inline")
    assert [(child.type, child.content) for child in cell.children] == [("code_inline", label)]


def test_scores_with_seeds_on_both_sides_are_means_also_by_class(history):
    found = json.loads(history.nids("compare", "HEAD~1", "HEAD~1", "--json").stdout)["comparisons"][0]
    scores, repeat = (
        {each["name"]: each for each in found["scores"]},
        history.json("reports/repeats/trees-2-seeds.json"),
    )
    assert scores["macro_f1"]["first"] == pytest.approx(repeat["mean"]["macro_f1"])
    assert scores["macro_f1"]["first"] != repeat["runs"]["1"]["macro_f1"]
    assert scores["classes.DoS.f1"]["over_seeds"]


def test_scores_that_are_out_of_date_are_called_stale(trained):
    trained.commit()
    assert "Stale" not in trained.nids("compare", "trees").stderr
    assert "Replacing trees" in trained.nids("train", "trees", "--dataset", "kdd", "--no-run").stderr
    for command in ("compare", "audit"):
        assert "Stale: trees" in trained.nids(command, "trees").stderr


@pytest.mark.parametrize("changed", ["setting", "data"])
def test_stale_results_are_named_and_fail_a_job(office, tmp_path, changed):
    if changed == "setting":
        office.nids("train", "odd", "--set", "prototypes=2", "--no-run")
    else:
        office.nids("data", "add", "office", logs.write(tmp_path / "b.log", logs.office(seed=1)))
    office.commit()
    for sides in (["HEAD~1"], ["HEAD~1", "HEAD"]):
        said = office.nids("compare", *sides, "--fail-on-regression", ok=False).stdout
        assert "**Stale results**" in said and "are the same" not in said and "No score changed" not in said
    office.dvc("repro", "--single-item", "report")
    assert "Stale" in (office.root / "reports/pages/experiments/odd.html").read_text()


def test_results_that_are_only_not_pulled_are_not_stale(office_once, tmp_path):
    run("git", "clone", "--quiet", office_once.root, tmp_path)
    assert "No score changed" in Workspace(tmp_path).nids("compare", "HEAD", "--fail-on-regression").stdout


def test_many_are_compared_with_the_first_also_across_commits(history):
    done = history.nids("compare", "HEAD~2", "HEAD~1", "trees", "--json", "--fail-on-regression", ok=False)
    found = json.loads(done.stdout)
    assert [each["runs"] for each in found["experiments"]] == ["", "2 seeds", ""]
    verdicts = {each["second"]: each["verdict"] for each in found["differences"] if each["score"] == "mcc"}
    assert verdicts == {"HEAD~1": "within noise", "trees": "worse"}
    assert "mcc of trees against HEAD~2" in done.stderr
    assert "different experiments" in history.nids("compare", "HEAD~2", "HEAD~1", "HEAD", ok=False).stderr


def test_missing_scores_are_not_called_stale(trained):
    trained.commit()
    (trained.root / "reports/metrics/trees.json").unlink()
    said = trained.nids("compare", "HEAD", "--fail-on-regression", ok=False).stderr
    assert "reports/metrics/trees.json was deleted" in said and "Stale:" not in said


@pytest.mark.slow
def test_incidents_are_shown_in_their_own_units(office):
    scores = office.json(path := "reports/metrics/odd.json")
    before = scores["incidents"]["false_per_day"]
    assert "Attacking hosts found" in (office.root / "reports/pages/experiments/odd.html").read_text()
    shown = exported(office, "experiments/odd/incidents.csv")
    assert float(shown["False incidents a day"]["On the test rows"]) == pytest.approx(before, abs=0.005)
    scores["incidents"] |= {"false_per_day": 1234.5, "seconds_to_detection": 90.0}
    (office.root / path).write_text(json.dumps(scores))
    for sides in (["odd"], ["HEAD", "odd", "--all-pairs"]):
        said = office.nids("compare", *sides).stdout
        assert "| 1,234.50 |" in said and "(seconds) | n/a | 90 |" in said and "Attacking hosts" not in said
