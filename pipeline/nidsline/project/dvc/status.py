"""Which stages are out of date."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import chdir
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from nidsline.project import fingerprints
from nidsline.project.dvc import lock_paths, repository
from nidsline.project.folder import SECTIONS, Project, load_yaml
from nidsline.project.stamps import Stamps, stamps

if TYPE_CHECKING:
    from dvc.repo import Repo

REPORT_ENTRY = re.compile(rb"(?m)^  report:\n(    .*\n)*")
SETTINGS_FILES = ("dvc.yaml", "params.yaml", ".dvcignore", ".dvc/config", ".dvc/config.local")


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


def _is_busy(repo: Repo, paths: Iterable[str]) -> bool:
    """Whether another command is writing to any of them."""
    from dvc.lock import LockError

    try:
        with lock_paths(repo, read=paths):
            return False
    except LockError:
        return True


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


def record(project: Project, stage: str) -> None:
    """Enter a stage that was run outside DVC in dvc.lock."""
    with chdir(project.root), repository(project) as repo:
        for each in (fingerprints.STAGE, stage):  # `stale_stages` runs the first
            repo.commit(each, force=True)
