"""What `nids results` calls stale: the same as DVC does, though it asks DVC less."""

import shutil
import subprocess
from contextlib import chdir

import networkx
import pytest

from nidsline.files import remove, write_json
from nidsline.project.dvc import repository
from nidsline.project.dvc.status import stale_stages, status
from nidsline.project.folder import Project
from nidsline.stages import report
from report.running import add_damaged, page


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


CHANGES = {
    "setting": lambda project: replace(project.params_file, "rounds: 10", "rounds: 11"),
    "raw data": lambda project: replace(project.raw("kdd") / "KDDTest+.txt", "tcp", "udp"),
    "new file": lambda project: (project.raw("kdd") / "more.txt").write_text("0"),
    "suite": lambda project: (project.root / "expectations/kdd.json").write_text("{}"),
    "command": lambda project: replace(project.root / "dvc.yaml", "train ${key}", "train  ${key}"),
    "lock": lambda project: replace(project.root / "dvc.lock", "rounds: 10", "rounds: 11"),
    "metrics": lambda project: replace(project.metrics("trees"), '"accuracy": 0', '"accuracy":  0'),
    "no model": lambda project: remove(project.model("trees")),
}


def stale_by_dvc(project, allow_missing):
    with chdir(project.root), repository(project) as repo, repo.lock:
        graph = repo.index.graph
        stages = [stage for stage in graph if stage.addressing != "fingerprint"]
        changed = [stage for stage in stages if stage.changed(allow_missing, list(graph[stage]))]
        return {each.addressing for stage in changed for each in (stage, *networkx.ancestors(graph, stage))}


@pytest.mark.parametrize("change", CHANGES)
def test_each_change_is_noticed_as_dvc_notices_it(trained, change):
    project = Project(trained.root)
    assert report.refresh_report(project) <= {"report"}
    CHANGES[change](project)
    stale = report.refresh_report(project)
    assert "evaluate@trees" in stale and stale == stale_by_dvc(project, False) == report.refresh_report(
        project
    )
    assert stale_stages(project, allow_missing=True) == stale_by_dvc(project, True)


def test_dvc_is_not_asked_again_until_a_file_changes(trained, monkeypatch):
    project, asked = Project(trained.root), []
    monkeypatch.setattr(report, "status", lambda project: asked.append(project) or status(project))
    CHANGES["metrics"](project)
    trained.dvc("repro", "--force", "--single-item", "report")
    assert "evaluate@trees" in report.refresh_report(project) and not asked
    shutil.rmtree(project.pages)
    report.refresh_report(project)
    assert asked and page(project, "pages/datasets/kdd.html")


def test_a_running_stage_is_stale_only_while_it_runs(trained):
    project = Project(trained.root)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as writer:
        claim = {"write": {str(project.model("trees")): {"pid": writer.pid, "cmd": "dvc repro"}}}
        write_json(project.root / ".dvc/tmp/rwlock", claim)
        assert {"train@trees", "evaluate@trees"} == report.refresh_report(project) - {"report"}
    assert report.refresh_report(project) <= {"report"}


def test_a_dataset_that_stops_a_training_has_a_page_until_it_is_mended(trained):
    project = Project(trained.root)
    add_damaged(project, "torn", range(50, 241))
    report.refresh_report(project)
    assert "nids results" in trained.nids("train", "other", "--dataset", "torn", ok=False).stderr
    report.refresh_report(project)
    assert "80% of the records are damaged" in page(project, "pages/datasets/torn.html")
    replace(project.raw("torn") / "KDDTrain+.txt", "oops", "")
    report.refresh_report(project)
    assert "failed validation" not in page(project, "index.html")
