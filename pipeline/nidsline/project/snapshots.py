"""A project's results as they are now, or as they were at a commit."""

import io
import json
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from nidsline.errors import UserError
from nidsline.evaluation import metrics
from nidsline.project.folder import Project, load_yaml
from nidsline.project.lineage import Step
from nidsline.project.versioning import repository


def commit_of(project: Project, revision: str) -> str | None:
    found = _git(project, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return found.decode().strip() if found else None


def branches(project: Project) -> list[str]:
    return (_git(project, "branch", "--format=%(refname:short)") or b"").decode().split()


def _git(project: Project, *arguments: str) -> bytes | None:
    done = subprocess.run(["git", *arguments], cwd=project.root, capture_output=True)
    return None if done.returncode else done.stdout


@dataclass
class Snapshot:
    project: Project
    commit: str | None  # None is the working tree
    _opened: ExitStack

    @cached_property
    def params(self) -> dict[str, Any]:
        """Untyped, as an old commit's may no longer be valid."""
        return self._yaml("params.yaml")

    def experiments(self) -> list[str]:
        """Those that have scores."""
        return [name for name in self.params.get("experiments", {}) if self.scores(name)]

    def scores(self, experiment: str) -> dict[str, Any] | None:
        return self._json(self.project.metrics(experiment))

    def lineage(self, experiment: str) -> list[Step] | None:
        content = self._cached(self.project.details(experiment))
        return json.loads(content)["lineage"] if content else None

    def predictions(self, experiment: str) -> pl.DataFrame | None:
        content = self._cached(self.project.predictions(experiment))
        return pl.read_parquet(io.BytesIO(content)) if content else None

    def seeds(self, experiment: str) -> pl.DataFrame | None:
        """Scores by seed, from the largest repeat that ran on the experiment's settings and data."""
        repeats = self.params.get("repeats", {})
        names = [
            name
            for name, entry in repeats.items()
            if entry["experiment"] == experiment and not entry.get("folds")
        ]
        found = [self._json(self.project.repeat(name)) for name in names if self._agrees(name, experiment)]
        best = max(filter(None, found), key=lambda repeat: repeat["seeds"], default=None)
        if best is None or best["seeds"] < 2:
            return None
        return pl.DataFrame(list(map(metrics.flat, best["runs"].values())))

    def _agrees(self, repeat: str, experiment: str) -> bool:
        repeated, trained = (self._locked.get(name) for name in (f"repeat@{repeat}", f"train@{experiment}"))
        return bool(repeated and trained and all(repeated.get(key, v) == v for key, v in trained.items()))

    @cached_property
    def _locked(self) -> dict[str, dict[str, Any]]:
        """What each stage read when it last ran."""
        return {
            name: {dep["path"]: dep.get("md5") for dep in stage.get("deps", ())}
            | stage.get("params", {}).get("params.yaml", {})
            for name, stage in self._yaml("dvc.lock").get("stages", {}).items()
        }

    def _yaml(self, name: str) -> dict[str, Any]:
        return load_yaml((self._in_git(self.project.root / name) or b"").decode(), name) or {}

    def _json(self, path: Path) -> Any:
        try:
            return json.loads(self._in_git(path) or "null")
        except ValueError:
            place = f" at {self.commit[:7]}" if self.commit else ""
            raise UserError(f"{path}{place} is not valid JSON. Look for a merge conflict in it.") from None

    def _in_git(self, path: Path) -> bytes | None:
        if self.commit is None:
            return path.read_bytes() if path.exists() else None
        return _git(self.project, "show", f"{self.commit}:./{path.relative_to(self.project.root)}")

    def _cached(self, path: Path) -> bytes | None:
        """A file that DVC versions. It is looked for in the cache, then in the remote."""
        from dvc.exceptions import DvcException

        if self.commit is None:
            return self._in_git(path)
        try:
            return self._files.read_bytes(f"/{path.relative_to(self.project.root)}")
        except (OSError, DvcException):
            return None

    @cached_property
    def _files(self) -> Any:
        return self._opened.enter_context(repository(self.project, self.commit)).dvcfs.fs


@contextmanager
def snapshot(project: Project, commit: str | None) -> Iterator[Snapshot]:
    with ExitStack() as opened:
        yield Snapshot(project, commit, opened)
