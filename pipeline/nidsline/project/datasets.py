"""Bringing a user's files into the project."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nidsline.data import catalog
from nidsline.data.clean import same_format, without_copies
from nidsline.digests import file_digest
from nidsline.errors import UserError
from nidsline.files import finished
from nidsline.formats import Format
from nidsline.project import lineage
from nidsline.project.folder import Project
from nidsline.project.settings import Dataset, check_name, lookup
from nidsline.project.versioning import dvc
from nidsline.reading.layout import Hints
from nidsline.reading.sources import Source, find
from nidsline.reading.table import tables


@dataclass
class Added:
    format: Format | None = None
    files: dict[str, Path] = field(default_factory=dict)  # by name within the dataset
    official: dict[str, str] = field(default_factory=dict)  # what each recognised file is
    passed_over: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)


def hints_of(dataset: Dataset) -> Hints:
    return Hints(dataset.format, dataset.label, tuple(dataset.benign))


def format_of(project: Project, name: str) -> str:
    """The format's name, found without running any stage."""
    params = project.params()
    entry = lookup(params.datasets | params.merges, name, "dataset")
    if not isinstance(entry, Dataset):
        return format_of(project, entry.first)
    if project.root / entry.source == project.simulated(name) and name in params.simulated:
        return catalog.publication(params.simulated[name].like or name).format
    return next((t.format.name for t in tables(find(project.root / entry.source), hints_of(entry), [])), "")


def is_simulated(path: Path) -> bool:
    """Whether the file or folder lies in the output of a simulation."""
    folders = (path.resolve(), *path.resolve().parents)
    return any(lineage.read(p)[0]["stage"] == "simulate" for p in folders if (p / lineage.FILE).is_file())


def add(project: Project, name: str, paths: Sequence[Path], test: Sequence[Path], options: dict) -> Added:
    """Copy the files to `data/raw/NAME`, beside any that are there, version them, and name them in params.yaml."""
    folder, source = project.raw(check_name(name)), f"data/raw/{name}"
    before = project.params().datasets.get(name)
    kept = before.model_dump(exclude_defaults=True) if before and before.source == source else {}
    entry = Dataset(**kept | {"source": source} | options)
    added = Added()
    sources = without_copies(_sources([*paths, *test]), added.passed_over)
    for table in tables(
        [*(find(folder, "") if folder.exists() else ()), *sources], hints_of(entry), added.passed_over
    ):
        added.format = same_format(added.format or table.format, table)
    sources = [source for source in sources if source.name not in added.passed_over]
    if not sources or added.format is None:
        raise UserError(f"There are no traffic files in {', '.join(map(str, paths))}. Check the path.")

    origin, official_test, given_test = _fallback_origin(name, added.format), [], []
    for each in sources:
        assert each.path
        added.files[each.file] = each.path
        if any(each.path.resolve().is_relative_to(path.resolve()) for path in test):
            given_test.append(each.name)
        if found := _official(each):
            origin, added.official[each.name] = found[0].name, f"{found[0].title}, {found[1].name}"
            official_test += [each.name] * found[1].test
    learned = {
        "origin": catalog.publication(entry.origin).name if entry.origin else origin,
        "test": sorted({*entry.test, *(given_test or official_test)}),
        "simulated": entry.simulated or any(map(is_simulated, added.files.values())),
    }
    with project.edit() as document:
        if name in document["merges"]:
            raise UserError(f"'{name}' is already a merge. Choose another name.")
        _copy(added, folder)
        dvc(project, "add", "--quiet", source)
        document["datasets"][name] = entry.model_copy(update=learned).model_dump(exclude_defaults=True)
        document["simulated"].pop(name, None)
    return added


def _sources(paths: Sequence[Path]) -> list[Source]:
    """Named by as little of their paths as tells them apart. A file that is given twice counts once."""
    paths = list(dict.fromkeys(path.absolute() for path in paths))
    several = sum(path.is_dir() for path in paths) > 1
    for depth in range(max(len(path.parts) for path in paths)):
        prefixes = [
            "/".join(Path(os.path.normpath(p)).parts[1:][-n:])
            if (n := depth + (several or not p.is_dir()))
            else ""
            for p in paths
        ]
        found = (
            source for path, prefix in zip(paths, prefixes, strict=True) for source in find(path, prefix)
        )
        sources = list({(s.path and s.path.resolve(), s.member): s for s in found}.values())
        if len({source.name for source in sources}) == len(sources):
            break
    return sources


def _official(source: Source) -> tuple[catalog.Publication, catalog.File] | None:
    with source.open() as stream:
        return catalog.official(hashlib.file_digest(stream, "sha256").hexdigest())


def _fallback_origin(name: str, format: Format) -> str | None:
    """The public dataset of this name and format, or else the only one of this format."""
    candidates = [entry.name for entry in catalog.CATALOG.values() if entry.format == format.name]
    return name if name in candidates else candidates[0] if len(candidates) == 1 else None


def _copy(added: Added, folder: Path) -> None:
    for name, path in added.files.items():
        if (folder / name).exists():
            if file_digest(folder / name) == file_digest(path):
                continue
            added.replaced.append(name)
        with finished(folder / name) as partial:
            shutil.copyfile(path, partial)


def remove(project: Project, name: str) -> None:
    """Take a dataset out of params.yaml. Its files stay in `data/raw`."""
    params = project.params()
    lookup(params.datasets | params.merges, name, "dataset")
    users = [f"splits.{n}" for n, split in params.splits.items() if split.dataset == name]
    users += [f"merges.{n}" for n, merge in params.merges.items() if name in (merge.first, merge.second)]
    if users:
        raise UserError(f"'{name}' is used by {', '.join(users)}. Remove those from params.yaml first.")
    with project.edit() as document:
        for section in ("simulated", "datasets", "merges"):
            document[section].pop(name, None)
