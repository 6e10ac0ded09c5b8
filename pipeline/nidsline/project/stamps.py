"""Noticing that files have changed without reading them, by what DVC itself goes by: inode, size and time."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

type Stamps = dict[str, str]  # by path from the project's root


def stamps(root: Path, paths: Iterable[Path | str]) -> Stamps:
    """A folder's stamp changes with any file under it."""
    return {
        os.path.relpath(root / path, root): hashlib.sha256(
            repr(list(_states(root / path))).encode()
        ).hexdigest()
        for path in paths
    }


def unchanged(root: Path, earlier: Stamps) -> bool:
    return stamps(root, earlier) == earlier


def _states(path: Path) -> Iterator[tuple[str, int, int, int]]:
    if path.is_dir():
        for child in sorted(path.iterdir()):
            if child.name != "__pycache__" and not (child.is_symlink() and child.is_dir()):
                yield from _states(child)
    elif path.exists():
        found = path.stat()
        yield path.name, found.st_ino, found.st_size, found.st_mtime_ns
