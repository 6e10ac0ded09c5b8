"""A project's datasets, and their raw files."""

import re
from pathlib import Path

from nidsline.data import catalog, network
from nidsline.errors import UserError
from nidsline.lineage.steps import FILE, Lineage
from nidsline.project.folder import Project
from nidsline.project.settings import Dataset, lookup
from nidsline.project.transactions import transaction
from nidsline.reading.sources import Source, find
from nidsline.reading.table import tables

RECORDS = re.compile(r"lineage\.json|label-table(-\d+)?\.csv")  # that nidsline keeps beside the traffic


def sources_of(project: Project, dataset: Dataset) -> list[Source]:
    """In the order in which they were added. Any that were put in the folder by hand come last."""
    if not (folder := project.root / dataset.source).exists():
        raise UserError(f"{dataset.source} does not exist. Fetch it with `dvc pull`, or correct params.yaml.")
    added = dict.fromkeys(file for addition in dataset.additions for file in addition.files)
    order = {file: at for at, file in enumerate(added)}
    sources = [source for source in find(folder, "") if not RECORDS.fullmatch(source.name)]
    return sorted(sources, key=lambda source: order.get(source.file, len(order)))


def format_of(project: Project, name: str) -> str:
    """The format's name, found without running any stage."""
    params = project.params()
    entry = lookup(params.datasets | params.merges, name, "dataset")
    if not isinstance(entry, Dataset):
        return format_of(project, entry.first)
    if project.root / entry.source == project.simulated(name) and name in params.simulated:
        like = params.simulated[name].like or name
        return "zeek" if like == network.NAME else catalog.publication(like).format
    found = tables(sources_of(project, entry), entry.hints(project.root), [])
    return next((table.format.name for table in found), "")


def is_simulated(path: Path) -> bool:
    """Whether the file or folder lies in the output of a simulation."""
    folders = (path.resolve(), *path.resolve().parents)
    return any(Lineage.read(p)[0].stage == "simulate" for p in folders if (p / FILE).is_file())


def remove(project: Project, name: str) -> None:
    """Take a dataset out of params.yaml. Its files stay in `data/raw` until its name is used again."""
    with transaction(project) as change, change.edit() as document:
        params = project.params()
        lookup(params.datasets | params.merges, name, "dataset")
        users = [f"splits.{n}" for n, split in params.splits.items() if split.dataset == name]
        users += [f"merges.{n}" for n, merge in params.merges.items() if name in (merge.first, merge.second)]
        if users:
            raise UserError(f"'{name}' is used by {', '.join(users)}. Remove those from params.yaml first.")
        for section in ("simulated", "datasets", "merges"):
            document[section].pop(name, None)
