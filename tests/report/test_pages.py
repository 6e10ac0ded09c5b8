"""What the report says, read from its pages and exports."""

import re
import shlex
import shutil

import polars as pl
import pytest
from sklearn.metrics import precision_recall_fscore_support

from nidsline.experiments import plans
from nidsline.experiments.removal import remove_experiments
from nidsline.files import read_json, write_json
from nidsline.project.folder import Project
from nidsline.report import readings
from nidsline.report.results import ExperimentResult
from nidsline.stages import encode, evaluate, report, split, train
from report.running import CYRILLIC, HOSTILE, exported, page, run_stages
from support import run, simulated

BASELINES = "papers/cbf-ids/baselines-nsl-kdd-{}.csv"
RANDOM, STRICT, SIMULATED = map(BASELINES.format, (1, 2, "3-simulated"))


def ranking(project, member):
    tables = (exported(project, file) for file in project.root.glob("reports/pages/overview/ranking-*.csv"))
    return next(table for table in tables if any(name.split()[0] == member for name in table))


def test_only_experiments_with_the_same_test_rows_are_ranked_together(reported_once):
    found = {name: read_json(reported_once.metrics(name)) for name in ("knn", "svm", "trees")}
    scores = {name: each["validation"]["macro_f1"] for name, each in found.items()}
    assert list(ranking(reported_once, "svm")) == sorted(scores, key=scores.get, reverse=True)
    winners = re.findall(r'class="winner"><a href="[^"]*">([^<]*)', page(reported_once, "index.html"))
    assert set(winners[:-1]) == {max(scores, key=scores.get), "binary", "svm-random"}
    assert winners[-1] == "svm-simulated"


def test_the_answer_counts_the_misses_and_false_alarms_of_the_predictions(reported_once):
    truth, label = (
        pl.read_parquet(reported_once.predictions("binary"))[c] != "Benign" for c in ("truth", "label")
    )
    card = page(reported_once, "index.html").split('id="best-binary"')[1].split("</section>")[0]
    assert f"{(truth & ~label).sum()} of {truth.sum()} attack rows" in card
    assert re.search(rf"{(label & ~truth).sum()} false alarms? on {(~truth).sum()} benign rows", card)


def test_a_cell_has_the_measured_beside_the_published_and_says_what_is_behind_it(reported_once):
    strict, random = exported(reported_once, STRICT), exported(reported_once, RANDOM)
    for table, name in ((strict, "svm"), (random, "svm-random")):
        measured = read_json(reported_once.metrics(name))["weighted_f1"]
        assert float(table["SVM"]["F1 (measured)"]) == pytest.approx(100 * measured, abs=0.005)
        assert table["SVM"]["F1 (published)"] == "96.95"
    for words in (
        "excerpt of NSL-KDD (1,500 of its 148,517 rows)",
        "fast recipe",
        "strict protocol (the paper uses",
    ):
        assert words in strict["SVM"]["About"]
    assert "neighbours=200" in strict["KNN"]["About"]
    assert "neighbours" not in strict["SVM"]["About"]
    assert strict["DNN"]["F1 (measured)"] == random["KNN"]["F1 (measured)"] == "not run"


def test_readings_equal_scikit_learns(reported_once):
    files = map(read_json, (reported_once.metrics("knn"), reported_once.details("knn")))
    found = readings.of_experiment(ExperimentResult("knn", "knn", "fast", "mine", "strict", *files))
    truth, label = pl.read_parquet(reported_once.predictions("knn")).select("truth", "label")
    for of, average, pair in (
        ("macro", "macro", (truth, label)),
        ("weighted", "weighted", (truth, label)),
        ("attacks", "binary", (truth != "Benign", label != "Benign")),
        ("DoS", "binary", (truth == "DoS", label == "DoS")),
    ):
        expected = precision_recall_fscore_support(*pair, average=average, zero_division=0)[:3]
        assert [readings.read(found, score, of) for score in readings.CLASS_SCORES] == pytest.approx(expected)
    assert readings.read(found, "f1", "Worms") is None


def test_simulated_scores_say_so_and_have_no_published_figure(reported_once):
    table = exported(reported_once, SIMULATED)
    assert float(table["SVM"]["F1"]) > 0
    assert not any("published" in column for column in table["SVM"])
    exports = list(reported_once.root.glob("reports/pages/experiments/svm-simulated/*"))
    assert exports and all("Simulated data" in file.read_text(encoding="utf-8") for file in exports)
    assert "Simulated data" in page(reported_once, "pages/experiments/svm-simulated.html")
    assert "Simulated data" in page(reported_once, "pages/datasets/nsl-kdd.html")
    assert "Simulated data" not in page(reported_once, "pages/experiments/svm.html")


