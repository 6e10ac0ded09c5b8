"""A kill, Ctrl-C or a full disk leaves nothing that passes for finished, and costs only a rerun."""

import errno
import io
import os
import resource
import signal
import threading
from itertools import count

import polars as pl
import pytest

from nidsline import files
from nidsline.errors import UserError
from nidsline.lineage import recording
from nidsline.project.dvc.status import stale_stages
from nidsline.project.folder import Project
from release.stopping import nids

# With NIDSLINE_KILLS set, each command is stopped before every change that it makes to a file.
EXHAUSTIVE = "NIDSLINE_KILLS" in os.environ
EVALUATED = ("reports/predictions/trees.parquet", "reports/metrics/trees.json", "reports/details/trees")
OUTPUTS = {
    "stage simulate a": ["data/simulated/a"],
    "stage clean a": ["data/clean/a"],
    "stage validate a": ["data/validated/a"],
    "stage merge ab": ["data/clean/ab"],
    "stage split s": ["data/splits/s"],
    "stage encode s": ["data/encoded/s"],
    "stage resample r": ["data/encoded/r"],
    "stage train trees": ["models/trees"],
    "stage train net": ["models/net"],
    "stage evaluate trees": EVALUATED,
    "stage repeat twice": ["reports/repeats/twice.json"],
    "stage report": ["reports/index.html", "reports/pages"],
    "score trees data/simulated/a -o out.parquet": ["out.parquet"],
    "score trees data/simulated/a -o out.csv": ["out.csv"],
}


def leftovers(root):
    return [path.name for path in root.rglob(".*.partial")]


@pytest.mark.parametrize("command", OUTPUTS)
def test_each_accident_costs_only_a_rerun(every_stage, command):
    root, paths = every_stage.root, [every_stage.root / path for path in OUTPUTS[command]]

    def made():
        return {path: recording.content_digest(path) for path in paths if path.exists()}

    def attempt(**accident):
        for path in paths:
            files.remove(path)  # as DVC does
        ended = nids(root, *command.split(), **accident)
        assert "Traceback" not in ended.said and "panicked" not in ended.said
        assert made().items() <= whole.items()
        assert ended.status or made() == whole
        return ended

    if not made():
        nids(root, *command.split())
    assert len(whole := made()) == len(paths)

    for room in (4**power for power in count(3)) if EXHAUSTIVE else [200]:
        if (ended := attempt(room=room)).status == 0 and room > 200:
            break
        assert ended.status == 1 and not leftovers(root)
        assert ended.said.splitlines()[-1].startswith(f"nids: Cannot write {root}/")
        assert os.strerror(errno.EFBIG) in ended.said

    step = 15 if command == "stage report" else 1  # it has over a hundred files
    for at in count(0, step) if EXHAUSTIVE else [2]:
        if (ended := attempt(send=signal.SIGINT, at=at)).status == 0 and at > 2:
            break
        assert (ended.status, ended.said.splitlines()[-1]) == (130, "nids: Interrupted.")
        assert not leftovers(root)
        assert not EXHAUSTIVE or attempt().status == 0
        assert attempt(send=signal.SIGKILL, at=at).status == -signal.SIGKILL
        assert not EXHAUSTIVE or attempt().status == 0

    assert attempt().status == 0 and not leftovers(root)


def test_a_second_writer_waits_for_the_first(tmp_path, monkeypatch):
    """As does a rerun, for the stage that a killed `dvc repro` left running."""
    waiting, seen = threading.Event(), []
    monkeypatch.setattr("nidsline.locks.say", lambda text: waiting.set())

    def second():
        with files.atomic_folder(tmp_path / "out") as folder:
            seen.extend(path.name for path in (tmp_path / "out").iterdir())
            (folder / "second").touch()

    with files.atomic_folder(tmp_path / "out") as folder:
        (folder / "first").touch()
        (thread := threading.Thread(target=second)).start()
        assert waiting.wait(60)
    thread.join()
    assert seen == ["first"]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["out", "second"]


def test_parquet_that_runs_out_of_room_anywhere_says_so(tmp_path):
    """Within a page's header or the footer, Polars drops the system's error."""
    frame, limits = pl.DataFrame({str(n): [n] for n in range(200)}), resource.getrlimit(resource.RLIMIT_FSIZE)
    frame.write_parquet(whole := io.BytesIO())
    for room in range(0, len(whole.getvalue()), 997):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(OSError) as caught, files.atomic_write(tmp_path / "out") as partial:
                frame.write_parquet(partial)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(tmp_path / "out"))


def test_only_a_lack_of_room_is_called_one(tmp_path):
    with pytest.raises(pl.exceptions.ComputeError), files.atomic_write(tmp_path / "out") as partial:
        partial.touch()
        raise pl.exceptions.ComputeError("a bug")


def test_dvcs_list_of_busy_paths_is_mended_when_cut_short(every_stage):
    (every_stage.root / ".dvc/tmp/rwlock").write_text('{"write": {"data/cl')
    assert "report" in stale_stages(Project(every_stage.root))


def test_half_a_lock_file_is_named_with_its_remedy(every_stage):
    (every_stage.root / "dvc.lock").write_text("schema: '2.0'\nstages:\n  simulate@a:\n    cm")
    with pytest.raises(UserError, match=r"dvc\.lock was cut short.*Delete it"):
        stale_stages(Project(every_stage.root))
