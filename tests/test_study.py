from dataclasses import replace

import pytest

from nidsline.detectors.settings import restore_settings
from nidsline.errors import UserError
from nidsline.project.folder import Project
from nidsline.project.settings import Split
from study import PAGE, RECORDS, claims, design, page, project, records


@pytest.fixture(scope="module")
def kept():
    return records.load(RECORDS)


def test_the_page_of_results_is_what_the_records_give(kept):
    assert PAGE.read_text(encoding="utf-8") == page.render(kept)


def test_each_experiment_has_a_record_on_real_data_with_its_settings(kept):
    plans = dict(design.experiments())
    assert kept.keys() == plans.keys()
    for name, plan in plans.items():
        record = kept[name]
        assert not (record.simulated or record.stale)
        split = Split(**record.lineage.find("split").settings)
        assert split == Split(dataset=plan.dataset, **plan.splitting.model_dump())
        settings = dict(record.lineage.find("train").settings)
        assert (settings.pop("recipe"), restore_settings(settings)) == (plan.recipe, plan.model)
        sampler = record.resample.settings["sampler"] if record.resample else None
        assert sampler == (plan.sampling and plan.sampling.sampler)


def test_a_verdict_needs_a_significant_gap(kept):
    def scoring(hits):
        details = {"classes": ["Benign", "Attack"], "confusion": [[hits, 1000 - hits], [1000 - hits, hits]]}
        return replace(kept["official-boosted"], metrics={"accuracy": hits / 1000}, details=details)

    verdicts = [
        claims.beats("", scoring(hits), {"a": scoring(900), "b": scoring(500)}).verdict
        for hits in (950, 905, 850)
    ]
    assert verdicts == [claims.HELD, claims.NOISE, claims.FAILED]
    assert [claims.reaches("{}", scoring(900), figure).verdict for figure in (91, 92)] == [
        claims.HELD,
        claims.FAILED,
    ]


def test_records_are_taken_from_a_project(trained_once, tmp_path):
    records.save(Project(trained_once.root), tmp_path)
    assert records.load(tmp_path)["trees"].metrics == trained_once.json("reports/metrics/trees.json")


def test_a_missing_dataset_is_named_before_any_work(tmp_path):
    (tmp_path / "nsl-kdd").mkdir()
    with pytest.raises(UserError, match="lacks: unsw-nb15"):
        project.prepare(tmp_path / "project", tmp_path)
    assert not (tmp_path / "project").exists()
