"""The stages that are to be run, in order, and entering them in dvc.lock."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nidsline.errors import UserError
from nidsline.project.dvc import dvc_error, lock_paths, repository
from nidsline.project.dvc.cache import check_out
from nidsline.project.folder import Project

if TYPE_CHECKING:
    from dvc.repo import Repo

type Protect = Callable[..., None]  # is given paths before they change


@dataclass(frozen=True)
class StageCommand:
    name: str
    folder: Path
    commands: tuple[str, ...]
    metrics: tuple[Path, ...]
    input_bytes: int


class Graph:
    """DVC's graph, walked as `dvc repro` walks it, but with the commands left for others to run."""

    def __init__(self, project: Project, repo: Repo, targets: Sequence[str], protect: Protect) -> None:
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
        claim.enter_context(lock_paths(self._repo, write=[out.fs_path for out in stage.outs]))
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
