"""Commands that change a project run one at a time, and one that fails or is killed changes nothing.

A command names each path before it changes it. What was there is kept beside it, as hard links, and a journal
lists the paths. They are put back when the command fails or, after a kill, by the next command.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from nidsline.digests import file_digest
from nidsline.files import atomic_write, read_json, remove, write_json
from nidsline.project.folder import Project
from nidsline.terminal import say

LOCK = "a command that changes the project"


class Transaction:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._journal = project.scratch / "journal.json"
        self._existed: dict[str, bool] = {}  # by path within the project
        self._written: dict[str, str] = {}  # params.yaml and dvc.lock, as this command left them

    def protect(self, *paths: Path) -> None:
        """Call this before changing a path. Its files may then be replaced or deleted, but not written to."""
        for path in paths:
            if (name := os.path.relpath(path, self.project.root)) not in self._existed:
                remove(_backup(path))
                if path.is_dir():
                    shutil.copytree(path, _backup(path), symlinks=True, copy_function=_link)
                elif path.exists():
                    shutil.copy2(path, _backup(path))
                self._existed[name] = path.exists()
        self._save()

    @contextmanager
    def edit(self) -> Iterator[dict[str, Any]]:
        """Change params.yaml."""
        self.protect(self.project.params_file)
        with self.project.edit() as document:
            yield document
        self._written = {}
        self._save()

    def discard(self, *paths: Path) -> Path | None:
        """Move those that exist to this command's folder in `.removed`, which is returned if any did."""
        if not (present := [path for path in paths if path.exists()]):
            return None
        self.protect(self._removed, *present)
        for path in present:
            (target := self._removed / path.relative_to(self.project.root)).parent.mkdir(0o777, True, True)
            shutil.move(path, target)
        return self._removed.relative_to(self.project.root)

    def commit(self) -> None:
        """Keep the changes so far, whatever follows."""
        self._journal.unlink(missing_ok=True)
        for name in self._existed:
            remove(_backup(self.project.root / name))
        self._existed, self._written = {}, {}

    def undo(self) -> None:
        if "params.yaml" in self._existed and self._state()["params.yaml"] != self._written["params.yaml"]:
            say("params.yaml was edited meanwhile, so it is left as it is.")
            remove(_backup(self.project.params_file))
        for name, existed in reversed(self._existed.items()):
            path = self.project.root / name
            if not existed:
                remove(path)
            elif _backup(path).is_dir():
                with atomic_write(path) as partial:
                    _backup(path).replace(partial)
            elif _backup(path).exists():
                _backup(path).replace(path)
        self.commit()

    def recover(self, undo: bool = True) -> None:
        """After a command was killed. If the user has since built on what it left, that stays."""
        if self._journal.exists():
            self._existed, self._written = read_json(self._journal)
            if undo and self._written == self._state():
                say("Undoing the changes of a command that was killed.")
                self.undo()
            self.commit()

    @cached_property
    def _removed(self) -> Path:
        return self.project.removed / datetime.now(UTC).strftime("%Y-%m-%dT%H%M%S.%f")

    def _state(self) -> dict[str, str]:

        files = (self.project.params_file, self.project.root / "dvc.lock")
        return {file.name: file_digest(file) if file.exists() else "" for file in files}

    def _save(self) -> None:
        self._written = self._written or self._state()
        write_json(self._journal, [self._existed, self._written])


@contextmanager
def transaction(project: Project) -> Iterator[Transaction]:
    with project.lock(LOCK):
        (change := Transaction(project)).recover()
        try:
            yield change
        except BaseException:
            change.undo()
            raise
        change.commit()


def recover(project: Project, undo: bool) -> None:
    """For commands that take no lock."""
    if (project.scratch / "journal.json").exists():
        with project.lock(LOCK, wait=False) as lock:
            if lock:
                Transaction(project).recover(undo)


def _backup(path: Path) -> Path:
    return path.with_name(f".{path.name}.backup.partial")


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # not every file system has hard links
        shutil.copy2(source, target)
