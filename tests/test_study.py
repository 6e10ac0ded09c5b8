from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from nidsline.detectors.settings import restore_settings
from nidsline.errors import UserError
from nidsline.evaluation import metrics
from nidsline.experiments.plans import plan, plan_of
from nidsline.project.settings import Split
from study import PAGE, RECORDS, design, explanations, incidents, page, project, records, verdicts, versions
from study.claims import Comparison, Figure
from study.experiments import SEEDS, Experiment
from study.records import Record
from study.verdicts import FAILED, HELD, NOISE, UNTESTED
from support import simulated

OWN, RIVAL, OTHER = (Experiment(name, design.BOOSTED.plan, 1) for name in ("own", "rival", "other"))


def record(*errors, attacks=(500, 500), whole=2000, simulated=False):
    """A run for each number of false alarms, among 1,000 benign rows."""
    runs = []
    for count in errors:
        matrix = np.diag([1000, *attacks])
        matrix[0, :2] = 1000 - count, count
        scores = {name: float(value) for name, value in metrics.overall(matrix).items()}
        runs.append(scores | {"classes": ["Benign", "A", "B"], "confusion": matrix.tolist()})
    clean = {"stage": "clean", "name": "data", "rows": {"kept": 2000}, "origin": {"rows": whole}}
    return Record(runs, steps=[clean | {"simulated": simulated}])


def figure(published, measured, score="accuracy", **fields):
    claim = Figure("", replace(OWN, published={score: published}, **fields), score)
    return verdicts.decide(claim, {"own": measured})


def test_the_page_of_results_is_what_the_records_give():
    assert PAGE.read_text(encoding="utf-8") == page.render(*records.load(RECORDS))


def test_each_experiment_has_a_record_on_real_data_with_its_settings():
    kept, _ = records.load(RECORDS)
    assert kept.keys() == {each.name for each in design.EXPERIMENTS}
    for each in design.EXPERIMENTS:
        lineage, wanted = kept[each.name].lineage, each.plan
        assert len(kept[each.name].runs) == each.seeds
        assert not any(step.simulated for step in lineage)
        assert Split(**lineage.split.settings) == Split(
            dataset=wanted.dataset, **wanted.splitting.model_dump()
        )
        settings = dict(lineage.training.settings)
        assert (settings.pop("recipe"), restore_settings(settings)) == (wanted.recipe, wanted.model)
        resample = lineage.find("resample")
        assert (resample and resample.settings["sampler"]) == (wanted.sampling and wanted.sampling.sampler)


def test_no_run_is_trained_twice_and_the_longest_is_first():
    plans = design.plans(design.EXPERIMENTS)
    assert [(a, b) for a, b in combinations(plans, 2) if plans[a] == plans[b]] == []
    assert next(iter(plans.values())) == design.CBF_OWN_RECIPE.plan


def test_a_name_stands_for_one_plan():
    plans = {each.name: each.plan for each in design.EXPERIMENTS}
    named = [each for section in design.SECTIONS for each in section.experiments()]
    assert all(plans[each.name] == each.plan for each in named)


def test_a_seed_changes_the_model_and_the_resampling_but_not_the_split():
    plans = [each for _, each in design.ADFCNN.plans()]
    assert [(each.model.seed, each.sampling.seed) for each in plans] == [(0, 0), (1, 1), (2, 2)]
    assert all(each.splitting == design.ADFCNN.plan.splitting for each in plans)


def test_rivals_have_three_seeds_on_the_same_rows():
    for claim in design.COMPARISONS:
        sides = [claim.experiment, *claim.rivals.values()]
        assert {each.seeds for each in sides} == {SEEDS}
        assert all(each.plan.splitting == claim.experiment.plan.splitting for each in sides)


def test_hrc_is_judged_with_true_labels():
    [claims] = (section.claims for section in design.SECTIONS if section.paper == "hrc")
    assert {claim.experiment.plan.model.true_labels for claim in claims if claim.experiment} == {True}


def test_the_options_on_the_page_give_their_experiments():
    for options, experiment in design.NSL_KDD.items():
        words = options.replace("--set ", "").replace("=", " ").replace("--", "").split()
        pairs = zip(words[::2], words[1::2], strict=True)
        settings = {key: float(value) if value[0].isdigit() else value for key, value in pairs}
        assert plan("nsl-kdd", "nsl-kdd", "fast", settings) == experiment.plan


@pytest.mark.parametrize(
    ("published", "errors", "outcome"),
    [
        (0.94, (99, 100, 101), HELD),
        (0.955, (99, 100, 101), NOISE),  # of the test rows
        (0.98, (99, 100, 101), FAILED),
        (0.98, (100, 70, 130), NOISE),  # of the seeds
    ],
)
def test_a_figure_allows_for_test_rows_and_for_seeds(published, errors, outcome):
    assert figure(published, record(*errors)).outcome == outcome


