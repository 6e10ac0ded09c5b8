"""All that nidsline asks of DVC. Much of it is outside DVC's public interface, and is therefore kept here."""

import hashlib
import logging
import os
import re
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, chdir, contextmanager
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nidsline.errors import UserError, lack_of_room
from nidsline.files import read_json
from nidsline.project import fingerprints
from nidsline.project.folder import SECTIONS, Project, load_yaml
from nidsline.project.stamps import Stamps, stamps
from nidsline.terminal import say

if TYPE_CHECKING:
    from dvc.repo import Repo

Protect = Callable[..., None]  # is given paths before they change
REPORT_ENTRY = re.compile(rb"(?m)^  report:\n(    .*\n)*")
SETTINGS_FILES = ("dvc.yaml", "params.yaml", ".dvcignore", ".dvc/config", ".dvc/config.local")


def environment() -> dict[str, str]:
    """For processes that run stages: they must find this `nids`, and must not phone home."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    return os.environ | {"PATH": path, "DVC_NO_ANALYTICS": "1", "DO_NOT_TRACK": "1"}


def dvc_error() -> type[Exception]:
    from dvc.exceptions import DvcException

    return DvcException


def _repair_rwlock(project: Project) -> None:
    """DVC rewrites its list of busy paths in place, and refuses to go on if that was cut short."""
    busy = project.root / ".dvc/tmp/rwlock"
    if _is_cut_short(busy):
        from dvc.lock import make_lock

        with make_lock(f"{busy}.lock", wait=True):
            if _is_cut_short(busy):  # and not just being written
                busy.unlink()


def _is_cut_short(path: Path) -> bool:
    try:
        read_json(path)
    except FileNotFoundError:
        return False
    except ValueError:
        return True
    return False


@contextmanager
def repository(project: Project, revision: str | None = None) -> Iterator["Repo"]:
    """DVC within this process: silent, and patient with other runs. Its complaints become `UserError`."""
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.CRITICAL)
    _repair_rwlock(project)
    try:
        with Repo(str(project.root), rev=revision, _wait_for_lock=True) as repo:
            yield repo
    except Exception as error:
        if not lack_of_room(error):
            _check_lock_file(project)
        if isinstance(error, dvc_error()):
            raise UserError(f"DVC stopped: {error}") from None
        raise


def _check_lock_file(project: Project) -> None:
    """DVC rewrites dvc.lock in place too, and then fails on half of one in ways that do not say so."""
    if (lock := project.root / "dvc.lock").is_file() and not lock.read_bytes().endswith(b"\n"):
        raise UserError(
            "dvc.lock was cut short, as by a full disk. Delete it and run `dvc repro`, which takes the "
            "finished stages from its cache."
        ) from None


@dataclass(frozen=True)
class Status:
    stale: set[str]  # the stages, such as `train@boosted`, that have changed, are running, or follow one such
    stamps: Stamps | None  # of the files that decide this. None if more than files does
    lock: str  # the `lock_digest` that they were compared with


def lock_digest(project: Project) -> str:
    """Of dvc.lock without the report's entry, which DVC writes only after the report has been made."""
    lock = project.root / "dvc.lock"
    return hashlib.sha256(REPORT_ENTRY.sub(b"", lock.read_bytes() if lock.exists() else b"")).hexdigest()


def stale_stages(project: Project, allow_missing: bool = False) -> set[str]:
    return status(project, allow_missing).stale


def status(project: Project, allow_missing: bool = False) -> Status:
    import networkx

    fingerprints.write(project)  # which is all that their stage would do
    with chdir(project.root), repository(project) as repo, repo.lock:  # DVC names stages from here
        # Files are stamped before they are read, so that no edit is missed.
        seen, lock = stamps(project.root, SETTINGS_FILES), lock_digest(project)
        graph = repo.index.graph  # edges point upstream
        stages = [stage for stage in graph if stage.addressing != fingerprints.STAGE]
        entries = [entry for stage in stages for entry in (*stage.deps, *stage.outs)]
        paths = {entry.fs_path for entry in entries if entry.protocol == "local"}
        seen = stamps(project.root, paths | {stage.path for stage in stages}) | seen
        running = [stage for stage in stages if _is_running(stage)] if _is_busy(repo, paths) else []
        changes = _Changes(project, allow_missing)
        changed = [stage for stage in stages if stage in running or changes.affect(stage, graph[stage])]
        stale = {each.addressing for stage in changed for each in (stage, *networkx.ancestors(graph, stage))}
        waiting = changes.uncached or any(stage.addressing != "report" for stage in running)
        remote = any(entry.protocol != "local" for entry in entries)
        return Status(stale, None if waiting or remote else seen, lock)


