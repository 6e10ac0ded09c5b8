"""Writing so that a process killed midway leaves nothing that looks finished."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from nidsline.errors import UserError, lack_of_room
from nidsline.locks import file_lock

_in_progress: set[Path] = set()


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a name to write a file or folder under. It becomes `path` once the block ends without error."""
    partial, old = _beside(path, "partial"), _beside(path, "old.partial")
    # A stage outlives a `dvc repro` that is killed, and the next must not share its temporary name.
    with _lack_of_room_named(path), file_lock(_beside(path, "lock.partial"), f"another writer of {path}"):
        try:
            _in_progress.add(path)
            remove(partial)
            remove(old)
            yield partial
            if partial.is_dir() and os.path.lexists(path):
                path.replace(old)  # to delete it where it stands could leave half of it
            partial.replace(path)
        except Exception as error:
            if not isinstance(error, UserError | OSError):
                _try_for_room(partial)
            raise
        finally:
            remove(partial)
            remove(old)
            _in_progress.discard(path)


def abandon() -> None:
    """Delete what this process has half written, just before it ends without unwinding."""
    for path in list(_in_progress):
        for ending in ("partial", "lock.partial"):
            with suppress(OSError):
                remove(_beside(path, ending))


def _try_for_room(partial: Path) -> None:
    """Raise the system's own error if a file cannot grow. Polars may call that only a "transport error"."""
    for path in () if partial.is_symlink() else (partial, *partial.rglob("*")):
        if path.is_file() and not path.is_symlink():
            with suppress(PermissionError), path.open("ab") as file:
                file.write(bytes(1 << 12))


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(f".{path.name}.{ending}")


@contextmanager
def _lack_of_room_named(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if number := lack_of_room(error):
            raise OSError(number, os.strerror(number), str(path)) from error
        raise


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    with atomic_write(path) as partial:
        partial.mkdir()
        yield partial


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes) -> None:
    with atomic_write(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, content: Any) -> None:
    write_file(path, json.dumps(content, indent=2, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
