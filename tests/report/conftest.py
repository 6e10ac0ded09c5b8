import shutil

import pytest

from nidsline.datasets import sources
from nidsline.experiments import papers, plans
from nidsline.project.folder import Project
from report.running import CYRILLIC, HOSTILE, LONG, run_stages
from support import Workspace, simulated


@pytest.fixture(scope="session")
def reported_once(tmp_path_factory):
    """Experiments on files that pass for real (`mine`) and on a simulation. Do not change it."""
    project = Project(Workspace.create(tmp_path_factory.mktemp("reported") / "a project").root)
    file = simulated(project.raw("mine"), "nsl-kdd", 1500)
    for known, label in zip(("smurf", "satan", "ipsweep"), HOSTILE, strict=True):
        file.write_text(file.read_text().replace(known, label))
    file.write_text(file.read_text().replace("portsweep", LONG).replace("teardrop", CYRILLIC))
    with project.edit() as document:
        document["datasets"]["mine"] = {"source": "data/raw/mine", "origin": "nsl-kdd"}
        document["datasets"]["nsl-kdd"] = {"source": "data/simulated/nsl-kdd"}
        document["simulated"]["nsl-kdd"] = {"rows": 600}

    def write(name, dataset, **settings):
        plan = plans.plan(dataset, sources.format_of(project, dataset), "fast", settings)
        with project.edit() as document:
            plans.write(document, name, plan)

    write("svm", "mine", model="svm")
    write("knn", "mine", model="knn", neighbours=200)
    write("trees", "mine", rounds=10, sampler="smote")
    write("binary", "mine", rounds=10, labels="binary")
    write("svm-random", "mine", model="svm", protocol="random")
    write("svm-simulated", "nsl-kdd", model="svm")
    with project.edit() as document:
        plans.write_repeat(document, "svm", 2, 1)
    run_stages(project)
    papers.add(project, "cbf-ids", "baselines", "mine")
    Workspace(project.root).nids("stage", "report")
    return project


@pytest.fixture
def reported(reported_once, tmp_path):
    return Project(shutil.copytree(reported_once.root, tmp_path / "project", symlinks=True))
