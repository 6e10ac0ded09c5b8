import json
import re
import shutil

import pytest

from nidsline.project.folder import Project
from orchestration.watching import started, until


@pytest.mark.slow
def test_a_cluster_of_one_thread_makes_the_fits_and_gives_the_local_trials(trained, server, tmp_path):
    found, local = tmp_path / "scheduler.json", ("--host", "127.0.0.1", "--no-dashboard")
    local += ("--dashboard-address", "127.0.0.1:0", "--scheduler-file", found)
    options = ("--no-nanny", "--nthreads", 1, "--local-directory", tmp_path, *local)
    with (
        started(tmp_path / "scheduler", "dask", "scheduler", "--port", 0, *local),
        started(tmp_path / "worker", "dask", "worker", *options) as worker,
    ):
        until(lambda: found.exists() and found.read_text().rstrip().endswith("}"))
        address = json.loads(found.read_text())["address"]
        trained.nids("tune", "trees", "--trials", 2, "--set", "prune=false", "--scheduler", address)
    assert len(re.findall(r"tune@trees \| .*\(reused\)", worker.log.read_text())) == 2
    assert (trained.root / "reports/metrics/trees-tuned.json").exists()
    on_cluster = trained.json("reports/tuning/trees.json")["trials"]
    shutil.rmtree(Project(trained.root).trials("trees"))
    trained.nids("stage", "tune", "trees")
    assert trained.json("reports/tuning/trees.json")["trials"] == on_cluster
