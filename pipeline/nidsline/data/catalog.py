"""The public datasets, as `catalog.toml` describes them."""

import tomllib
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nidsline.errors import UserError


@dataclass(frozen=True)
class File:
    name: str
    sha256: str
    unpacked: str = ""  # the checksum of a compressed file's content
    remote: str = ""  # its address under the dataset's, if that is not its name
    test: bool = False


@dataclass(frozen=True)
class Simulation:
    layout: str
    files: dict[str, float]  # share of the rows
    labels: dict[str, float]  # relative frequency
    header: bool = True
    burst: int = 12  # mean length of a run of one label
    time_format: str = "%Y-%m-%d %H:%M:%S%.6f"
    quirks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Publication:
    name: str
    title: str
    format: str
    citation: str
    terms: str
    page: str
    simulation: Simulation
    files: list[File]
    rows: int | None = None
    url: str = ""
    ask: str = ""  # how to get a dataset that has no open address
    copies: dict[str, list[str]] = field(default_factory=dict)

    def credit(self) -> dict[str, Any]:
        """What lineage keeps of it."""
        return {key: getattr(self, key) for key in ("name", "title", "citation", "terms", "page", "rows")}


def _load() -> dict[str, Publication]:
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    for entry in entries.values():
        entry["simulation"] = Simulation(**entry["simulation"])
        entry["files"] = [File(**file) for file in entry.get("files", [])]
    return {name: Publication(name, **entry) for name, entry in entries.items()}


CATALOG = _load()


def publication(name: str) -> Publication:
    if name not in CATALOG:
        raise UserError(f"There is no public dataset '{name}'. Choose from: {', '.join(CATALOG)}.")
    return CATALOG[name]


def official(sha256: str) -> tuple[Publication, File] | None:
    """The published file with this checksum."""
    found = ((p, f) for p in CATALOG.values() for f in p.files if sha256 in (f.sha256, f.unpacked))
    return next(found, None)


def is_copy(name: str, beside: Collection[str]) -> bool:
    """Whether a file only repeats rows of another that the publisher ships beside it."""
    folder, slash, base = name.rpartition("/")
    return any(
        base.startswith(tuple(copies)) and any(other.startswith(folder + slash + whole) for other in beside)
        for entry in CATALOG.values()
        for whole, copies in entry.copies.items()
    )
