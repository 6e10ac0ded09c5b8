"""What the user says about some files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nidsline.formats import Format


@dataclass(frozen=True)
class Hints:
    format: str | None = None
    label: str | None = None
    benign: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    time: str | None = None
    label_all: str | None = None  # the label of unlabelled rows
    label_tables: Sequence[Path] = ()  # they label rows by address and time, and the first that matches wins
    timezone: str | None = None  # of times that are written without one
    date_order: str | None = None  # day-first or month-first
    expected: Format | None = None  # the format of a model, or of the files before this one
    by_file: Mapping[str, Hints] = field(default_factory=dict)  # for files or folders with their own

    def of(self, name: str) -> Hints:
        paths = map(str, (name, *PurePosixPath(name).parents))
        own = next((self.by_file[path] for path in paths if path in self.by_file), self)
        return replace(own, expected=self.expected, by_file={})
