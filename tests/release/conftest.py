import shutil

import pytest

from release.stopping import nids
from support import Workspace

PARAMS = """
simulated:
  a: {like: nsl-kdd, rows: 500}
  b: {like: kdd99, rows: 300}
datasets:
  a: {source: data/simulated/a}
  b: {source: data/simulated/b}
merges:
  ab: {first: a, second: b}
splits:
  s: {dataset: ab, labels: binary}
resamples:
  r: {split: s, sampler: smote-enn}
experiments:
  trees: {model: boosted, rounds: 3, split: s, train_on: r, code: pipeline/nidsline/detectors}
  net: {model: two-stage, epochs: 2, split: s, train_on: s, code: pipeline/nidsline/detectors}
repeats:
  twice: {experiment: trees, seeds: 2, split: s, train_on: r, code: pipeline/nidsline/detectors}
"""
STAGES = """simulate a, simulate b, clean a, clean b, validate a, validate b, merge ab, validate ab, split s,
encode s, resample r, train trees, train net, evaluate trees, evaluate net, repeat twice, report"""


@pytest.fixture(scope="session")
def every_stage_once(tmp_path_factory):
    """A project in which a stage of every kind has run, though not through DVC. Do not change it."""
    workspace = Workspace.create(tmp_path_factory.mktemp("stages") / "project")
    (workspace.root / "params.yaml").write_text(PARAMS)
    for stage in STAGES.split(","):
        ended = nids(workspace.root, "stage", *stage.split())
        assert ended.status == 0, ended.said
    return workspace


@pytest.fixture
def every_stage(every_stage_once, tmp_path):
    return Workspace(shutil.copytree(every_stage_once.root, tmp_path / "project", symlinks=True))
