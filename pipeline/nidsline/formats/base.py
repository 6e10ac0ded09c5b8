"""A format is a table of columns, layouts and labels. One reader serves them all."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import polars as pl

BENIGN = "Benign"


def key(spelling: str) -> str:
    """What is left of a name once case, spacing and punctuation are ignored."""
    return re.sub(r"[^a-z0-9]", "", spelling.lower())


@dataclass(frozen=True)
class Column:
    name: str
    aliases: tuple[str, ...] = ()
    role: Literal["feature", "identifier", "label"] = "feature"
    numeric: bool = True
    low: float | None = None
    high: float | None = None
    sparse: bool = False  # real files may leave it mostly empty or infinite
    examples: tuple[str, ...] = ()  # of a category, for simulation
    parse: Callable[[pl.Expr], pl.Expr] | None = None  # for numbers that are not written as decimals


def numbers(names: str, **traits: Any) -> tuple[Column, ...]:
    """Numeric features. Names are separated by spaces, and a name from its aliases by `|`."""
    spellings = (name.split("|") for name in names.split())
    return tuple(Column(name, tuple(aliases), **traits) for name, *aliases in spellings)


def category(name: str, examples: str, **traits: Any) -> tuple[Column, ...]:
    return numbers(name, numeric=False, examples=tuple(examples.split()), **traits)


def identifiers(names: str, numeric: bool = False) -> tuple[Column, ...]:
    """Columns that are carried as text, and are features only on request."""
    return numbers(names, role="identifier", numeric=numeric)


def labels(names: str) -> tuple[Column, ...]:
    """Label columns. A row's label is the first of them that is filled."""
    return numbers(names, role="label", numeric=False)


class Class(NamedTuple):
    attack: str
    family: str


def classes(families: Mapping[str, str]) -> dict[str, Class]:
    """Index `{family: "attack|other spelling, ..."}` by spelling. A family's name is a spelling too."""
    table = {key(family): Class(family, family) for family in families}
    for family, attacks in families.items():
        for attack in attacks.split(","):
            spellings = attack.strip().split("|")
            table |= dict.fromkeys(map(key, spellings), Class(spellings[0], family))
    return table


class Sample(NamedTuple):
    """The top of a file, for telling formats with the same columns apart."""

    header: Sequence[str]
    cells: Mapping[str, Sequence[str]]  # by column name


@dataclass(frozen=True, eq=False)
class Format:
    name: str
    title: str
    columns: tuple[Column, ...]
    classes: Mapping[str, Class]
    # The publishers' headers. They also name the columns of a file that has none.
    layouts: Mapping[str, tuple[str, ...]]
    # Formats that measure the same features in the same way share this, and can score each other.
    measures: str
    # How rows are put in time order. Under "capture", by position within each folder.
    order: Literal["clock", "position", "capture"] | None = None
    clock: pl.Expr | None = None
    ascending: tuple[tuple[str, str], ...] = ()  # pairs of features, the first never above the second
    claims: Callable[[Sample], bool] = lambda sample: True
    is_test: Callable[[str, int], bool] = lambda file, rows: False
    label_word: Callable[[str], str] = lambda label: label  # the part of a label that names its class
    derived: Mapping[str, pl.Expr] = field(default_factory=dict)  # for features that a layout lacks
    units: Mapping[str, pl.Expr] = field(default_factory=dict)  # for features whose unit varies
    merged: Mapping[str, str] = field(default_factory=dict)  # attacks that become one class in a merge

    def __getitem__(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)

    def names(self, role: str) -> list[str]:
        return [column.name for column in self.columns if column.role == role]

    def match(self, spelling: str) -> str | None:
        """The column that a header cell stands for."""
        return self._by_key.get(key(spelling))

    def record(self) -> dict[str, Any]:
        return {"format": self.name}

    def capture(self, file: str) -> str:
        """Files with the same capture continue one another."""
        return file.rpartition("/")[0] if self.order == "capture" else file

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {key(name): column.name for column in self.columns for name in (column.name, *column.aliases)}


def parse_time(text: pl.Expr, *patterns: str) -> pl.Expr:
    """A date and time in ISO form, year first with slashes, or one of `patterns`; else null."""
    patterns += ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y/%m/%d %H:%M:%S%.f")
    return pl.coalesce(text.str.to_datetime(p, time_unit="us", strict=False) for p in patterns)
