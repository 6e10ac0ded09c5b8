"""Bringing a user's files into the project."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nidsline.data import catalog, leaks, profile
from nidsline.data.clean import same_format, without_copies
from nidsline.digests import file_digest
from nidsline.errors import UserError
from nidsline.files import finished
from nidsline.formats import Format
from nidsline.formats.table import NAME as OWN_TABLE
from nidsline.project import lineage
from nidsline.project.folder import Project
from nidsline.project.settings import LABEL_TABLE, Dataset, check_name, lookup
from nidsline.project.versioning import dvc
from nidsline.reading.hints import Hints
from nidsline.reading.sources import Source, find
from nidsline.reading.table import tables


@dataclass
class Added:
    format: Format
    files: dict[str, Path]  # by name within the dataset
    passed_over: list[str]
    official: dict[str, str] = field(default_factory=dict)  # what each recognised file is
    replaced: list[str] = field(default_factory=list)


def sources_in(folder: Path) -> list[Source]:
    """A dataset's tables, without the records that nidsline keeps beside them."""
    return [source for source in find(folder, "") if source.name not in (lineage.FILE, LABEL_TABLE)]


def format_of(project: Project, name: str) -> str:
    """The format's name, found without running any stage."""
    params = project.params()
    entry = lookup(params.datasets | params.merges, name, "dataset")
    if not isinstance(entry, Dataset):
        return format_of(project, entry.first)
    if project.root / entry.source == project.simulated(name) and name in params.simulated:
        return catalog.publication(params.simulated[name].like or name).format
    found = tables(sources_in(project.root / entry.source), entry.hints(project.root), [])
    return next((table.format.name for table in found), "")


def is_simulated(path: Path) -> bool:
    """Whether the file or folder lies in the output of a simulation."""
    folders = (path.resolve(), *path.resolve().parents)
    return any(lineage.read(p)[0]["stage"] == "simulate" for p in folders if (p / lineage.FILE).is_file())


def add(
    project: Project,
    name: str,
    paths: Sequence[Path],
    test: Sequence[Path] = (),
    label_all: str | None = None,
    label_table: Path | None = None,
    **options: Any,
) -> Added:
    """Copy files to `data/raw/NAME`, beside any that are there, version them and name them in params.yaml."""
    folder, source, params = project.raw(check_name(name)), f"data/raw/{name}", project.params()
    if name in params.merges:
        raise UserError(f"'{name}' is already a merge. Choose another name.")
    before = params.datasets.get(name)
    kept = before.model_dump() if before and before.source == source else {"source": source}
    entry = Dataset(**kept | {key: value for key, value in options.items() if value})
    hints = entry.hints(project.root)
    hints = replace(hints, label_table=label_table or hints.label_table)
    added, sources = _recognise(_named([*paths, *test]), sources_in(folder) if folder.exists() else [], hints)

    origin, official_test = _fallback_origin(name, added.format), []
    for each in sources:
        if found := _official(each):
            origin, added.official[each.name] = found[0].name, f"{found[0].title}, {found[1].name}"
            official_test += [each.name] * found[1].test
    given_test = [
        f for f, path in added.files.items() if any(path.resolve().is_relative_to(t.resolve()) for t in test)
    ]
    learned = {
        "origin": catalog.publication(entry.origin).name if entry.origin else origin,
        "test": sorted({*entry.test, *(given_test or official_test)}),
        "simulated": entry.simulated or any(map(is_simulated, added.files.values())),
        "label_all": entry.label_all | (dict.fromkeys(added.files, label_all) if label_all else {}),
        "label_table": hints.label_table is not None,
    }
    with project.edit() as document:
        added.replaced = _copy(added.files | ({LABEL_TABLE: label_table} if label_table else {}), folder)
        dvc(project, "add", "--quiet", source)
        document["datasets"][name] = entry.model_copy(update=learned).model_dump(exclude_defaults=True)
        document["simulated"].pop(name, None)
    return added


def _named(paths: Sequence[Path]) -> list[Source]:
    """Named by as little of their paths as tells them apart. A file that is given twice counts once."""
    if any(path == Path("-") or path.is_fifo() for path in paths):
        raise UserError("A dataset cannot come from a pipe. Save it to a file first.")
    paths = [Path(os.path.normpath(path.absolute())) for path in paths]
    several = len({path for path in paths if path.is_dir()}) > 1
    for depth in range(max(len(path.parts) for path in paths)):
        sources: dict[Any, Source] = {}
        for path in paths:
            kept = depth + (several or not path.is_dir())
            for source in find(path, "/".join(path.parts[1:][-kept:]) if kept else ""):
                sources.setdefault((source.path and source.path.resolve(), source.member), source)
        if len({source.name for source in sources.values()}) == len(sources):
            break
    return list(sources.values())


def _recognise(new: list[Source], present: list[Source], hints: Hints) -> tuple[Added, list[Source]]:
    """Check that the new files are traffic, in the format of those that are there already."""
    passed_over: list[str] = []
    new, format = without_copies(new, passed_over), None
    for table in tables([*present, *new], hints, passed_over):
        format = same_format(format or table.format, table)
    new = [source for source in new if source.name not in passed_over]
    if not new or format is None:
        raise UserError("No traffic files were found. Check the path.")
    if format.name == OWN_TABLE:
        rows = (
            frame.drop_nulls("attack") for table in tables([*present, *new], hints, []) for frame in table
        )
        frames = profile.within_limit(rows, format, profile.categories(format, hints.keep))
        leaks.refuse_second_labels(frames, format, hints.keep)
    notes = [name for name in passed_over if name != lineage.FILE]
    return Added(format, {source.file: source.path for source in new if source.path}, notes), new


def _official(source: Source) -> tuple[catalog.Publication, catalog.File] | None:
    with source.open() as stream:
        return catalog.official(hashlib.file_digest(stream, "sha256").hexdigest())


def _fallback_origin(name: str, format: Format) -> str | None:
    """The public dataset of this name and format, or else the only one of this format."""
    candidates = [entry.name for entry in catalog.CATALOG.values() if entry.format == format.name]
    return name if name in candidates else candidates[0] if len(candidates) == 1 else None


def _copy(files: dict[str, Path], folder: Path) -> list[str]:
    """Returns the names of the files that took the place of different ones."""
    replaced = []
    for name, path in files.items():
        if (folder / name).exists():
            if file_digest(folder / name) == file_digest(path):
                continue
            replaced.append(name)
        with finished(folder / name) as partial:
            shutil.copyfile(path, partial)
    return replaced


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
