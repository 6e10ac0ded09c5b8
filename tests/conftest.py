import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import logs
from support import Workspace

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run side by side
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
SLOWEST = ("test_manual.py", "test_upgrade.py", "test_pipeline.py", "test_review.py")


def pytest_collection_modifyitems(items):
    """So that no worker is left with a long file at the end."""
    items.sort(key=lambda item: item.path.name not in SLOWEST)


@pytest.fixture
def three_threads():
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real datasets, with a subfolder for each."""
    if "NIDSLINE_DATA" not in os.environ:
        pytest.skip("NIDSLINE_DATA is not set")
    return Path(os.environ["NIDSLINE_DATA"])


@pytest.fixture(scope="session")
def trained_once(tmp_path_factory):
    """A project with the dataset `kdd` and the finished experiment `trees`. Do not change it."""
    workspace = Workspace.create(tmp_path_factory.mktemp("trained") / "a project")
    workspace.nids("data", "add", "kdd", workspace.simulate("nsl-kdd", 2000))
    workspace.nids("train", "trees", "--dataset", "kdd", "--protocol", "official", "--set", "rounds=10")
    return workspace


@pytest.fixture
def trained(trained_once, tmp_path):
    """A copy of `trained_once`, with the files it was given, to change at will."""
    shutil.copytree(trained_once.root.parent, tmp_path, symlinks=True, dirs_exist_ok=True)
    return Workspace(tmp_path / trained_once.root.name)


@pytest.fixture
def empty(tmp_path):
    return Workspace.create(tmp_path / "project")


@pytest.fixture(scope="session")
def office_once(tmp_path_factory):
    """A committed project with Zeek logs as `office`, and the novelty model `odd`. Do not change it."""
    workspace = Workspace.create(tmp_path_factory.mktemp("office") / "project")
    log = logs.write(workspace.root.parent / "mon/conn.log", logs.office(6000))
    workspace.nids("data", "add", "office", log, "--label-all", "Benign")
    settings = ("--set", "prototypes=64", "--set", "validation_size=0.4")  # for a steady threshold
    workspace.nids("train", "odd", "--dataset", "office", "--model", "novelty", *settings)
    workspace.commit()
    return workspace


@pytest.fixture
def office(office_once, tmp_path):
    shutil.copytree(office_once.root.parent, tmp_path, symlinks=True, dirs_exist_ok=True)
    return Workspace(tmp_path / office_once.root.name)