def test_an_edited_experiment_fills_neither_its_old_cell_nor_its_new_one(reported):
    with reported.edit() as document:
        wiring = {key: document["experiments"]["svm"][key] for key in ("split", "train_on", "code")}
        document["experiments"]["svm"] = {"model": "dnn", **wiring}
    report.write(reported)
    table = exported(reported, STRICT)
    assert table["SVM"]["F1 (measured)"] == table["DNN"]["F1 (measured)"] == "not run"
    assert list(ranking(reported, "svm"))[-1] == "svm (stale)"


def test_stale_and_unfinished_work_is_marked(reported):
    reported.details("binary").unlink()
    report.write(reported, stale={"evaluate@svm", "repeat@svm-2-folds", "validate@mine"})
    assert "Stale" in exported(reported, STRICT)["SVM"]["About"]
    assert "Stale" in page(reported, "pages/experiments/svm.html")
    assert "Stale" not in page(reported, "pages/experiments/knn.html")
    assert list(exported(reported, "overview/repeats.csv")) == ["svm-2-folds (stale)"]
    assert "mine (stale)" in exported(reported, "overview/data.csv")
    assert "binary (not run)" in exported(reported, "overview/unfinished.csv")
    assert not (reported.root / "reports/pages/experiments/binary.html").exists()


def test_a_second_build_elsewhere_gives_the_same_bytes(reported_once, reported):
    def files(project):
        folder = project.report.parent
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    shutil.rmtree(reported.root / "reports/pages")
    report.write(reported)
    assert files(reported) == files(reported_once)


def test_an_empty_project_has_a_report_that_says_what_to_do(empty):
    empty.dvc("repro")
    assert "No experiment has finished" in page(Project(empty.root), "index.html")


def test_resampling_is_shown_as_its_rows_were_written(reported_once):
    train_on = reported_once.params().experiments["trees"].train_on
    rows = pl.read_parquet(reported_once.encoded(train_on) / "train/rows.parquet").filter(label="U2R")
    shown = exported(reported_once, "experiments/trees/balance.csv")["U2R"]
    assert (int(shown["After resampling"]), int(shown["Of which synthetic"])) == (
        len(rows),
        rows["synthetic"].sum(),
    )
    assert "U2R" in exported(reported_once, "experiments/trees/quality.csv")


def test_the_audit_is_shown_as_text(reported):
    finding = {"title": "Duplicates", "text": "<b>40%</b> of the rows", "warning": True}
    write_json(
        reported.details("svm"), read_json(reported.details("svm")) | {"audit": {"findings": [finding]}}
    )
    report.write(reported)
    assert "&lt;b&gt;40%&lt;/b&gt; of the rows" in page(reported, "pages/experiments/svm.html")


def test_labels_stay_text_in_csv_and_latex(reported_once):
    table = exported(reported_once, "experiments/svm/confusion.csv")
    assert {HOSTILE[0], "'=1+1", HOSTILE[2]} <= table.keys() & table["Benign"].keys()
    latex = page(reported_once, "pages/experiments/svm/confusion.tex")
    assert r"\textbackslash{}input\{x\}\&50\%\_{[}\${]}" in latex
    lines = [line for line in latex.splitlines() if line.endswith(r"\\")]
    assert {len(re.findall(r"(?<!\\)&", line)) for line in lines} == {len(table)}


def test_metrics_from_another_run_than_the_details_are_not_reported(reported):
    shutil.copyfile(reported.metrics("binary"), reported.metrics("svm"))
    report.write(reported)
    assert "svm (not run)" in exported(reported, "overview/unfinished.csv")


def test_a_table_says_when_a_model_from_outside_the_paper_beats_it(reported):
    assert "On the same test rows" not in exported(reported, STRICT)["KNN"]["About"]
    with reported.edit() as document:
        plans.remove(document, "svm")
    report.write(reported)
    assert "On the same test rows, boosted + smote has" in exported(reported, STRICT)["KNN"]["About"]


def test_the_first_table_has_each_set_of_test_rows_and_rankings_are_named_by_split(reported_once):
    best = pl.read_csv(reported_once.root / "reports/pages/overview/best.csv")
    assert best["Experiments"].sum() == 6
    assert best["Data"].to_list() == ["mine (excerpt)"] * 3 + ["nsl-kdd (simulated)"]
    assert list(exported(reported_once, "overview/ranking-mine-strict.csv")) == list(
        ranking(reported_once, "svm")
    )
    assert (
        "under the strict protocol" in exported(reported_once, "overview/repeats.csv")["svm-2-folds"]["Data"]
    )


def test_the_command_beside_a_table_adds_just_what_it_lacks(reported):
    with reported.edit() as document:
        document["experiments"]["svm-random"]["seed"] = 3
    for stage in (train, evaluate):
        stage.run(reported, "svm-random")
    report.write(reported)
    commands = re.findall("<code>(nids paper add.*)</code>", page(reported, "pages/papers/cbf-ids.html"))
    before = reported.params()
    run(*shlex.split(next(each for each in commands if "random" in each)), cwd=reported.root)
    after = reported.params()
    added = [each for name, each in after.experiments.items() if name not in before.experiments]
    assert sorted(each.settings.model for each in added) == ["bilstm", "cnn3", "dnn", "knn"]
    assert {each.split for each in added} == {before.experiments["svm-random"].split}
    assert {each.settings.seed for each in added} == {3}


