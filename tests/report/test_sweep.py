"""Every table runs to its page on simulated data: one cell of each, or all with NIDSLINE_SWEEP=1."""

import os

import pytest

from nidsline import papers
from nidsline.experiments import plans
from nidsline.experiments.papers import add, placements
from nidsline.project.folder import Project
from report.running import exported, run_stages
from support import Workspace

WHOLE = bool(os.environ.get("NIDSLINE_SWEEP"))
QUICK = {
    "cbf-ids": {},
    "adfcnn-bilstm": {"smote_cap": 60},
    "hrc": {"max_windows": 32, "classifier_epochs": 1, "rounds": 3},
    "two-stage": {"pretrain_epochs": 1, "finetune_epochs": 1, "folds": 2},
    "spe-acgan": {"trees": 5, "gan_steps": 5, "spe_rounds": 2},
}
STREAM_ROWS = 4000  # so that each capture's test rows outlast the look-back


def keep_only(project, runs):
    placed = [each for each in placements(project.params(), {}) if each.run in runs]
    folds = {(each.experiment, each.run.folds) for each in placed}
    with project.edit() as document:
        for name, repeat in list(document["repeats"].items()):
            if (repeat["experiment"], repeat["folds"]) not in folds:
                del document["repeats"][name]
        for name in document["experiments"].keys() - {each.experiment for each in placed}:
            plans.remove(document, name)
        used = {split["dataset"] for split in document["splits"].values()}
        used |= {parent for merge in document["merges"].values() for parent in merge.values()}
        for name in document["datasets"].keys() - used:
            del document["datasets"][name], document["simulated"][name]


@pytest.mark.parametrize("name", papers.NAMES)
@pytest.mark.slow
def test_each_table_is_measured_and_kept_apart_from_the_published(name, tmp_path):
    project, paper = Project(Workspace.create(tmp_path / "project").root), papers.load(name)
    add(project, name, settings={"epochs": 1} | QUICK[name])
    runs = paper.runs() if WHOLE else [paper.runs(table)[0] for table in paper.tables]
    keep_only(project, runs)
    with project.edit() as document:
        for simulation in document["simulated"].values():
            simulation["rows"] = STREAM_ROWS if name == "hrc" else 600
    run_stages(project)

    for key, table in paper.tables.items():
        numbers = 0
        for grid in (grid for grid in table.grids if any(cell.run in runs for cell in grid.cells)):
            stem = f"papers/{name}/{key}-{grid.dataset}"
            published = exported(project, f"{stem}-1.csv") if grid.source else {}
            measured = exported(project, f"{stem}-{1 + bool(published)}-simulated.csv")
            for heading, row in grid.rows.items():
                assert list(measured[heading]) == ["", *table.columns, "About"]
                for column, cell in zip(table.columns, row, strict=True):
                    shown = measured[heading][column]
                    assert (shown not in ("", "not run")) == bool(cell and cell.run in runs)
                    numbers += shown not in ("", "not run", "n/a") and float(shown) > 0
                    if cell and cell.published:
                        pair = [
                            published[heading][f"{column} ({kind})"] for kind in ("measured", "published")
                        ]
                        assert pair == ["not run", cell.published]
        assert numbers, key
