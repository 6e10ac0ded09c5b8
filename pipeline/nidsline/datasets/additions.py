"""Adding a user's files to a dataset. What is there already keeps its content and its labels."""

import hashlib
import os
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count, groupby
from pathlib import Path
from typing import Any

from nidsline.data import catalog, leaks, profile
from nidsline.data.clean import same_format, survey, without_copies
from nidsline.data.summary import DataSummary
from nidsline.datasets.matches import count_matches
from nidsline.datasets.overlaps import overlaps
from nidsline.datasets.sources import RECORDS, is_simulated, sources_of
from nidsline.digests import file_digest
from nidsline.errors import UserError
from nidsline.files import atomic_write
from nidsline.formats import Format
from nidsline.formats.table import NAME as OWN_TABLE
from nidsline.lineage.steps import FILE
from nidsline.project.dvc import repository
from nidsline.project.dvc.cache import check_out, track
from nidsline.project.git import git, keep_out_of_git
from nidsline.project.settings import LABEL_TABLE, Addition, Dataset, check_name, lookup
from nidsline.project.transactions import Transaction
from nidsline.reading.hints import Hints
from nidsline.reading.sources import Source, find
from nidsline.reading.table import tables
from nidsline.terminal import listed, say

ADDED = re.compile(r"^add-\d+/")  # the folder of an addition whose names were taken


@dataclass
class Added:
    format: Format
    files: dict[str, Path]  # by name within the dataset
    passed_over: list[str]
    official: dict[str, str] = field(default_factory=dict)  # what each recognised file is
    known: list[str] = field(default_factory=list)  # the files that the dataset had already
    matches: list[str] = field(default_factory=list)  # what each rule of its label table did, in words
    summary: DataSummary = field(default_factory=DataSummary)
    names: dict[str, str] = field(default_factory=dict)  # within the dataset, where they are not as given
    named: bool = False  # whether the user chose the name

    def name(self, given: str) -> str:
        return self.names.get(given, given)

    unlabelled: list[str] = field(default_factory=list)  # those with no labels of their own or of the user's


def add(
    change: Transaction,
    name: str,
    paths: Sequence[Path],
    given: Hints = Hints(),  # noqa: B008 (it is frozen)
    test: Sequence[Path] = (),
    origin: str | None = None,
    replacing: bool = False,
    stored_as: str | None = None,
) -> Added:
    """Copy files to `data/raw/NAME`, version them, and record the addition in params.yaml."""
    project, folder = change.project, change.project.raw(check_name(name))
    sources = _named([*paths, *test], folder) if paths or test else _present(change, name)
    if stored_as:
        if len({source.file for source in sources}) != 1 or not re.fullmatch(
            r"([^/.][^/]*/)*[^/.][^/]*", stored_as
        ):
            raise UserError("--as takes one file, and a name within the dataset, such as tuesday/conn.log.")
        sources = find(sources[0].path or Path(), stored_as)
    dataset = _with_columns(_open(change, name, sources, replacing), given)
    hints = _inherited(given, dataset, project.root)
    added, sources = _recognise(sources, sources_of(project, dataset), dataset.hints(project.root), hints)
    added.named = bool(stored_as)
    dataset = _store(change, dataset, added, sources, replacing)
    dataset = _record(change, dataset, added, given, hints)
    stored, read_as = sources_of(project, dataset), dataset.hints(project.root)
    if given.label_tables:
        added.matches = count_matches(given.label_tables[0], stored, read_as)
    if added.format.name == OWN_TABLE:
        read_as = replace(read_as, expected=_check_own_table(stored, read_as))
    added.summary = survey([source for source in stored if source.file in added.files], read_as)
    added.format = added.summary.row_format()

    found, official_test = _fallback_origin(name, added.format), []
    for source in sources:
        if official := _official(source):
            file = added.name(source.file) + source.name.removeprefix(source.file)
            found, added.official[file] = official[0].name, f"{official[0].title}, {official[1].name}"
            official_test += [file] if official[1].test else []
    given_test = [
        f for f, path in added.files.items() if any(path.resolve().is_relative_to(t.resolve()) for t in test)
    ]
    learned = {
        "origin": catalog.publication(stated).name if (stated := origin or dataset.origin) else found,
        "test": sorted({*dataset.test, *(given_test or official_test)}),
        "simulated": dataset.simulated or any(map(is_simulated, added.files.values())),
    }
    track(project, [folder])
    with change.edit() as document:
        document["datasets"][name] = dataset.model_copy(update=learned).model_dump(exclude_defaults=True)
        document["simulated"].pop(name, None)
    # A folder of logs goes on growing, so all of it is left out, unless git has a file of it.
    folders = [
        p
        for p in (*paths, *test)
        if p.is_dir() and not _is_in(folder, p) and not git(project, "ls-files", "--", str(p.absolute()))
    ]
    keep_out_of_git(project, [path for path in (*folders, *added.files.values()) if not _is_in(path, folder)])
    return added