def test_rankings_of_a_changed_split_have_their_own_exports_and_the_fresh_is_first(reported):
    with reported.edit() as document:
        document["splits"]["mine-strict"]["split_seed"] = 5
    for stage, name in ((split, "mine-strict"), (encode, "mine-strict"), (train, "knn"), (evaluate, "knn")):
        stage.run(reported, name)
    report.write(reported)
    assert list(exported(reported, "overview/ranking-mine-strict.csv")) == ["knn"]
    assert set(exported(reported, "overview/ranking-mine-strict-stale.csv")) == {
        "svm (stale)",
        "trees (stale)",
    }
    assert "knn" in page(reported, "pages/overview/ranking-mine-strict.tex")
    assert "knn" not in page(reported, "pages/overview/ranking-mine-strict-stale.tex")
    index = page(reported, "index.html")
    assert index.index('id="best-knn"') < index.index('id="ranking-mine-strict-stale"')
    assert index.index("experiments/knn.html") < index.index('class="tag stale"')


def test_a_papers_table_names_its_untested_classes_and_its_kind_of_average(empty):
    project = Project(empty.root)
    for file in simulated(project.raw("cic"), "cicids2017", 1500).parent.iterdir():
        rows = file.read_bytes().splitlines(keepends=True)
        file.write_bytes(b"".join(row for row in rows if not re.search(b"Heartbleed|Patator|Bot", row)))
    plan = plans.plan(
        "cic", "cicflowmeter", "fast", {"model": "random-forest", "labels": "attack", "trees": 3}
    )
    with project.edit() as document:
        document["datasets"]["cic"] = {"source": "data/raw/cic", "origin": "cicids2017"}
        plans.write(document, "forest", plan)
    run_stages(project)
    tested = pl.read_parquet(project.predictions("forest"))["truth"].n_unique()
    for path in ("spe-acgan.html", "spe-acgan/years-cicids2017-1.csv", "spe-acgan/years-cicids2017-1.tex"):
        text = page(project, f"pages/papers/{path}")
        assert re.search(
            f"{15 - tested} of 15 classes are untested, with no test row: Bot, .*SSH-Patator", text
        )
        assert "cannot be compared with the published" in text and "are macro averages" in text


def test_a_table_whose_classes_are_all_tested_has_no_warning(reported_once):
    assert "untested" not in exported(reported_once, SIMULATED)["SVM"]["About"]


def test_a_removed_experiment_leaves_no_results(reported):
    remove_experiments(reported, ["svm"])
    report.write(reported)
    files = (path.relative_to(reported.root) for path in reported.root.glob("[rm][eo]*/**/*"))
    assert [path for path in files if {"svm", "svm-2-folds"} & {path.stem, *path.parts}] == []
    assert reported.metrics("svm-random").exists() and "experiments/svm.html" not in page(
        reported, "index.html"
    )


def test_removing_an_experiment_refreshes_the_report(trained):
    trained.nids("remove", "trees")
    assert "No experiment has finished" in page(trained, "index.html")
    assert not (trained.root / "reports/pages/experiments/trees.html").exists()


def latex(engine, preamble, tables, folder, ok=True):
    opening = r"\documentclass{article}\usepackage{booktabs,graphicx}" + preamble + r"\begin{document}"
    (folder / "all.tex").write_text(
        "\\clearpage\n".join([opening, *tables, r"\end{document}"]), encoding="utf-8"
    )
    return run(engine, "-draftmode", "-halt-on-error", "all.tex", cwd=folder, errors="replace", ok=ok).stdout


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_every_latex_export_compiles_and_fits_the_line_or_names_its_engine(reported_once, tmp_path):
    tables = [file.read_text(encoding="utf-8") for file in reported_once.root.glob("reports/pages/**/*.tex")]
    log = latex("pdflatex", "", [table for table in tables if CYRILLIC not in table], tmp_path)
    assert [width for width in map(float, re.findall(r"Overfull .hbox .([\d.]+)", log)) if width > 30] == []
    assert "multiply defined" not in log
    log = latex("pdflatex", "", [table for table in tables if CYRILLIC in table], tmp_path, ok=False)
    assert "This table needs LuaLaTeX or XeLaTeX" in log


@pytest.mark.skipif(not shutil.which("luaotfload-tool"), reason="LuaLaTeX is not installed")
def test_cyrillic_compiles_as_its_export_says(reported_once, tmp_path):
    table = page(reported_once, "pages/experiments/svm/confusion.tex")
    assert CYRILLIC in table
    preamble = re.findall(r"\\(?:usepackage|setmainfont)\{.*?\}", table)
    assert "Missing character" not in latex("lualatex", "".join(preamble), [table], tmp_path)
