"""DVC's graph, walked as `dvc repro` walks it, but with the commands left for others to run.

Only this process writes to DVC's cache and to dvc.lock.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import networkx
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.repo.reproduce import get_active_graph, plan_repro
from dvc.rwlock import rwlock
from dvc.stage.cache import RunCacheNotFoundError

from nidsline.detectors.settings import ClassicalSettings
from nidsline.errors import UserError
from nidsline.orchestration.jobs import Job
from nidsline.project.folder import Project
from nidsline.project.settings import Params
from nidsline.project.versioning import check_out, repository
from nidsline.terminal import say

BASE_MEMORY = 600 << 20
MEMORY_PER_INPUT_BYTE = {"clean": 0, "merge": 0, "validate": 0, "validate-merge": 0, "split": 1, "encode": 1}

Protect = Callable[..., None]  # is given paths before they change


class Graph:
    def __init__(self, project: Project, repo: Repo, targets: Sequence[str], protect: Protect) -> None:
        self._project, self._params, self._repo, self._protect = project, project.params(), repo, protect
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

    def ready(self) -> Iterator[Job]:
        """The stale stages whose inputs have become final since the last call."""
        while names := self._sorter.get_ready():
            for name in names:
                job = None
                with self._working_on(name) as stage:
                    job = self._job(stage)
                if job:
                    yield job

    def start(self, job: Job) -> bool:
        """Whether the job is to be run. Its outputs may be in the run cache instead."""
        if job.name == "report":  # it asks DVC what is stale
            self.write()
        with self._working_on(job.name) as stage:
            self._clear(stage)
            try:
                self._repo.stage_cache.restore(stage)
            except RunCacheNotFoundError:
                self._inputs[job.name] = _inputs(stage)
                self._claims[job.name] = self._claim(stage)
                return True
            self._commit(stage)
        return False

    def finish(self, job: Job, error: BaseException | None) -> None:
        self._claims.pop(job.name).close()
        if error:
            self.failures[job.name] = str(error) or type(error).__name__
            return
        with self._working_on(job.name) as stage:
            # DVC would hash the inputs as they are now, and so take an edit made meanwhile for current.
            for dep, before, now in zip(stage.deps, self._inputs[job.name], _inputs(stage), strict=True):
                if before != now:
                    raise UserError(f"{dep} changed while it ran. Run the flow again.")
            self._commit(stage)

    def blocked(self) -> set[str]:
        """The stages that follow one that failed."""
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
        except (DvcException, UserError) as error:
            self.failures[name] = str(error)

    def _job(self, stage: Any) -> Job | None:
        if stage.frozen or not stage.cmd:  # raw data, which DVC only checks and caches
            self._check_raw_data(stage)
            self._unwritten += filter(None, [stage.reproduce()])
        elif stage.changed():
            kind, _, key = stage.addressing.partition("@")
            size = sum(_size(Path(dep.fs_path)) for dep in stage.deps if dep.def_path.startswith("data/"))
            return Job(
                stage.addressing,
                self._project.root,
                Path(stage.wdir),
                tuple(stage.cmd if isinstance(stage.cmd, list) else stage.cmd.splitlines()),
                tuple(Path(out.fs_path) for out in stage.outs if out.metric),
                BASE_MEMORY + size * MEMORY_PER_INPUT_BYTE.get(kind, 4),
                _trains_on_gpu(self._params, kind, key),
            )
        self._sorter.done(stage.addressing)
        return None

    def _check_raw_data(self, stage: Any) -> None:
        for folder in (Path(out.fs_path) for out in stage.outs if out.workspace_status()):
            if folder == self._project.raw(folder.name):
                self._protect(folder, Path(stage.path))
                if check_out(self._repo, folder):
                    say(f"Checked out the files that {stage.relpath} names.")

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
        repo, outs, claim = self._repo, [out.fs_path for out in stage.outs], ExitStack()
        hardlink = repo.config["core"].get("hardlink_lock", False)
        claim.enter_context(rwlock(repo.tmp_dir, repo.fs, " ".join(sys.argv), [], outs, hardlink))
        return claim

    def _commit(self, stage: Any) -> None:
        stage.save(run_cache=all(out.use_cache or out.is_metric or out.is_plot for out in stage.outs))
        stage.commit()
        self._unwritten.append(stage)
        self._sorter.done(stage.addressing)


@contextmanager
def opened(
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


def _trains_on_gpu(params: Params, kind: str, name: str) -> bool:
    if kind == "resample" and (resample := params.resamples.get(name)):
        return "acgan" in resample.sampler and resample.device != "cpu"
    if kind == "repeat" and (repeat := params.repeats.get(name)):
        return _trains_on_gpu(params, "train", repeat.experiment) or _trains_on_gpu(
            params, "resample", repeat.train_on
        )
    if kind == "train" and (experiment := params.experiments.get(name)):
        return experiment.settings.device != "cpu" and not isinstance(experiment.settings, ClassicalSettings)
    return False
