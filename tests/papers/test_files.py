"""The papers' files are well-formed, and their figures are consistent with each other."""

import pytest

from nidsline import formats, papers
from nidsline.data.catalog import CATALOG
from nidsline.detectors.settings import settings_type
from nidsline.experiments.plans import split_defaults
from nidsline.formats.base import key
from nidsline.resampling.settings import Sampling
from nidsline.splitting.settings import Splitting

each_paper = pytest.mark.parametrize("paper", [*map(papers.load, papers.NAMES)], ids=papers.NAMES)


def cells(paper):
    return [cell for table in paper.tables.values() for grid in table.grids for cell in grid.cells]


@each_paper
def test_every_setting_belongs_to_a_model_or_its_rows(paper):
    """A cell passes over settings that its model lacks, so a misspelt one would go unnoticed."""
    kinds = [Splitting, Sampling, *(settings_type(run.settings["model"]) for run in paper.runs())]
    assert paper.defining <= {name for kind in kinds for name in kind.model_fields}


@each_paper
def test_cells_share_a_run_exactly_when_their_settings_are_equal(paper):
    runs = [cell.run for cell in cells(paper)]
    for run in paper.runs():
        alike = [other for other in runs if (other.dataset, other.folds) == (run.dataset, run.folds)]
        assert all((other == run) == (other.settings == run.settings) for other in alike)


@each_paper
def test_every_class_in_a_table_is_one_of_its_dataset(paper):
    for cell in cells(paper):
        dataset = cell.run.dataset
        format = formats.named(CATALOG[(paper.datasets[dataset].merge or [dataset])[0]].format)
        classes = {key(name) for each in format.classes.values() for name in each}
        others = {"", "macro", "weighted", "attacks", "forecast", "persistence"}
        assert key(cell.of) in {*classes, *others, *map(key, cell.run.settings.get("groups", ()))}


def test_published_f1_follows_from_the_precision_and_recall_in_its_cells():
    """Figures in the wrong column or row would break this."""
    for grid in papers.load("cbf-ids").tables["classes"].grids:
        printed = {(cell.run, cell.of, cell.score): float(cell.published) for cell in grid.cells}
        for run, name, _ in printed:
            precision, recall, f1 = (printed[run, name, score] for score in ("precision", "recall", "f1"))
            assert f1 == pytest.approx(2 * precision * recall / (precision + recall), abs=0.02)


def test_published_counts_of_the_merge_are_the_sum_of_its_years():
    for row in papers.load("spe-acgan").tables["merge"].grids[0].rows.values():
        first, second, merged = (int(cell.published.replace(",", "")) for cell in row)
        assert first + second == merged


def test_a_papers_models_are_in_its_tables_and_in_no_other_papers():
    listed = [model for name in papers.NAMES for model in papers.load(name).models]
    assert len(listed) == len(set(listed))
    for paper in map(papers.load, papers.NAMES):
        assert {run.settings["model"] for run in paper.runs()} == set(paper.models)


def test_the_paper_recipe_splits_as_the_models_paper_does():
    assert split_defaults("cbf-ids", "paper", "cicflowmeter")["include"] == ["dst_port"]
    assert "include" not in split_defaults("cbf-ids", "paper", "nsl-kdd")
    assert split_defaults("boosted", "paper", "cicflowmeter") == {"protocol": "random", "scaling": "min-max"}
    hrc = Splitting(**split_defaults("hrc", "paper", "awid3"))
    assert hrc.protocol == "temporal"
    assert (1 - hrc.test_size) * hrc.validation_size == pytest.approx(hrc.test_size)
    assert len({formats.named("awid3").match(name) for name in hrc.features} - {None}) == 10


def test_the_fast_recipe_uses_no_identifier():
    assert split_defaults("cbf-ids", "fast", "cicflowmeter") == {"protocol": "strict", "scaling": "log"}
    assert split_defaults("hrc", "fast", "awid3") == {"protocol": "temporal", "scaling": "log"}
