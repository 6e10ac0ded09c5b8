"""A format is a table of columns, layouts and labels. One reader serves them all."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple, Self

import polars as pl

from nidsline.errors import UserError

BENIGN = "Benign"
TIME = "flow timestamp"  # the parsed time, in every frame. No column of a file has a space in its name
MISSING = ("", "?", "-", "na", "n/a", "#n/a", "null", "none")  # in a column of numbers


@lru_cache(1 << 12)
def key(spelling: str) -> str:
    """What is left of a name once case, spacing and punctuation are ignored."""
    return re.sub(r"[\W_]", "", spelling.casefold())


def number(cell: str) -> float | None:
    """For sampled cells, whatever their decimal mark."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


@dataclass(frozen=True)
class Column:
    name: str
    aliases: tuple[str, ...] = ()
    # A detail names the attack. A kind says what sort of entry it is, such as a flow, or an inbound one.
    role: Literal["feature", "identifier", "label", "detail", "kind"] = "feature"
    numeric: bool = True
    low: float | None = None
    high: float | None = None
    sparse: bool = False  # real files may leave it mostly empty or infinite
    cased: bool = False  # a category whose letter case carries meaning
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
    classes: Mapping[str, Class] = field(default_factory=lambda: classes({BENIGN: "Benign|Normal"}))
    # The publishers' headers. They also name the columns of a file that has none.
    layouts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The format whose features it measures in the same way, so that the two can score each other.
    like: str | None = None
    # How rows are put in time order. Under "capture", by position within each folder.
    order: Literal["time", "position", "capture"] | None = None
    time: str | None = "timestamp"  # the column that says when a record began
    # The days of a publisher's captures, whose files have a 12-hour time with no AM or PM.
    office_days: tuple[tuple[date, date], ...] = ()
    ascending: tuple[tuple[str, str], ...] = ()  # pairs of features, the first never above the second
    claims: Callable[[Sample], bool] = lambda sample: True
    is_test: Callable[[str, int], bool] = lambda file, rows: False
    label_word: Callable[[str], str] = lambda label: label  # the part of a label that names its class
    derived: Mapping[str, pl.Expr] = field(default_factory=dict)  # for features that a layout lacks
    units: Mapping[str, pl.Expr] = field(default_factory=dict)  # for features whose unit varies
    merged: Mapping[str, str] = field(default_factory=dict)  # attacks that become one class in a merge
    common: Mapping[str, pl.Expr] = field(default_factory=dict)  # how to make the common features
    # What it says of a flow, beside or in place of those, by the names in `flows.ACTIVITY`.
    activity: Mapping[str, pl.Expr] = field(default_factory=dict)
    one_way: bool = False  # whether a reply is a record of its own
    unset: tuple[str, ...] = ()  # cells that mean "no value"
    words: Callable[[str], frozenset[str] | None] = lambda spelling: None  # equal for a name's rewordings
    marks: tuple[set[str], ...] = ()  # JSON keys that together show this log, even in its other entries
    exclude: pl.Expr | None = None  # why an entry is no record; null for a record
    remedy: str = "Check that it is the right file."  # for a log with no record
    footer: str | None = None  # a pattern for the lines of a summary
    spaced: bool = False  # whether spaces may separate its fields
    pads_short_rows: bool = False  # whether a row with too few fields is read, with empty cells
    repair: Callable[[pl.DataFrame], pl.DataFrame] = lambda cells: cells  # undoes a known fault of copies
    corrected_meter: bool = False  # whether its rows are of the corrected CICFlowMeter, or of ours
    ignored: tuple[str, ...] = ()  # features that the user turned into identifiers

    def __getitem__(self, name: str) -> Column:
        return self._by_name[name]

    @property
    def measures(self) -> str:
        return self.like or self.name

    def names(self, role: str) -> list[str]:
        return [column.name for column in self.columns if column.role == role]

    def match(self, spelling: str) -> str | None:
        """The column that a header cell stands for."""
        return self._by_key.get(key(spelling)) or self._by_words.get(self.words(spelling))

    def matches(self, header: Sequence[str]) -> list[str | None]:
        """For each cell. A known spelling of a column comes before a rewording."""
        known = [self._by_key.get(key(cell)) for cell in header]
        reworded = (self._by_words.get(self.words(cell)) for cell in header)
        return [
            name or (None if other in known else other) for name, other in zip(known, reworded, strict=True)
        ]

    def ignoring(self, spellings: Sequence[str]) -> Self:
        names = [self.match(spelling) or "" for spelling in spellings]
        if "" in names:
            raise UserError(
                f"There is no column '{spellings[names.index('')]}' to ignore. Check the spelling."
            )
        columns = (
            replace(c, role="identifier") if c.name in names and c.role == "feature" else c
            for c in self.columns
        )
        changed = replace(self, columns=tuple(columns), ignored=tuple(names)) if names else self
        if not changed.names("feature"):
            raise UserError("No feature is left. Ignore fewer columns.")
        return changed

    def record(self) -> dict[str, Any]:
        traits = {"ignored": list(self.ignored), "corrected_meter": self.corrected_meter}
        return {"format": self.name} | {name: value for name, value in traits.items() if value}

    def capture(self, file: str) -> str:
        """Files with the same capture continue one another."""
        return file.rpartition("/")[0] if self.order == "capture" else file

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {key(name): column.name for column in self.columns for name in (column.name, *column.aliases)}

    @cached_property
    def _by_words(self) -> dict[frozenset[str] | None, str]:
        spellings = ((name, column) for column in self.columns for name in (column.name, *column.aliases))
        return {words: column.name for name, column in spellings if (words := self.words(name))}
