"""`nids paper list` and `nids paper add`."""

import re
import shutil

import pytest

from nidsline import papers
from nidsline.errors import UserError
from nidsline.experiments.papers import add, placements
from nidsline.project.folder import PACKAGE, Project
from support import Workspace, run, simulated


@pytest.fixture(scope="module")
def blank(tmp_path_factory):
    return Workspace.create(tmp_path_factory.mktemp("blank") / "project")


@pytest.fixture
def workspace(blank, tmp_path):
    return Workspace(shutil.copytree(blank.root, tmp_path / "project", symlinks=True))


@pytest.fixture
def project(workspace):
    return Project(workspace.root)


def give(project, name, like, **entry):
    """A dataset of the user's own files."""
    simulated(project.raw(name), like, 200)
    with project.edit() as document:
        document["datasets"][name] = {"source": f"data/raw/{name}", **entry}


def test_the_list_has_the_number_of_stages_that_each_table_adds(project):
    listed = [line.split()[:3] for line in run("nids", "paper", "list").stdout.splitlines()[1:-2]]
    assert {paper for paper, *_ in listed} == set(papers.NAMES)
    empty = project.params_file.read_text()
    for paper, table, size in listed:
        project.params_file.write_text(empty)
        assert len(add(project, paper, table)) == int(size), (paper, table)


@pytest.mark.parametrize("recipe", ["fast", "paper"])
@pytest.mark.parametrize("paper", papers.NAMES)
def test_every_cell_is_written_and_then_recognised(project, paper, recipe):
    add(project, paper, recipe=recipe)
    placed = [each for each in placements(project.params(), {}) if each.paper == paper]
    exact = [each.run for each in placed if not each.split and not each.training]
    assert sorted(exact, key=repr) == sorted(papers.load(paper).runs(), key=repr)


def test_a_missing_dataset_is_simulated_and_dvc_knows_the_stages(workspace):
    done = workspace.nids("paper", "add", "spe-acgan", "--table", "merge")
    assert "cicids2018 as a simulation" in done.stderr
    assert "the merge of cicids2017 and cicids2018" in done.stderr
    (stage,) = [line.split()[0] for line in done.stdout.splitlines() if "@" in line]
    assert stage in workspace.dvc("stage", "list", "--name-only").stdout.split()


def test_adding_again_changes_nothing_and_tables_share_their_work(project):
    losses = add(project, "adfcnn-bilstm", "losses")
    ablations = add(project, "adfcnn-bilstm", "ablations")
    folds = add(project, "adfcnn-bilstm", "folds", "unsw-nb15")
    written, params = project.params_file.read_text(), project.params()
    assert len(set(losses) & set(ablations)) == 1
    assert (len(params.splits), len(params.resamples)) == (2, 2)  # multi-class and binary
    assert sorted(params.repeats[stage.removeprefix("repeat@")].folds for stage in folds[::2]) == [
        2,
        4,
        6,
        8,
        10,
    ]
    assert add(project, "adfcnn-bilstm", "folds", "unsw-nb15") == folds
    assert add(project, "adfcnn-bilstm", "losses") == losses
    assert project.params_file.read_text() == written


def test_a_users_experiment_is_reused_if_equal_and_kept_if_not(workspace, project):
    add(project, "cbf-ids", "losses", "nsl-kdd")
    workspace.nids("train", "mine", "--dataset", "nsl-kdd", "--model", "svm", "--no-run")
    workspace.nids("train", "cbf-ids-nsl-kdd", "--set", "epochs=1", "--no-run")
    before = project.params().experiments
    stages = add(project, "cbf-ids", dataset="nsl-kdd")
    assert {"evaluate@mine", "evaluate@cbf-ids-nsl-kdd-2"} <= set(stages)
    assert "evaluate@cbf-ids-nsl-kdd" not in stages
    assert before.items() <= project.params().experiments.items()


def test_a_users_repeat_is_kept(project):
    name = add(project, "adfcnn-bilstm", "folds", "nsl-kdd")[0].removeprefix("repeat@")
    with project.edit() as document:
        document["repeats"][name]["seeds"] = 3
    assert f"repeat@{name}" not in add(project, "adfcnn-bilstm", "folds", "nsl-kdd")
    assert project.params().repeats[name].seeds == 3


def test_settings_go_to_the_cells_that_have_them(workspace, project):
    options = ["--protocol", "random", "--set", "epochs=2", "--set", "max_rows=500"]
    workspace.nids("paper", "add", "cbf-ids", "--table", "baselines", "--dataset", "nsl-kdd", *options)
    params = project.params()
    (split,) = params.splits.values()
    assert (split.protocol, split.max_rows, split.scaling) == ("random", 500, "log")
    epochs = [getattr(each.settings, "epochs", None) for each in params.experiments.values()]
    assert epochs == [None, None, 2, 2, 2]


