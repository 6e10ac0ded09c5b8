"""What the user says about some files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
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
    label_all: Mapping[str, str] = field(default_factory=dict)  # by file: the label of its unlabelled rows
    label_table: Path | None = None  # labels rows by address and time
    expected: "Format | None" = None  # the format of a model, or of the files before this one
