"""Which experiment comes first, and which scores stand for it: in the report, the terminal and a notebook."""

import re

import pytest

from nidsline.cli.experiments import print_results
from nidsline.experiments import plans
from nidsline.files import read_json, write_json
from nidsline.notebook.project import OpenProject
from nidsline.report import site
from nidsline.stages import repeat, report
from report.running import exported, page

NAMES, RANKING = ("svm", "knn", "trees"), "overview/ranking-mine-strict.csv"


def orders(project, capsys, change):
    """In the report and in the terminal, once `change` has been made to each one's metrics."""
    results = report.results(project, stale={"repeat@svm-2-folds"})
    for name in NAMES:
        change(name, results.experiments[name].metrics)
        write_json(project.metrics(name), results.experiments[name].metrics)
    files = site.render(results)
    print_results(project, NAMES, stale={"repeat@svm-2-folds"})
    said = capsys.readouterr().out
    in_report = [line.partition(",")[0] for line in files[f"pages/{RANKING}"].splitlines()[1:]]
    assert in_report == [line.split()[0] for line in said.splitlines()[1:4]]
    return in_report, files["index.html"], said


@pytest.mark.parametrize("order", [NAMES, NAMES[::-1]])
def test_validation_scores_decide_whatever_the_test_scores(reported, capsys, order):
    def change(name, scores):
        scores["macro_f1"] = 0.5 + order.index(name) / 10
        scores["validation"]["macro_f1"] = 0.9 - order.index(name) / 10

    ranked, index, said = orders(reported, capsys, change)
    assert ranked == list(order) and f'id="best-{order[0]}"' in index
    assert "on validation rows, 90.00%" in index and "validation rows" in said


def test_metrics_without_validation_scores_still_show_and_say_so(reported, capsys):
    def change(name, scores):
        scores["macro_f1"] = 0.5 + NAMES.index(name) / 10
        del scores["validation"], scores["macro_f1_large_classes"]

    ranked, index, said = orders(reported, capsys, change)
    assert ranked == list(NAMES[::-1])
    assert "chosen on test rows" in index and "by test macro-F1" in said and "large" not in said


def test_validation_rows_without_attacks_rank_nothing(reported, capsys):
    def change(name, scores):
        if name == "knn":
            scores["validation"] |= {"macro_f1": 1.0, "detection_rate": None}

    assert orders(reported, capsys, change)[0][-1] == "knn"


def test_the_macro_f1_of_large_classes_stands_beside_the_plain_one_where_they_differ(reported, capsys):
    def change(name, scores):
        scores["macro_f1_large_classes"] = 0.1234 if name == "knn" else scores["macro_f1"]

    _, index, said = orders(reported, capsys, change)
    assert "Large-class macro-F1" in index and ">12.34<" in index
    assert "large classes" in said and "12.34%" in said
    counts = {line.split()[0]: line.count("%") for line in said.splitlines()[1:4]}
    assert counts == {"knn": 6, "svm": 5, "trees": 5}


def test_fresh_repeats_stand_for_their_experiment_and_stale_ones_do_not(reported, capsys):
    with reported.edit() as document:
        names = [plans.write_repeat(document, each, None, 3) for each in ("trees", "svm-random")]
    for name in names:
        repeat.run(reported, name)
    found, own = read_json(reported.repeat(names[0])), read_json(reported.metrics("trees"))
    mean, std, single = (f"{100 * each['macro_f1']:.2f}" for each in (found["mean"], found["std"], own))
    assert mean != single
    report.write(reported)
    ranking = exported(reported, RANKING)
    assert [ranking["trees"][f"Macro-F1 ({kind})"] for kind in ("%", "interval or ±")] == [mean, f"± {std}"]
    validated = (ranking[name]["Validation macro-F1 (%)"].split()[0] for name in ("trees", "svm"))
    # The validation rows of svm's folds hold test rows.
    expected = found["mean"]["validation"], read_json(reported.metrics("svm"))["validation"]
    assert list(validated) == [f"{100 * each['macro_f1']:.2f}" for each in expected]
    assert f"<b>{mean}%</b>" in page(reported, "pages/experiments/trees.html")
    cell = exported(reported, "papers/cbf-ids/baselines-nsl-kdd-1.csv")["SVM"]["F1 (measured)"]
    assert cell.startswith(f"{100 * read_json(reported.repeat(names[1]))['mean']['weighted_f1']:.2f} ± ")
    print_results(reported, ["trees"])
    assert re.search(f"{mean}% ± {std}.*3 seeds", capsys.readouterr().out)
    [row] = OpenProject(reported.root)._table(["trees"], set()).to_dicts()
    assert (row["macro_f1"], row["macro_f1_std"]) == (found["mean"]["macro_f1"], found["std"]["macro_f1"])

    for stage in (f"repeat@{names[0]}", "evaluate@trees"):
        report.write(reported, {stage})
        assert f"<b>{single}%</b>" in page(reported, "pages/experiments/trees.html")
        print_results(reported, ["trees"], {stage})
        assert "±" not in capsys.readouterr().out