def test_a_table_added_again_names_the_first_try_which_one_command_removes(workspace, project):
    command = "paper", "add", "cbf-ids", "--table", "losses", "--dataset", "nsl-kdd"
    assert "nids remove" not in workspace.nids(*command).stdout
    first = list(project.params().experiments)
    assert f"also train {', '.join(first)}," in workspace.nids(*command, "--set", "epochs=1").stdout
    workspace.nids("remove", *first, "unknown", ok=False)
    assert len(project.params().experiments) == 6
    workspace.nids("remove", *first)
    assert [each.settings.epochs for each in project.params().experiments.values()] == [1, 1, 1]


def test_the_paper_recipe_follows_the_dataset(project):
    add(project, "adfcnn-bilstm", "headline", recipe="paper")
    params = project.params()
    rates = {params.splits[e.split].dataset: e.settings.learning_rate for e in params.experiments.values()}
    assert rates == {"nsl-kdd": 5e-4, "unsw-nb15": 5e-4, "cicddos2019": 1e-3}


@pytest.mark.parametrize("entry", [{"origin": "cicids2017"}, {}], ids=["origin", "format"])
def test_a_dataset_of_any_name_gets_the_papers_subset(project, entry):
    give(project, "week", "cicids2017", **entry)
    add(project, "two-stage", "headline", "week")
    params = project.params()
    assert [(split.dataset, split.classes) for split in params.splits.values()] == [
        ("week", ["Benign", "PortScan"])
    ]
    assert not params.simulated


def test_a_merge_of_unknown_origin_is_recognised_by_its_format(workspace, project):
    give(project, "old", "cicids2017")
    give(project, "new", "cicids2018")
    workspace.nids("data", "merge", "both", "old", "new")
    assert add(project, "spe-acgan", "counts", "both") == ["evaluate@spe-acgan-both-spe-acgan-random-forest"]


def test_real_data_is_preferred_and_a_name_alone_is_not_trusted(project):
    add(project, "two-stage", "headline", "cicids2017")
    give(project, "week", "cicids2017", origin="cicids2017")
    give(project, "cicids2018", "nsl-kdd")
    add(project, "spe-acgan", "merge")
    params = project.params()
    merge = params.merges["cicids-17-18"]
    assert merge.first == "week"
    assert params.simulated[merge.second].like == "cicids2018"
    assert params.datasets["cicids2018"].source == "data/raw/cicids2018"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"paper": "cbf"}, "Choose from: cbf-ids"),
        ({"paper": "hrc", "table": "losses"}, "Choose from: classes"),
        ({"paper": "hrc", "dataset": "awid"}, "Did you mean 'awid3'"),
        ({"paper": "hrc", "recipe": "slow"}, "fast or paper"),
        ({"paper": "hrc", "settings": {"protocol": "random"}}, "needs the temporal protocol"),
        ({"paper": "cbf-ids", "settings": {"epoch": 1}}, "Did you mean 'epochs'"),
        ({"paper": "cbf-ids", "settings": {"loss": "focal"}}, "tells the cells"),
        ({"paper": "cbf-ids", "dataset": "other-year"}, "not known to be one of them"),
        ({"paper": "spe-acgan", "dataset": "either-year"}, "`origin`"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(project, arguments, message):
    give(project, "other-year", "cicids2018", origin="cicids2018")
    give(project, "either-year", "cicids2018")
    before = project.params_file.read_text()
    with pytest.raises(UserError, match=message):
        add(project, **arguments)
    assert project.params_file.read_text() == before


def test_a_new_project_has_each_papers_headline(project):
    default = (PACKAGE / "project/params.yaml").read_text()
    project.params_file.write_text(default)
    placed = [each for each in placements(project.params(), {}) if not each.run.folds]
    assert [(p.paper, p.experiment, p.split, p.training) for p in placed] == [
        (n, n, {}, {}) for n in papers.NAMES
    ]


def test_a_new_projects_comments_stay_with_their_sections(project):
    project.params_file.write_text((PACKAGE / "project/params.yaml").read_text())
    comments = re.findall(r"^\w+:\n(?: *#.*\n)+", project.params_file.read_text(), re.MULTILINE)
    add(project, "adfcnn-bilstm")
    with project.edit() as document:
        del document["simulated"]["nsl-kdd"]  # as fetching it does
    text = project.params_file.read_text()
    assert all(comment in text for comment in comments)
    assert "".join(comments).count("#") == text.count("#") > 0
