"""A paper, and its tables as grids of experiments.

A row or column heading is a list of *terms*, separated by commas, and the paper's `[terms]` say what each
means: settings of the experiment, `folds` to cross-validate it, the `score` to read, and what that is a score
`of` (a class, `macro`, `weighted`, or `attacks` for all of them as one). A cell means the sum of its column's
terms and its row's. In a table that is `by_class`, a row that is no term names a class.

`figures` has a line per row: its heading, a bar, and the figures as printed. `-` is a gap in the table, and
`?` a cell for which the paper prints nothing.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from nidsline.errors import UserError

Settings = dict[str, Any]
READING = ("score", "of", "folds")  # the keys of a term that are not settings
CLASSES = ("labels", "classes", "groups")


@dataclass(frozen=True)
class Run:
    """An experiment that one or more cells read."""

    dataset: str
    variant: str  # how it differs from the paper's headline, as part of a name
    folds: int | None
    settings: Settings = field(compare=False)


@dataclass(frozen=True)
class PublishedCell:
    run: Run
    score: str
    of: str
    published: str  # empty where the paper prints nothing


@dataclass(frozen=True)
class Grid:
    """A table on one dataset."""

    dataset: str
    source: str  # where the paper prints it
    rows: dict[str, list[PublishedCell | None]]

    @property
    def cells(self) -> list[PublishedCell]:
        return [cell for row in self.rows.values() for cell in row if cell]


@dataclass(frozen=True)
class PublishedTable:
    title: str
    columns: list[str]
    grids: list[Grid]
    unit: str = "%"  # or fraction, rows, seconds
    note: str = ""
    every: str = ""  # terms that all the cells share
    curves: bool = False  # the paper also draws these experiments' ROC and loss


@dataclass(frozen=True)
class PublishedDataset:
    title: str
    merge: list[str] = field(default_factory=list)  # the public datasets that it joins, if it is not one
    subset: Settings = field(default_factory=dict)  # under either recipe
    recipe: Settings = field(default_factory=dict)  # under the paper's alone


@dataclass(frozen=True)
class Paper:
    name: str
    title: str
    citation: str
    doi: str
    summary: str
    models: list[str]  # those whose `paper` recipe is this paper's
    errors: list[str]
    choices: list[str]
    recipe: Settings  # the split under the `paper` recipe
    features: dict[str, Settings]  # and, by format, its features
    datasets: dict[str, PublishedDataset]
    tables: dict[str, PublishedTable]
    defining: frozenset[str]  # an experiment that differs in one of these settings is another cell, or none

    def split(self, format: str) -> Settings:
        return self.recipe | self.features.get(format, {})

    def runs(self, table: str | None = None) -> list[Run]:
        if table is not None and table not in self.tables:
            raise UserError(f"{self.name} has no table '{table}'. Choose from: {', '.join(self.tables)}.")
        tables = [self.tables[table]] if table else self.tables.values()
        return list(dict.fromkeys(cell.run for each in tables for grid in each.grids for cell in grid.cells))


@dataclass(frozen=True)
class Placement:
    """An experiment that is a run of a paper, and the settings in which it departs from its recipe."""

    paper: str
    run: Run
    experiment: str
    split: Settings  # these change the rows, so they hold for a whole table
    training: Settings


def parse(name: str, document: dict[str, Any]) -> Paper:
    headline, terms = document.pop("headline"), document.pop("terms")
    datasets = {key: PublishedDataset(**entry) for key, entry in document.pop("datasets").items()}

    def cell(dataset: str, words: Iterable[str], reading: Settings, figure: str) -> PublishedCell:
        settings, variant = headline | datasets[dataset].subset, []
        for word in words:
            reading = reading | {key: value for key, value in terms[word].items() if key in READING}
            changed = {k: v for k, v in terms[word].items() if k not in READING and settings.get(k) != v}
            settings = settings | changed
            variant += re.findall("[a-z0-9]+", word.lower()) if changed else []
        run = Run(dataset, "-".join(variant), reading.get("folds"), settings)
        return PublishedCell(run, reading["score"], reading.get("of", ""), figure.strip("?"))

    def table(
        columns: list[str], on: dict[str, Any], by_class: bool = False, every: str = "", **entry: Any
    ) -> PublishedTable:
        grids, unprinted = [], entry.pop("rows", [])
        for dataset, grid in on.items():
            rows: dict[str, list[PublishedCell | None]] = {}
            for heading, figures in _lines(grid.get("figures"), unprinted, len(columns)):
                is_class = by_class and heading not in terms
                row, reading = ("", {"of": heading}) if is_class else (heading, {})
                rows[heading] = [
                    None if figure == "-" else cell(dataset, _words(every, column, row), reading, figure)
                    for column, figure in zip(columns, figures, strict=True)
                ]
            grids.append(Grid(dataset, grid.get("source", ""), rows))
        return PublishedTable(columns=columns, grids=grids, every=every, **entry)

    tables = {key: table(**entry) for key, entry in document.pop("tables").items()}
    varied = {key for term in terms.values() for key in term if key not in READING}
    defining = frozenset({"model", "sampler", *CLASSES, *headline, *varied} - {"protocol"})
    document.setdefault("features", {})
    return Paper(name, datasets=datasets, tables=tables, defining=defining, **document)


def _words(*headings: str) -> list[str]:
    return [word for heading in headings if heading for word in heading.split(", ")]


def _lines(figures: str | None, unprinted: list[str], width: int) -> Iterator[tuple[str, list[str]]]:
    if figures is None:
        yield from ((heading, ["?"] * width) for heading in unprinted)
    for line in (figures or "").strip().splitlines():
        heading, printed = line.split("|")
        yield heading.strip(), printed.split()
