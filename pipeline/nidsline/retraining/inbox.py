"""The files in an inbox. They are known by their content, and are never changed or moved."""

import hashlib
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nidsline.digests import file_digest
from nidsline.errors import UserError
from nidsline.reading.sources import find

QUIET_SECONDS = 2
UNFINISHED = (".part", ".partial", ".tmp", ".crdownload", ".filepart")
BEING_WRITTEN = "it is still being written"


@dataclass(frozen=True)
class Arrival:
    name: str  # within the inbox
    path: Path
    sha256: str

    @cached_property
    def content(self) -> str:
        """The SHA-256 of what it holds, so that a log is not new once it is compressed."""
        if self.path.suffix.lower() not in (".gz", ".zst", ".zip"):
            return self.sha256
        digest = hashlib.sha256()
        try:
            for source in find(self.path):
                with source.open() as stream:
                    hashlib.file_digest(stream, lambda: digest)
        except UserError:  # damage is reported when it is read
            return self.sha256
        return digest.hexdigest()


def check(inbox: Path) -> None:
    if not inbox.is_dir():
        raise UserError(f"The inbox {inbox} is not a folder. Make it, or check the path.")


def arrivals(inbox: Path) -> tuple[list[Arrival], dict[str, str]]:
    """The finished files, oldest first, and why each other must wait."""
    check(inbox)
    names = {path: path.relative_to(inbox) for path in inbox.rglob("*") if path.is_file()}
    stamps = {p: _stamp(p) for p, name in names.items() if not any(part[0] == "." for part in name.parts)}
    newest = max((modified for modified, _ in stamps.values()), default=0)
    time.sleep(min(max(newest + QUIET_SECONDS - time.time(), 0), QUIET_SECONDS))
    found, waiting = [], {}
    for path in sorted(stamps, key=lambda path: (stamps[path][0], path)):
        name = names[path].as_posix()
        try:
            sha256 = None if path.suffix.lower() in UNFINISHED else file_digest(path)
        except OSError as error:
            waiting[name] = f"it cannot be read ({error.strerror})"
            continue
        if sha256 and _stamp(path) == stamps[path]:
            found.append(Arrival(name, path, sha256))
        else:
            waiting[name] = BEING_WRITTEN
    return found, waiting


def _stamp(path: Path) -> tuple[float, int]:
    """A file may be renamed away at any moment."""
    try:
        facts = path.stat()
    except FileNotFoundError:
        return 0, -1
    return facts.st_mtime, facts.st_size
