"""A project's results as they are now, or as they were at a commit."""

import hashlib
import io
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nidsline.errors import UserError
from nidsline.files import atomic_write
from nidsline.lineage.steps import FILE, Lineage
from nidsline.project.dvc import dvc_error, repository
from nidsline.project.dvc.cache import versioned_files
from nidsline.project.dvc.status import stale_stages
from nidsline.project.folder import Project, load_yaml
from nidsline.project.git import git

if TYPE_CHECKING:
    import polars as pl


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

    def tuning(self, experiment: str) -> dict[str, Any] | None:
        return self._json(self.project.tuning(experiment))

    def lineage(self, experiment: str) -> Lineage | None:
        content = self._cached(self.project.details(experiment))
        return Lineage.parse(json.loads(content)["lineage"]) if content else None

    def lineage_of(self, folder: Path) -> Lineage | None:
        content = self._versioned(folder / FILE)
        return Lineage.parse(json.loads(content)) if content else None

    def hash_of(self, output: Path) -> str | None:
        """By which DVC knows an output, or the raw data that a .dvc file names."""
        name = output.relative_to(self.project.root).as_posix()
        outputs = [out for stage in self._stages.values() for out in stage.get("outs", ())]
        outputs = [out for out in outputs if out["path"] == name] or self._yaml(f"{name}.dvc").get("outs", ())
        return next((out.get("md5") for out in outputs), None)

    def copy(self, path: Path, target: Path) -> bool:
        """Write out a file or folder, and say whether all of it was to be had."""
        try:
            with atomic_write(target) as partial:
                self._files.get(f"/{path.relative_to(self.project.root)}", str(partial), recursive=True)
        except FileNotFoundError, dvc_error():
            return False
        return True

    def stale(self) -> set[str]:
        """The experiments whose scores are not of the settings and data that stand beside them."""
        names = self.params.get("experiments", {})
        if self.commit is None:
            stages = stale_stages(self.project, allow_missing=True)  # as in a clone that has not pulled
            return {name for name in names if f"evaluate@{name}" in stages}
        return {name for name in names if self._was_stale(f"evaluate@{name}")}

    def _was_stale(self, name: str) -> bool:
        """At a commit, dvc.lock alone can tell."""
        if (stage := self._stages.get(name)) is None:
            return True
        for key, value in stage.get("params", {}).get("params.yaml", {}).items():
            section, _, entry = key.partition(".")
            if self.params.get(section, {}).get(entry) != value:
                return True
        return any(self._was_outdated(dep["path"], dep.get("md5")) for dep in stage.get("deps", ()))

    def _was_outdated(self, path: str, md5: str | None) -> bool:
        if path.startswith(("pipeline/", "/", "../")):
            return False
        made = next((each for each in map(str, (path, *Path(path).parents)) if each in self._makers), None)
        if made:
            differs = made == path and self.hash_of(self.project.root / path) != md5
            return differs or self._was_stale(self._makers[made])
        if path.endswith(".py"):  # a user's network
            return hashlib.md5(self._in_git(self.project.root / path) or b"").hexdigest() != md5
        return self.hash_of(self.project.root / path) not in (None, md5)

    @cached_property
    def _stages(self) -> dict[str, Any]:
        return self._yaml("dvc.lock").get("stages", {})

    @cached_property
    def _makers(self) -> dict[str, str]:
        """The stage that writes each output. dvc.lock also remembers stages that are gone."""
        named = {key for section in self.params.values() if isinstance(section, dict) for key in section}
        stages = {name: stage for name, stage in self._stages.items() if name.partition("@")[2] in named}
        return {out["path"]: name for name, stage in stages.items() for out in stage.get("outs", ())}

    def predictions(self, experiment: str) -> pl.DataFrame | None:
        import polars as pl

        content = self._cached(self.project.predictions(experiment))
        return pl.read_parquet(io.BytesIO(content)) if content else None

    def repeats(self, experiment: str) -> list[dict[str, Any]]:
        """The scores of those that ran on the experiment's settings and data."""
        names = [
            name for name, each in self.params.get("repeats", {}).items() if each["experiment"] == experiment
        ]
        found = (self._json(self.project.repeat(name)) for name in names if self._agrees(name, experiment))
        return list(filter(None, found))

    def _agrees(self, repeat: str, experiment: str) -> bool:
        repeated, trained = self._last_read(f"repeat@{repeat}"), self._last_read(f"train@{experiment}")
        return bool(repeated and trained and all(repeated.get(key, v) == v for key, v in trained.items()))

    def _last_read(self, name: str) -> dict[str, Any]:
        """What a stage read when it last ran."""
        stage = self._stages.get(name, {})
        files = {dep["path"]: dep.get("md5") for dep in stage.get("deps", ())}
        return files | stage.get("params", {}).get("params.yaml", {})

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
        return git(self.project, "show", f"{self.commit}:./{path.relative_to(self.project.root)}")

    def _cached(self, path: Path) -> bytes | None:
        return self._versioned(path) if self.commit else self._in_git(path)

    def _versioned(self, path: Path) -> bytes | None:
        try:
            return self._files.read_bytes(f"/{path.relative_to(self.project.root)}")
        except OSError, dvc_error():
            return None

    @cached_property
    def _files(self) -> Any:
        return versioned_files(self._opened.enter_context(repository(self.project, self.commit)))


@contextmanager
def snapshot(project: Project, commit: str | None) -> Iterator[Snapshot]:
    with ExitStack() as opened:
        yield Snapshot(project, commit, opened)