def test_a_figure_that_the_data_cannot_decide_is_not_tested():
    runs = 99, 100, 101
    found = {
        "lack the data": verdicts.decide(Figure("", None), {}),
        "part of the data": figure(0.5, record(*runs, whole=2001)),
        "only part": figure(0.5, record(*runs, whole=None)),
        "capped": figure(0.5, record(*runs), capped=True),
        "simulated": figure(0.5, record(*runs, simulated=True)),
        "seeds": figure(0.5, record(99, 100)),
        "one test row": figure(0.9497, record(*runs)),
        "990 of the 1,000": figure(0.5, record(*runs, attacks=(990, 10)), "macro_f1"),
    }
    for reason, verdict in found.items():
        assert verdict.outcome == UNTESTED and reason in verdict.reason


def test_a_class_of_one_row_moves_the_macro_f1_by_its_whole_share():
    matrix = np.diag([100_000, 100_000, 100_000, 1])
    assert verdicts.one_row(matrix, "macro_f1") == pytest.approx(1 / 4, abs=1e-4)
    assert verdicts.one_row(matrix, "accuracy") == pytest.approx(1 / 300_001)


@pytest.mark.parametrize(
    ("errors", "tests", "outcome"),
    [
        (150, ("worse", "worse"), HELD),
        (110, ("within noise", "worse"), NOISE),
        (50, ("better", "worse"), FAILED),
        (100, ("same", "worse"), UNTESTED),
    ],
)
def test_a_comparison_must_hold_against_every_rival(errors, tests, outcome):
    claim = Comparison("", OWN, {"the rival": RIVAL, "another": OTHER})
    found = {"own": record(100, 100, 100), "rival": record(*[errors] * 3), "other": record(300, 300, 300)}
    found["own"].comparisons[claim.key] = [{"verdict": each, "interval": [0, 0.01]} for each in tests]
    verdict = verdicts.decide(claim, found)
    assert verdict.outcome == outcome and "for the rival" in verdict.measured


def test_the_commonest_mistakes_are_named():
    run = {"classes": ["Benign", "DoS", "Probe"], "confusion": [[900, 1, 0], [3, 500, 2000], [0, 0, 9]]}
    assert explanations.mistakes(run, 1) == "Of its 2,004 errors, 2,000 are DoS called Probe."


def test_records_from_two_versions_of_the_code_give_no_page():
    now = versions.current()
    assert versions.single(now * 2) == versions.single(now) != versions.single(now[1:])
    with pytest.raises(UserError, match="several versions of the code of: train"):
        page.render({"old": Record([], code=["train 0123456789ab"])}, {"code": now})


def test_a_case_fails_if_its_attacker_is_missed_or_outranked():
    case = incidents.Case("", [], attacker="10.0.0.1")
    own, other = ({"host": f"10.0.0.{n}", "severity": "high", "kind": "scan", "peers": []} for n in (1, 2))
    outcomes = [incidents.outcome(case, found) for found in ([own, other], [other, own], [other])]
    assert [(each["passed"], each["attacker"]) for each in outcomes] == [
        (True, "1: high scan"),
        (False, "2: high scan"),
        (False, "not listed"),
    ]


def test_a_missing_dataset_is_named(tmp_path):
    (tmp_path / "nsl-kdd").mkdir()
    with pytest.raises(UserError, match="lacks: unsw-nb15"):
        project.check_folders(tmp_path, design.DATASETS)


@pytest.mark.slow
def test_a_small_study_runs_resumes_and_is_recorded(tmp_path):
    def small(name, **settings):
        return Experiment(name, plan("nsl-kdd", "nsl-kdd", "fast", settings), seconds=1, seeds=2)

    simulated(tmp_path / "data/nsl-kdd", rows=2000)
    own = replace(small("own", rounds=20), seconds=2, relabel="neptune")
    rival = small("rival", model="naive-bayes", smoothing=1e9)  # which calls every row benign
    claim, plans = Comparison("", own, {"rival": rival}), design.plans([rival, own])
    study = project.prepare(tmp_path / "study", tmp_path / "data", design.plans([own]))
    project.run(study)
    trained = (study.model("own-seed-1") / "run.json").stat().st_mtime_ns
    project.run(project.prepare(study.root, tmp_path / "data", plans))
    assert (study.model("own-seed-1") / "run.json").stat().st_mtime_ns == trained
    assert {name: plan_of(study.params(), name) for name in study.params().experiments} == plans

    taken = records.take(study, [own, rival], [claim])
    records.save(taken, {"code": []}, tmp_path / "records")
    assert records.load(tmp_path / "records") == (taken, {"code": []})
    assert set(taken["own"].code) < set(versions.current())
    [test] = taken["own"].comparisons[claim.key]
    gap = taken["rival"].mean("accuracy") - taken["own"].mean("accuracy")
    assert test["verdict"] == "worse" and np.mean(test["interval"]) == pytest.approx(gap)
    assert taken["own"].mean("relabelled_accuracy") < taken["own"].mean("accuracy")