def _is_running(stage: Any) -> bool:
    return _is_busy(stage.repo, [entry.fs_path for entry in (*stage.deps, *stage.outs)])


def _is_busy(repo: "Repo", paths: Iterable[str]) -> bool:
    """Whether another command is writing to any of them."""
    from dvc.lock import LockError

    try:
        with _rwlock(repo, read=paths):
            return False
    except LockError:
        return True


def _rwlock(
    repo: "Repo", read: Iterable[str] = (), write: Iterable[str] = ()
) -> AbstractContextManager[None]:
    from dvc.rwlock import rwlock

    hardlink = repo.config["core"].get("hardlink_lock", False)
    return rwlock(repo.tmp_dir, repo.fs, " ".join(sys.argv), list(read), list(write), hardlink)


class _Changes:
    """DVC's `Stage.changed`, but it parses params.yaml and hashes a path once, and not for each stage."""

    def __init__(self, project: Project, allow_missing: bool) -> None:
        document = load_yaml(project.params_file.read_text(encoding="utf-8"))
        sections = {section: document.get(section) or {} for section in SECTIONS}
        self._entries = {
            f"{part}.{name}": entry for part in sections for name, entry in sections[part].items()
        }
        self._params_file, self._allow_missing = str(project.params_file), allow_missing
        self._states: dict[tuple[str, Any], str] = {}
        self.uncached = False  # whether an output that is here was missing from DVC's cache

    def affect(self, stage: Any, upstream: Iterable[Any]) -> bool:
        if stage.changed_stage():
            return True
        if not stage.frozen and (stage.is_callback or stage.always_changed):
            return True
        deps = () if stage.frozen else stage.deps
        return any(self._of_input(dep, upstream) for dep in deps) or any(map(self._of_output, stage.outs))

    def _of_input(self, dep: Any, upstream: Iterable[Any]) -> bool:
        from dvc.dependency import ParamsDependency

        if isinstance(dep, ParamsDependency):
            if dep.fs_path == self._params_file and dep.params and self._entries.keys() >= set(dep.params):
                return dep.hash_info.value != {key: self._entries[key] for key in dep.params}
            return bool(dep.status())
        if dep.protocol != "local":
            return bool(dep.status())
        if (state := self._state(dep)) == "deleted" and self._allow_missing:
            outs = (out for stage in upstream for out in stage.outs)
            return any(out.fs_path == dep.fs_path and out.hash_info != dep.hash_info for out in outs)
        return bool(state)

    def _of_output(self, out: Any) -> bool:
        if out.hash_info and out.use_cache and out.changed_cache():
            self.uncached |= out.exists
            return not self._allow_missing
        return self._state(out) not in ("", "deleted" if self._allow_missing else "")

    def _state(self, entry: Any) -> str:
        """Empty if it is as dvc.lock says. Otherwise such as `modified` or `deleted`."""
        if (key := (entry.fs_path, entry.hash_info)) not in self._states:
            self._states[key] = entry.workspace_status().get(str(entry), "")
        return self._states[key]


def versioned_files(repo: "Repo") -> Any:
    """An fsspec file system of a revision. What it lacks is looked for in the cache, then in the remote."""
    return repo.dvcfs.fs


def has_object(repo: "Repo", md5: str) -> bool:
    return repo.cache.local.exists(md5)


def is_cached(repo: "Repo", folder: Path) -> bool:
    """Whether the folder, just as it is, has been versioned before."""
    return has_object(repo, _hashed(repo, folder).oid)


