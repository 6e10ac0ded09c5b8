import json
import shutil
import signal
import socket
import textwrap
from contextlib import ExitStack

import pytest
from ruamel.yaml import YAML

from orchestration.watching import descendants, gone, started, until

METRICS = "reports/metrics/trees.json"


def forget(project, *kinds):
    """So that training, evaluation and these stages must really run again."""
    for path in (".dvc/cache/runs", "reports/metrics", "models"):
        shutil.rmtree(project.root / path)
    lock, kinds = YAML().load(project.root / "dvc.lock"), ("train", "evaluate", *kinds)
    lock["stages"] = {name: stage for name, stage in lock["stages"].items() if not name.startswith(kinds)}
    YAML().dump(lock, project.root / "dvc.lock")


def add_stages(project, stages):
    with (project.root / "dvc.yaml").open("a") as file:
        file.write(textwrap.indent("".join(f"{k}: {json.dumps(v)}\n" for k, v in stages.items()), "  "))


def test_a_flow_gives_what_dvc_repro_gave(trained, trained_once, server):
    forget(trained, "split", "encode", "report")  # which an equal training time would leave fresh
    done = trained.nids("run")
    assert trained.json(METRICS) == trained_once.json(METRICS)
    trained.dvc("status", "--quiet")
    assert "trees" in done.stdout
    assert "clean@kdd" not in done.stderr

    ran = {"split@kdd-official", "encode@kdd-official", "train@trees", "evaluate@trees", "report"}
    server.find(
        "task_runs", lambda runs: ran <= {run["name"] for run in runs if run["state_type"] == "COMPLETED"}
    )
    server.find("logs", lambda logs: any("attacks detected" in log["message"] for log in logs))
    artifacts = server.find("artifacts", bool, artifacts={"key": {"any_": ["evaluate-trees"]}})
    assert json.loads(artifacts[0]["data"])[0]["macro_f1"] == trained.json(METRICS)["macro_f1"]


@pytest.mark.slow
def test_a_dask_worker_killed_mid_stage_loses_nothing(trained, trained_once, server, tmp_path):
    forget(trained)
    found, local = tmp_path / "scheduler.json", ("--host", "127.0.0.1", "--no-dashboard")
    local += ("--dashboard-address", "127.0.0.1:0", "--scheduler-file", found)
    with ExitStack() as stack:
        stack.enter_context(started(tmp_path / "scheduler", "dask", "scheduler", "--port", 0, *local))
        address = until(
            lambda: (
                found.exists() and found.read_text().rstrip().endswith("}") and json.loads(found.read_text())
            )
        )["address"]
        options = ("--no-nanny", "--nthreads", 1, "--local-directory", tmp_path, *local)
        workers = [
            stack.enter_context(started(tmp_path / f"worker-{n}", "dask", "worker", *options)) for n in "12"
        ]
        command = ("nids", "run", "trees", "--scheduler", address)
        flow = stack.enter_context(started(tmp_path / "flow", *command, cwd=trained.root))
        busy, stage = until(
            lambda: next(((w, stage) for w in workers if (stage := descendants(w, "stage train"))), None),
            flow,
        )
        busy.kill()
        until(lambda: gone(stage))
        assert flow.wait() == 0, flow.log.read_text()
    survivor = next(worker for worker in workers if worker is not busy)
    assert "evaluate@trees | " in survivor.log.read_text()
    assert trained.json(METRICS) == trained_once.json(METRICS)
    trained.dvc("status", "--quiet")


def test_stages_run_side_by_side_are_retried_and_fail_alone(empty, server):
    meet = (
        "touch {0}.here; for _ in $(seq 3000); do test -e {1}.here && break; sleep 0.1; done; cp {1}.here {0}"
    )
    (empty.root / "input").write_text("before")
    stages = {
        "left": {"cmd": meet.format("left", "right"), "outs": ["left"]},
        "right": {"cmd": meet.format("right", "left"), "outs": ["right"]},
        "flaky": {
            "cmd": "test -e tried && cp left flaky || ! touch tried",
            "deps": ["left"],
            "outs": ["flaky"],
        },
        "broken": {"cmd": "echo no good; false", "deps": ["left"], "outs": ["broken"]},
        "blocked": {"cmd": "touch blocked", "deps": ["broken"], "outs": ["blocked"]},
        "raced": {"cmd": "cp input raced; echo after > input", "deps": ["input", "left"], "outs": ["raced"]},
    }
    for name in ("left", "right"):
        stages[name]["deps"] = ["params.yaml"]
    add_stages(empty, stages)
    said = empty.nids("run", "--jobs", 2, ok=False).stderr
    for line in ("broken: no good", "raced: input changed while it ran", "Not run as a result: blocked."):
        assert line in said
    assert set(json.loads(empty.dvc("status", "--json").stdout)) == {"broken", "blocked", "raced"}

    (empty.root / "dvc.lock").unlink()  # as if the flow had been killed before writing it
    said = empty.nids("run", "flaky").stderr
    assert "flaky: restored from the run cache" in said
    assert "started" not in said


@pytest.mark.slow
def test_a_papers_flow_runs_what_the_project_has_of_it(trained, server):
    trained.nids(
        "train",
        "net",
        "--dataset",
        "kdd",
        "--model",
        "cbf-ids",
        "--protocol",
        "official",
        "--set",
        "epochs=1",
        "--no-run",
    )
    trained.nids("train", "other", "--dataset", "kdd", "--model", "knn", "--set", "labels=attack", "--no-run")
    before = (trained.root / "params.yaml").read_text()
    assert "net" in trained.nids("paper", "run", "cbf-ids").stdout
    assert {path.stem for path in (trained.root / "reports/metrics").iterdir()} == {"trees", "net"}
    assert (trained.root / "params.yaml").read_text() == before


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.slow
def test_nothing_outlives_the_command_or_listens_beyond_loopback(empty, tmp_path, ending, request):
    if ending == signal.SIGINT:
        request.getfixturevalue("server")
    add_stages(empty, {"long": {"cmd": "sleep 9999"}})
    with started(tmp_path / "log", "nids", "run", "long", cwd=empty.root) as flow:
        until(lambda: descendants(flow, "sleep 9999"), flow)
        children, servers = descendants(flow), descendants(flow, "orchestration.server")
        assert len(servers) == (ending == signal.SIGKILL)
        for server in servers:
            assert {c.laddr.ip for c in server.net_connections()} == {"127.0.0.1"}
            assert server.environ()["PREFECT_SERVER_ANALYTICS_ENABLED"] == "false"
        flow.send_signal(ending)
        assert flow.wait() != 0
        until(lambda: gone(children))
    assert "Traceback" not in flow.log.read_text()


@pytest.mark.slow
def test_mistakes_are_named(trained, monkeypatch):
    for arguments, cause in (
        (("paper", "run", "nope"), "There is no paper"),
        (("paper", "run", "hrc", "--table", "nope"), "has no table"),
        (("retrain", "tres", "--inbox", "."), "Did you mean 'trees'"),
        (("retrain", "trees", "--inbox", "nowhere"), "is not a folder"),
        (("schedule", "trees", "--cron", "0 2 * * *"), "Say what to schedule"),
        (("schedule", "--paper", "hrc", "--cron", "often"), "not a cron line"),
    ):
        assert cause in trained.nids(*arguments, ok=False).stderr
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PREFECT_API_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/api")
        assert "No Prefect server answers" in trained.nids("run", ok=False).stderr