def add_downloads(change: Transaction, name: str, files: dict[str, Path]) -> Added:
    """Give checked downloads in the dataset's folder their names, and add them."""
    change.protect(folder := change.project.raw(name))
    for file, download in files.items():
        if download != folder / file:
            if moved := change.discard(folder / file):
                say(f"The earlier {file} did not have its published sha256. It is in {moved}.")
            download.replace(folder / file)
    for partial in folder.glob(".*.part"):
        partial.unlink()
    return add(change, name, [folder / file for file in files])


def _present(change: Transaction, name: str) -> list[Source]:
    """With no files, the options are for those that the dataset has."""
    lookup(change.project.params().datasets, name, "dataset", "Give the files to add. ")
    dataset = _open(change, name, [], replacing=False)
    return [replace(source, found=True) for source in sources_of(change.project, dataset)]


def _is_in(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def _named(paths: Sequence[Path], folder: Path) -> list[Source]:
    """Named by as little of their paths as tells them apart. A file that is given twice counts once."""
    if any(path == Path("-") or path.is_fifo() for path in paths):
        raise UserError("A dataset cannot come from a pipe. Save it to a file first.")
    paths = [Path(os.path.normpath(path.absolute())) for path in paths]
    several = len({path for path in paths if path.is_dir()}) > 1
    for depth in range(max(len(path.parts) for path in paths)):
        sources: dict[Any, Source] = {}
        for path in paths:
            kept = depth + (several or not path.is_dir())
            parts = path.parts[1:][-kept:] if kept else ()
            if _is_in(path, folder):
                parts = path.resolve().relative_to(folder.resolve()).parts
            for source in find(path, "/".join(parts)):
                sources.setdefault((source.path and source.path.resolve(), source.member), source)
        if len({source.name for source in sources.values()}) == len(sources):
            break
    return [source for source in sources.values() if not (source.found and RECORDS.fullmatch(source.name))]


def _open(change: Transaction, name: str, new: list[Source], replacing: bool) -> Dataset:
    """The dataset so far, with the files of this commit in its folder."""
    project, folder, source = change.project, change.project.raw(name), f"data/raw/{name}"
    params, record = project.params(), Path(f"{folder}.dvc")
    if name in params.merges:
        raise UserError(f"'{name}' is already a merge. Choose another name.")
    dataset, in_place = params.datasets.get(name), [s.path for s in new if s.path and _is_in(s.path, folder)]
    change.protect(folder, record)
    if dataset and dataset.source == source:
        if not in_place:
            with repository(project) as repo, repo.lock:
                check_out(repo, folder)
        return (
            dataset if dataset.additions else _itemised(dataset, sources_of(project, dataset), project.root)
        )
    if dataset and not (dataset.source.startswith("data/simulated/") or replacing):
        raise UserError(f"'{name}' reads {dataset.source}. Choose another name, or give --replace.")
    if record.exists() or not in_place:
        left = [path for path in folder.rglob("*") if path.is_file() and not path.name.startswith(".")]
        if moved := change.discard(*(set(left) - set(in_place))):
            say(f"Moved the files of an earlier dataset of this name to {moved}.")
    folder.mkdir(parents=True, exist_ok=True)
    return Dataset(source=source)


def _itemised(dataset: Dataset, sources: list[Source], root: Path) -> Dataset:
    """With what it said of all its files said of the present ones alone."""
    hints, by_label = dataset.hints(root), dict[str | None, list[str]]()
    for file in dict.fromkeys(source.file for source in sources):
        by_label.setdefault(hints.of(file).label_all, []).append(file)
    options = dataset.model_dump(include={"format", "label", "benign"})
    table = LABEL_TABLE if dataset.label_table else None
    return Dataset(
        **dataset.model_dump(exclude={*options, "label_all", "label_table", "additions"}),
        additions=[Addition(files=f, label_all=k, label_table=table, **options) for k, f in by_label.items()],
    )


def _with_columns(dataset: Dataset, given: Hints) -> Dataset:
    """A dataset has one set of features, so these options add up."""
    ignore = [name for name in dict.fromkeys([*dataset.ignore, *given.ignore]) if name not in given.keep]
    keep = [name for name in dict.fromkeys([*dataset.keep, *given.keep]) if name not in given.ignore]
    return dataset.model_copy(update={"ignore": ignore, "keep": keep, "time": given.time or dataset.time})


def _inherited(given: Hints, dataset: Dataset, root: Path) -> Hints:
    """How to read a file carries over from the last addition, but not labels, nor another column's codes."""
    last = dataset.latest_hints(root)
    same_column = given.label in (None, last.label)
    return replace(
        last,
        format=given.format or last.format,
        label=given.label or last.label,
        benign=given.benign or [v for v in last.benign if same_column or not v.isdecimal()],
        timezone=given.timezone or last.timezone,
        date_order=given.date_order or last.date_order,
        label_all=given.label_all,
        label_tables=given.label_tables,
    )


def _recognise(
    new: list[Source], present: list[Source], earlier: Hints, hints: Hints
) -> tuple[Added, list[Source]]:
    """Check that the new files are traffic, in the format of those that are there already."""
    present = [source for source in present if source.file in earlier.by_file]
    format, passed_over = next((table.format for table in tables(present, earlier, [])), None), list[str]()
    new, unlabelled = without_copies(new, passed_over), []
    for table in tables(new, replace(hints, expected=format), passed_over):
        format = same_format(format or table.format, table)
        if not (
            hints.label_all
            or hints.label_tables
            or table.layout.positions.keys() & table.format.names("label")
        ):
            unlabelled.append(table.source.file)
    new = [source for source in new if source.name not in passed_over]
    if not new or format is None:
        raise UserError("No traffic files were found. Check the path.")
    if reserved := [source.name for source in new if RECORDS.fullmatch(source.name)]:
        raise UserError(f"nidsline keeps its own {reserved[0]} with a dataset. Rename the file.")
    notes = [name for name in passed_over if name != FILE]
    files = {source.file: source.path for source in new if source.path}
    return Added(format, files, notes, unlabelled=unlabelled), new


def _sort_out(
    added: Added, new: list[Source], stored: list[Source], replacing: bool
) -> tuple[dict[str, str], set[str]]:
    """The stored name of each file that the dataset has already, and the stored files that are to go."""
    repeats, known, replaced = overlaps(new, stored), {}, set()
    sizes = Counter(source.file for source in stored)
    for file, members in groupby(new, lambda source: source.file):
        found = [repeats.get(member.name) for member in members]
        others = sorted({each.stored.file for each in found if each})
        if len(others) == 1 and sizes[others[0]] == len(found) and all(each and each.whole for each in found):
            known[file] = others[0]
        elif others and not replacing:
            raise UserError(
                f"{file} repeats rows of the dataset's {others[0]}, which would count twice. Give --replace "
                "to put it, with the labels given now, in that file's place."
            )
        elif replacing:
            named = [other for other in sizes if other == file or ADDED.sub("", other) == file]
            if not others and len(named) > 1 and not added.named:
                raise UserError(f"{file} could replace any of {listed(named)}. Say which, with --as NAME.")
            replaced.update(others or ([file] if added.named else named))
    return known, replaced


def _store(
    change: Transaction, dataset: Dataset, added: Added, new: list[Source], replacing: bool
) -> Dataset:
    """Copy the files that the dataset lacks. Returns it without those that they replace."""
    folder, listed_files = (
        change.project.root / dataset.source,
        {f for each in dataset.additions for f in each.files},
    )
    stored = [source for source in sources_of(change.project, dataset) if source.file in listed_files]
    added.names, replaced = _sort_out(added, new, stored, replacing)
    added.known = [] if replacing else list(added.names.values())
    copies = [
        name for name, path in added.files.items() if name not in added.names and not _is_in(path, folder)
    ]
    if moved := change.discard(
        *(folder / name for name in replaced if name in copies or name not in added.files)
    ):
        say(f"Replaced {listed(sorted(replaced))}. The earlier files are in {moved}.")
    prefixes = chain([""], (f"add-{number}/" for number in count(len(dataset.additions) + 1)))
    prefix = next(each for each in prefixes if not any(_is_taken(folder / each / name) for name in copies))
    for name in copies:
        with atomic_write(folder / added.names.setdefault(name, prefix + name)) as partial:
            shutil.copyfile(added.files[name], partial)
    added.unlabelled = [name for name in map(added.name, added.unlabelled) if name not in added.known]
    added.files = {added.name(name): path for name, path in added.files.items()}
    return _without(dataset, [*replaced, *added.files]) if replacing else dataset


def _is_taken(path: Path) -> bool:
    return path.exists() or any(map(Path.is_file, path.parents))


def _without(dataset: Dataset, files: list[str]) -> Dataset:
    rest = ((each, [file for file in each.files if file not in files]) for each in dataset.additions)
    additions = [each.model_copy(update={"files": kept}) for each, kept in rest if kept]
    return dataset.model_copy(update={"additions": additions})


def _record(change: Transaction, dataset: Dataset, added: Added, given: Hints, hints: Hints) -> Dataset:
    """New files are read by `hints`. A file that was there gains only what is `given`."""
    folder, earlier = change.project.root / dataset.source, dataset.hints(change.project.root)
    table = _store_table(given.label_tables[0], folder) if given.label_tables else None

    def addition(files: list[str], options: Hints) -> Addition:
        chosen = {
            key: getattr(options, key) for key in ("format", "label", "label_all", "timezone", "date_order")
        }
        return Addition(files=files, benign=list(options.benign), label_table=table, **chosen)

    amended = []
    for file in added.known:
        before = earlier.of(file)
        if before.label_all and given.label_all not in (None, before.label_all):
            raise UserError(
                f"{file} is in the dataset already, with --label-all {before.label_all}. "
                "Give --replace to discard its labels."
            )
        amended += [file] if addition([file], given).over(before, folder) != before else []
    new = [file for file in added.files if file not in added.known]
    if new and not table and any(each.label_table for each in dataset.additions):
        say("An earlier label table labels only the files that it came with. To use it here, give it again.")
    additions = [addition(files, options) for files, options in ((amended, given), (new, hints)) if files]
    return dataset.model_copy(update={"additions": [*dataset.additions, *additions]})


def _store_table(table: Path, folder: Path) -> str:
    names = chain([LABEL_TABLE], (f"label-table-{number}.csv" for number in count(2)))
    paths = (folder / name for name in names)
    target = next(path for path in paths if not path.exists() or file_digest(path) == file_digest(table))
    with atomic_write(target) as partial:
        shutil.copyfile(table, partial)
    return target.name


def _check_own_table(sources: list[Source], hints: Hints) -> Format:
    format = next(tables(sources, hints, [])).format
    found = tables(sources, replace(hints, expected=format), [])
    rows = (frame.drop_nulls("attack") for table in found for frame in table)
    frames = profile.within_limit(rows, format, profile.categories(format, hints.keep))
    leaks.refuse_label_leakage(frames, format, hints.keep)
    return format


def _official(source: Source) -> tuple[catalog.Publication, catalog.File] | None:
    with source.open() as stream:
        return catalog.official(hashlib.file_digest(stream, "sha256").hexdigest())


def _fallback_origin(name: str, format: Format) -> str | None:
    """The public dataset of this name and format, or else the only one of this format."""
    candidates = [entry.name for entry in catalog.CATALOG.values() if entry.format == format.name]
    return name if name in candidates else candidates[0] if len(candidates) == 1 else None