def check_out(repo: "Repo", folder: Path) -> None:
    """Give a folder the files that its .dvc file names, if it has those of another commit, or none.

    `git checkout` leaves them behind, and DVC would take them for an edit.
    """
    name = folder.relative_to(repo.root_dir)
    if not (record := Path(f"{folder}.dvc")).exists():
        return
    [output] = repo.stage.load_one(str(record)).outs
    if not output.workspace_status():
        return
    if folder.exists() and not is_cached(repo, folder):
        recorded = {file.value for _, _, file in output.get_obj() or ()}
        others = {
            "/".join(key): file.value for key, _, file in _hashed(repo, folder) if file.value not in recorded
        }
        if versioned := [file for file, md5 in others.items() if has_object(repo, md5)]:
            raise UserError(
                f"{name}.dvc does not name {versioned[0]}, which is one of the files of another commit or "
                f"dataset. To add it, run `nids data add {name.name} {name / versioned[0]}`. To discard "
                f"every change to the folder, run `dvc checkout --force {name}.dvc`."
            )
        return  # the user's own edit, which DVC records
    if output.changed_cache():
        raise UserError(f"The files that {name}.dvc names are not here. Fetch them with `dvc pull`.")
    output.checkout(force=True)
    say(f"Checked out the files that {name}.dvc names.")


def _hashed(repo: "Repo", folder: Path) -> Any:
    from dvc_data.hashfile.build import build

    return build(repo.cache.local, str(folder), repo.fs, "md5", dry_run=True, ignore=repo.dvcignore)[2]


def record(project: Project, stage: str) -> None:
    """Enter a stage that was run outside DVC in dvc.lock."""
    with chdir(project.root), repository(project) as repo:
        for each in (fingerprints.STAGE, stage):  # `stale_stages` runs the first
            repo.commit(each, force=True)


def track(project: Project, folders: Sequence[Path]) -> None:
    """`dvc add`, in a way that is safe to kill: it leaves the folders alone, and redoes a killed add."""
    with repository(project) as repo:
        with repo.lock:  # DVC rewrites these files in place, and refuses to go on if one is left empty
            for file in (folder.with_suffix(".dvc") for folder in folders):
                if file.exists() and not file.stat().st_size:
                    file.unlink()
        repo.add([str(folder) for folder in folders], relink=False)


@dataclass(frozen=True)
class StageCommand:
    name: str
    folder: Path
    commands: tuple[str, ...]
    metrics: tuple[Path, ...]
    input_bytes: int


