"""Finding the files behind a path, and opening them whatever their packaging."""

import bz2
import errno
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from nidsline.errors import UserError

CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
OPENERS: dict[bytes, Any] = {b"BZh91AY&SY": bz2.BZ2File, b"\xfd7zXZ\0": lzma.LZMAFile}
COMPRESSED = (".bz2", ".gz", ".xz", ".zst")
DATA_SUFFIXES = {".arff", ".binetflow", ".csv", ".data", ".parquet", ".tsv", ".zip", *COMPRESSED}
# As Zeek names a log, current or rotated: dns.log, dns.13:00:00-14:00:00.log.gz, dns.2024-03-01-13-00-00.log
ZEEK_NAME = re.compile(r"(?P<path>[a-z][\w-]*?)(?P<period>[._]\d\d[\d:_+-]{6,})?\.log(\.\d+)?(\.\w+)?")
LARGEST_NOTE = 1 << 20
DAMAGE = (
    OSError,
    EOFError,
    NotImplementedError,
    UnicodeError,
    zipfile.BadZipFile,
    lzma.LZMAError,
    zlib.error,
)


@dataclass(frozen=True)
class Source:
    """One table: a file, a member of a zip file, or standard input."""

    name: str
    path: Path | None = None
    member: str | None = None
    found: bool = False  # in a folder or archive, rather than named by the user
    content: bytes | None = None  # of a file that is only in memory
    limit: int | None = None  # on its size once decompressed
    size: int = 0  # of a member, as its zip file lists it
    parts: tuple[
        tuple[str, int], ...
    ] = ()  # of a bundle: each file's name, and the lines that come before it

    @property
    def is_pipe(self) -> bool:
        """Whether it can be read only once, as standard input can."""
        return self.content is None and not (self.path and self.path.is_file())

    @property
    def file(self) -> str:
        """The name of the file on disk: for a member, that of its zip file."""
        return self.name.removesuffix(f"/{self.member}")

    @property
    def zeek_path(self) -> str | None:
        """Which log it would be, if it were Zeek's."""
        found = ZEEK_NAME.fullmatch(self.name.rpartition("/")[2])
        return found["path"] if found else None

    @property
    def may_be_a_note(self) -> bool:
        """Whether to pass over it, rather than stop, if it turns out not to be traffic."""
        if found := ZEEK_NAME.fullmatch(self.name.rpartition("/")[2]):
            if found["path"] == "conn":
                return False
            if found["period"] and self.found:
                return True
        suffix = PurePosixPath(self.name).suffix.lower()
        large = self.member is None and self.path is not None and self.path.stat().st_size > LARGEST_NOTE
        return self.found and suffix not in DATA_SUFFIXES and not (large and suffix in (".txt", ""))

    def check_size(self, unpacked: int) -> None:
        if self.limit and unpacked > self.limit:
            raise UserError(f"{self.file} unpacks to over {self.limit >> 20:,} MB. Send it in parts.")

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """The decompressed bytes."""
        with ExitStack() as stack, damage_named(self.name):
            stream: Any
            if self.content is not None:
                stream = io.BufferedReader(io.BytesIO(self.content))
            elif self.path is None:
                stream = sys.stdin.buffer
            elif self.member is None:
                stream = stack.enter_context(self.path.open("rb"))
            else:
                archive = stack.enter_context(zipfile.ZipFile(self.path))
                if archive.getinfo(self.member).flag_bits & 1:
                    raise UserError(f"{self.name} is encrypted. Unzip it first.")
                stream = stack.enter_context(archive.open(self.member))
            for magic, codec in CODECS.items():
                if stream.peek(4).startswith(magic):
                    import pyarrow as pa

                    stream = stack.enter_context(io.BufferedReader(pa.CompressedInputStream(stream, codec)))
            for magic, opener in OPENERS.items():
                if stream.peek(len(magic)).startswith(magic):
                    stream = stack.enter_context(io.BufferedReader(opener(stream)))
            yield stream


@contextmanager
def damage_named(name: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        # EINVAL is a seek to before the start. Any other number is the system's fault, not the file's.
        if getattr(error, "errno", None) not in (None, errno.EINVAL):
            raise
        raise UserError(f"{name} is damaged or cut short ({error}). Get a fresh copy.") from None


def in_order(name: str) -> list[str | int]:
    """A sort key that puts `day_2` before `day_10`, and logrotate's `conn.log.2` before `conn.log.1`."""
    if rotated := re.fullmatch(r"(.*\.log)(?:\.(\d{1,3}))?(\.gz|\.bz2|\.xz|\.zst)?", name):
        name = f"{rotated[1]}.{999 - int(rotated[2] or 0)}"
    return [int(piece) if at % 2 else piece for at, piece in enumerate(re.split("([0-9]+)", name))]


def within(name: str, path: str) -> bool:
    """Whether `name` is the file `path`, or lies in that folder or zip file."""
    return f"{name}/".startswith(f"{path}/")


def _hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)


def find(path: Path, prefix: str | None = None) -> list[Source]:
    """The tables in a file, zip file or folder. Their names start with `prefix`, by default the path."""
    prefix = str(path) if prefix is None else prefix
    if str(path) == "-":
        return [Source("-")]
    if not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    if not path.is_dir():
        return _unpack(Source(prefix or path.name, path))
    names = sorted((p.relative_to(path).as_posix() for p in path.rglob("*") if p.is_file()), key=in_order)
    files = (Source(str(PurePosixPath(prefix, n)), path / n, found=True) for n in names if not _hidden(n))
    return [source for file in files for source in _unpack(file)]


def _unpack(file: Source) -> list[Source]:
    if file.path is None or file.path.suffix.lower() != ".zip":
        return [file]
    with damage_named(file.name), zipfile.ZipFile(file.path) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
    names = sorted((name for name in sizes if not name.endswith("/") and not _hidden(name)), key=in_order)
    return [Source(f"{file.name}/{name}", file.path, name, found=True, size=sizes[name]) for name in names]
