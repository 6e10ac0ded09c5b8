"""A command that fails or is killed changes nothing, and two at once take turns."""

import signal

import pytest

import logs
from nidsline.project.folder import Project
from orchestration.watching import descendants, gone, until

# It reports that training has begun, and then does what the test tells it to.
NETWORK = """
import pathlib, time
from torch import nn

class Net(nn.Linear):
    def __init__(self, features, classes):
        super().__init__(features, classes)
        if pathlib.Path("../hold").exists():
            pathlib.Path("../began").touch()
        while pathlib.Path("../hold").exists():
            time.sleep(0.02)
        assert not pathlib.Path("../fail").exists()
"""
TRAFFIC = "data/raw/kdd/KDDTest+.txt"
CHANGE = ("train", "trees", "--model", "mine:Net", "--set", "epochs=1", "--set", "split_seed=1")


@pytest.fixture
def training(trained, tmp_path):
    """`nids train` of another model under the name `trees`, held within its train stage."""
    (trained.root / "mine.py").write_text(NETWORK)
    before, model = trained.contents(), trained.model("trees", TRAFFIC)
    (tmp_path / "hold").touch()
    with trained.start(*CHANGE) as process:
        try:
            until(lambda: (tmp_path / "began").exists() or process.poll() is not None)
            yield process, before, model
        finally:
            process.kill()


@pytest.mark.slow
def test_two_trainings_at_once_take_turns(trained):
    options = ("--dataset", "kdd", "--protocol", "official", "--set")
    runs = [trained.start("train", name, *options, f"rounds={n}") for name, n in (("a", 3), ("b", 4))]
    said = [process.communicate()[1] for process in runs]
    assert [process.returncode for process in runs] == [0, 0], said
    experiments = Project(trained.root).params().experiments
    assert [experiments[name].settings.rounds for name in "ab"] == [3, 4]
    trained.dvc("status", "--quiet")


def test_the_working_model_answers_during_a_training_and_the_new_one_after(trained, training, tmp_path):
    process, _, model = training
    assert trained.model("trees", TRAFFIC) == trained.model("models/trees", TRAFFIC) == model
    assert "trees" in trained.nids("results").stdout
    (tmp_path / "hold").unlink()
    assert process.wait() == 0, process.stderr.read()
    assert trained.model("trees", TRAFFIC) != model


@pytest.mark.parametrize("end", ["error", signal.SIGINT, signal.SIGKILL])
def test_a_training_that_ends_badly_leaves_every_file_as_it_was(trained, training, tmp_path, end):
    process, before, model = training
    stages = descendants(process)
    if end == "error":
        (tmp_path / "fail").touch()
        (tmp_path / "hold").unlink()
    else:
        process.send_signal(end)
    assert process.wait() != 0
    until(lambda: gone(stages))
    assert trained.model("trees", TRAFFIC) == model
    after = trained.contents()
    assert {name: content for name, content in after.items() if ".partial" not in str(name)} == before
    trained.dvc("status", "--quiet")


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGKILL])
def test_an_edit_made_meanwhile_is_never_undone(trained, training, end):
    process, _, _ = training
    with (trained.root / "params.yaml").open("a") as file:
        file.write("# mine\n")
    process.send_signal(end)
    process.wait()
    trained.nids("data", "list")
    assert (trained.root / "params.yaml").read_text().endswith("# mine\n")


@pytest.mark.slow
def test_a_model_that_dvc_repro_has_deleted_still_answers(trained, tmp_path):
    model = trained.model("trees", TRAFFIC)
    (trained.root / "mine.py").write_text(NETWORK)
    (tmp_path / "fail").touch()
    trained.nids(*CHANGE, "--no-run")
    trained.dvc("repro", ok=False)
    assert not (trained.root / "models/trees").exists()
    assert trained.model("trees", TRAFFIC) == trained.model(model, TRAFFIC) == model


def test_a_refused_addition_changes_nothing(empty, tmp_path):
    rows = (f"{at % 7},{'yes' if at % 2 else 'no'},{'bot' if at % 2 else 'ok'}\n" for at in range(99))
    (tmp_path / "flows.csv").write_text("size,flagged,verdict\n" + "".join(rows))
    before = empty.contents()
    add = ("data", "add", "t", tmp_path / "flows.csv", "--label", "verdict", "--benign", "ok")
    assert "gives the label away" in empty.nids(*add, ok=False).stderr
    assert empty.contents() == before


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_score_overwrites_only_its_own_output(office_once, tmp_path, suffix):
    first, second = (logs.write(tmp_path / f"{n}{suffix}", logs.office(50, n)) for n in (1, 2))
    content = first.read_bytes()
    assert "not overwritten" in office_once.nids("score", "odd", "-o", first, second, ok=False).stderr
    with first.open() as stdin:
        office_once.nids("score", "odd", "-", "-o", first, stdin=stdin, ok=False)
    assert first.read_bytes() == content
    for _ in range(2):
        office_once.nids("score", "odd", second, "-o", tmp_path / f"scores{suffix}")