class Graph:
    """DVC's graph, walked as `dvc repro` walks it, but with the commands left for others to run."""

    def __init__(self, project: Project, repo: "Repo", targets: Sequence[str], protect: Protect) -> None:
        import networkx
        from dvc.repo.reproduce import get_active_graph, plan_repro

        self._project, self._repo, self._protect = project, repo, protect
        with repo.lock:
            graph = get_active_graph(repo.index.graph)  # edges point upstream
            named = {stage.addressing: stage for stage in graph}
            wanted = [s for t in targets for s in ([named[t]] if t in named else repo.stage.collect(t))]
            plan = [] if targets and not wanted else plan_repro(graph, wanted)  # a group may be empty
        self._stages = {stage.addressing: stage for stage in plan}
        self._graph = networkx.relabel_nodes(graph.subgraph(plan), lambda stage: stage.addressing)
        self._sorter = TopologicalSorter(dict(self._graph.adjacency()))
        self._sorter.prepare()
        self._inputs: dict[str, list[Any]] = {}
        self._claims: dict[str, ExitStack] = {}
        self._unwritten: list[Any] = []
        self.failures: dict[str, str] = {}
        self.names = list(self._stages)  # in DVC's order, which ends one experiment before it starts another

    def ready(self) -> Iterator[StageCommand]:
        """The stale stages whose inputs have become final since the last call."""
        while names := self._sorter.get_ready():
            for name in names:
                command = None
                with self._working_on(name) as stage:
                    command = self._command(stage)
                if command:
                    yield command

    def start(self, name: str) -> bool:
        """Whether the stage is to be run. Its outputs may be in the run cache instead."""
        from dvc.stage.cache import RunCacheNotFoundError

        if name == "report":  # it asks DVC what is stale
            self.write()
        with self._working_on(name) as stage:
            self._clear(stage)
            try:
                self._repo.stage_cache.restore(stage)
            except RunCacheNotFoundError:
                self._inputs[name] = _inputs(stage)
                self._claims[name] = self._claim(stage)
                return True
            self._commit(stage)
        return False

    def finish(self, name: str, error: BaseException | None) -> None:
        self._claims.pop(name).close()
        if error:
            self.failures[name] = str(error) or type(error).__name__
            return
        with self._working_on(name) as stage:
            # DVC would hash the inputs as they are now, and so take an edit made meanwhile for current.
            for dep, before, now in zip(stage.deps, self._inputs[name], _inputs(stage), strict=True):
                if before != now:
                    raise UserError(f"{dep} changed while it ran. Run the flow again.")
            self._commit(stage)

    def blocked(self) -> set[str]:
        """The stages that follow one that failed."""
        import networkx

        return {name for failed in self.failures for name in networkx.ancestors(self._graph, failed)}

    def write(self) -> None:
        """Enter the finished stages in dvc.lock. Until then, DVC's run cache remembers them."""
        self._protect(self._project.root / "dvc.lock")
        with self._repo.lock:
            for path in {stage.path for stage in self._unwritten}:
                stages = [stage for stage in self._unwritten if stage.path == path]
                stages[0].dvcfile.dump_stages(stages, update_pipeline=False)
        self._unwritten = []

    def close(self) -> None:
        for claim in self._claims.values():
            claim.close()

    @contextmanager
    def _working_on(self, name: str) -> Iterator[Any]:
        try:
            with self._repo.lock:
                yield self._stages[name]
        except (dvc_error(), UserError) as error:
            self.failures[name] = str(error)

    def _command(self, stage: Any) -> StageCommand | None:
        if stage.frozen or not stage.cmd:  # raw data, which DVC only checks and caches
            self._check_raw_data(stage)
            self._unwritten += filter(None, [stage.reproduce()])
        elif stage.changed():
            return StageCommand(
                stage.addressing,
                Path(stage.wdir),
                tuple(stage.cmd if isinstance(stage.cmd, list) else stage.cmd.splitlines()),
                tuple(Path(out.fs_path) for out in stage.outs if out.metric),
                sum(_size(Path(dep.fs_path)) for dep in stage.deps if dep.def_path.startswith("data/")),
            )
        self._sorter.done(stage.addressing)
        return None

    def _check_raw_data(self, stage: Any) -> None:
        for folder in (Path(out.fs_path) for out in stage.outs if out.workspace_status()):
            if folder == self._project.raw(folder.name):
                self._protect(folder, Path(stage.path))
                check_out(self._repo, folder)

    def _clear(self, stage: Any) -> None:
        """DVC would delete every output. Our stages replace theirs whole, so those can serve until then."""
        ours = " nids stage " in str(stage.cmd)
        for out in stage.outs:
            if out.persist:
                out.unprotect()
                continue
            self._protect(Path(out.fs_path))
            if not (ours and out.use_cache and not out.changed()):
                out.remove()

    def _claim(self, stage: Any) -> ExitStack:
        """Tell other DVC commands that the outputs are being written, as `dvc repro` does."""
        claim = ExitStack()
        claim.enter_context(_rwlock(self._repo, write=[out.fs_path for out in stage.outs]))
        return claim

    def _commit(self, stage: Any) -> None:
        stage.save(run_cache=all(out.use_cache or out.is_metric or out.is_plot for out in stage.outs))
        stage.commit()
        self._unwritten.append(stage)
        self._sorter.done(stage.addressing)


@contextmanager
def open_graph(
    project: Project, targets: Sequence[str], protect: Protect = lambda *paths: None
) -> Iterator[Graph]:
    """The targets, or every stage, with all that they depend on."""
    with chdir(project.root), repository(project) as repo:  # DVC names stages from the current folder
        graph = Graph(project, repo, targets, protect)
        try:
            yield graph
        finally:
            graph.close()


def _inputs(stage: Any) -> list[Any]:
    return [dep.get_hash() if dep.exists else None for dep in stage.deps]


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
