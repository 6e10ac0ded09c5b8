import shutil

import pytest

from nidsline.errors import UserError
from nidsline.experiments import plans
from nidsline.project.folder import SHIPPED, Project
from support import Workspace, simulated

PARAMS = """\
simulated: {}
datasets:
  kdd: {source: raw}  # mine
merges: {}
splits:
  one: {dataset: kdd}
  two: {dataset: kdd, protocol: random}
resamples:
  more: {split: two, sampler: smote}
experiments:
  # the first try
  trees: {split: one, train_on: one, code: pipeline/nidsline/detectors}
repeats: {}
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "params.yaml").write_text(PARAMS)
    shutil.copy(SHIPPED / "dvc.yaml", tmp_path)
    simulated(tmp_path / "raw")
    return Project(tmp_path)


def write(project, name, recipe="fast", base=None, **settings):
    with project.edit() as document:
        plans.write(document, name, plans.plan("kdd", "nsl-kdd", recipe, settings, base))
    return project.params()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "train_on: one",
            "train_on: one, ronuds: 3",
            r"trees.ronuds is not a setting. Did you mean 'rounds'",
        ),
        ("train_on: one", "train_on: one, rounds: many", r"trees.rounds: .* not 'many'"),
        ("train_on: one", "train_on: more", r"trees.train_on is 'more', whose rows could be test rows"),
        ("train_on: one", "train_on: one, model: 'mine:Net', epochs: 1", r"trees.code must be mine.py"),
        ("train_on: one", "train_on: one, model: hrc", "needs the temporal protocol"),
        ("protocol: random", "protocol: shuffled", r"two.protocol: .*'strict'"),
        ("one: {dataset: kdd}", "one: {dataset: kd}", "no dataset 'kd' in params.yaml. Did you mean 'kdd'"),
        ("  trees:", "  a;b:", "cannot be a name"),
        ("merges: {}", "merges: {", "line .* is not valid YAML"),
        ("merges: {}", "merges: [a]", "`merges` must hold entries by name"),
    ],
)
def test_a_mistake_is_named(project, old, new, message):
    project.params_file.write_text(PARAMS.replace(old, new))
    with pytest.raises(UserError, match=message):
        project.params()


def test_matching_entries_are_shared_and_comments_kept(project):
    params = write(project, "net", model="cbf-ids", protocol="random", sampler="smote")
    assert (params.experiments["net"].train_on, list(params.splits)) == ("more", ["one", "two"])
    assert all(comment in project.params_file.read_text() for comment in ("# mine", "# the first try"))


def test_amending_keeps_other_settings_and_drops_what_is_no_longer_used(project):
    params = write(project, "net", "paper", model="cbf-ids", sampler="rus", seed=3, epochs=2)
    params = write(project, "net", "paper", plans.plan_of(params, "net"), split_seed=1, sampler="none")
    net = params.experiments["net"]
    assert (net.settings.epochs, net.settings.batch_size, net.settings.seed) == (2, 32, 3)
    assert (params.splits[net.split].scaling, len(params.splits), list(params.resamples)) == (
        "min-max",
        3,
        ["more"],
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "epoch=3", "--model", "cbf-ids"], "Did you mean 'epochs'"),
        (["--set", "epochs"], "KEY=VALUE"),
        (["--set", "false_alarm_budget=5"], "less than 1"),
        (["--model", "xgb"], "There is no model 'xgb'"),
        (["--model", "mine:Net"], "needs the file mine.py"),
    ],
)
def test_a_mistyped_command_changes_nothing(project, arguments, message):
    done = Workspace(project.root).nids("train", "x", "--dataset", "kdd", *arguments, ok=False)
    assert message in done.stderr and len(done.stderr.splitlines()) == 1
    assert project.params_file.read_text() == PARAMS


@pytest.mark.slow
def test_a_missing_or_blank_section_is_an_empty_one(office):
    path = office.root / "params.yaml"
    path.write_text(path.read_text().replace("merges: {}\n", "").replace("repeats: {}\n", ""))
    office.dvc("repro")
    path.write_text(path.read_text().replace("resamples: {}", "resamples:  # none yet"))
    office.nids("repeat", "odd", "--seeds", "2")
    office.dvc("status", "--quiet")
