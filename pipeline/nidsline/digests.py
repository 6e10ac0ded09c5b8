"""SHA-256 of files and folders."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from nidsline.parallel import thread_map


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digests(path: Path) -> dict[str, str]:
    """Of a file, or of each file under a folder, by name."""
    if not path.is_dir():
        return {path.name: file_digest(path)}
    files = (file.relative_to(path) for file in path.rglob("*") if file.is_file())
    names = [name for name in sorted(files) if "__pycache__" not in name.parts]
    found = thread_map(file_digest, (path / name for name in names))
    return dict(zip(map(Path.as_posix, names), found, strict=True))


def combined(named: Mapping[str, str]) -> str:
    return hashlib.sha256("".join(f"{named[name]}  {name}\n" for name in sorted(named)).encode()).hexdigest()
