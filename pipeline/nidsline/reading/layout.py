"""Which of a file's columns stand for which of a format's."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from nidsline import formats
from nidsline.errors import UserError
from nidsline.formats import table
from nidsline.formats.base import Format, Sample, key, number
from nidsline.formats.zeek import ZEEK
from nidsline.reading.hints import Hints

MAX_COLUMNS = 2_000
SAMPLED_LINES = 1_000

type SampledRows = Sequence[Sequence[str]]


class Unrecognised(UserError):
    """The file is not traffic in a known format."""

    @classmethod
    def columns(cls, name: str, hints: Hints, also: str = "") -> Unrecognised:
        if hints.expected:
            needed = ", ".join(hints.expected.names("feature"))
            return cls(
                f"{name} is not in a known format, and lacks most of the features of {hints.expected.title}: "
                f"{textwrap.shorten(needed, 300)}. Check its header."
            )
        if hints.label:
            return cls(f"{name} has no column '{hints.label}'. Check the spelling given to --label.")
        return cls(
            f"{name} is not in a known format: its column names are not recognised{also}. Restore the header "
            "of a published dataset or, for a table of your own, give --label COLUMN or --label-all."
        )


class NoTraffic(Unrecognised):
    """The file is empty, or is another of a sensor's logs. Among other files, it is passed over."""

    @classmethod
    def zeek_log(cls, name: str, path: str) -> NoTraffic:
        return cls(f"{name} is Zeek's {path} log. {ZEEK.remedy}")


@dataclass(frozen=True)
class Layout:
    format: Format
    header: tuple[str, ...]
    label: str | None = None  # the label column that the user named
    separator: str = ","
    decimal_comma: bool = False
    comment: str | None = None  # what starts a line that is not a record
    gaps: bool = False  # whether three spaces separate cells too
    skip: int = 0  # lines before the first record

    @cached_property
    def matches(self) -> list[str | None]:
        """The format's name for each column, or None for a column that is not read."""
        names = self.format.matches(self.header)
        if self.label is None:
            return names
        labels = self.format.names("label")
        return [
            labels[0] if key(cell) == key(self.label) else None if name in labels else name
            for cell, name in zip(self.header, names, strict=True)
        ]

    @cached_property
    def positions(self) -> dict[str, int]:
        """Where each column first stands."""
        return {name: self.matches.index(name) for name in self.matches if name}

    @property
    def features(self) -> list[str]:
        return [name for name in self.format.names("feature") if name in self.positions]

    @cached_property
    def decimals(self) -> list[str]:
        """The features that are written as plain numbers."""
        return [name for name in self.features if self.format[name].numeric and not self.format[name].parse]

    @property
    def coverage(self) -> float:
        return len(self.features) / len(self.format.names("feature"))

    @cached_property
    def derived(self) -> dict[str, pl.Expr]:
        """How to make the columns that the file lacks, but can be given."""
        return {
            name: rule
            for name, rule in self.format.derived.items()
            if name not in self.positions and self.positions.keys() >= set(rule.meta.root_names())
        }

    @property
    def missing(self) -> list[str]:
        """Features that the file neither has nor can be given."""
        return [name for name in self.format.names("feature") if name not in self.positions | self.derived]

    @property
    def identifiers(self) -> list[str]:
        return [name for name in self.format.names("identifier") if name in self.positions | self.derived]

    def sample(self, rows: SampledRows) -> Sample:
        whole = [row for row in rows if len(row) >= len(self.header)]
        cells = {name: [row[at].strip() for row in whole] for name, at in self.positions.items()}
        return Sample(self.header, cells)


def with_numbers(cells: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Columns of text that hold nothing but numbers become numbers. The others need a closer look."""
    cast = cells.select(pl.col(layout.decimals).cast(pl.Float32, strict=False))
    return cells.with_columns(c for c in cast if c.null_count() == cells[c.name].null_count())


def candidates(hints: Hints) -> list[Format]:
    if hints.format == table.NAME:
        return []
    return [formats.named(hints.format)] if hints.format else list(formats.FORMATS.values())


def by_header(header: Sequence[str], rows: SampledRows, hints: Hints) -> Layout | None:
    """The known format whose features this header names, by half at least; else a table of the user's own."""
    header = tuple(header)
    if hints.expected and hints.expected.name == table.NAME:
        layout = Layout(hints.expected, header, hints.label)
        return layout if layout.coverage >= 0.5 else None
    layouts = [Layout(format, header, hints.label) for format in candidates(hints)]
    layouts = [x for x in layouts if x.coverage >= 0.5 and (hints.format or x.format.claims(x.sample(rows)))]
    known = max(layouts, key=lambda layout: (len(layout.features), layout.coverage), default=None)
    known = known and _as_expected(known, hints)
    unknown = known is None or (known.missing and not hints.expected)
    if unknown and hints.format in (None, table.NAME):
        if hints.label and key(hints.label) in map(key, header):
            return Layout(table.untyped(header, hints.label), header, hints.label)
        wanted = hints.format or hints.label_all or hints.label_tables or table.has_endpoints(header)
        if wanted and not (known or hints.label or hints.expected) and _is_header_of(header, rows):
            label = next((cell for cell in header if key(cell) == "label"), None)
            return Layout(table.untyped(header, label), header, label)
    return known


def _is_header_of(header: Sequence[str], rows: SampledRows) -> bool:
    """With no column named by the user, it must be distinct words, above rows as wide that hold numbers."""
    names = [cell for cell in header if cell.strip()]
    if len(set(names)) < max(len(names), 2) or any(re.match(r"\s*[-+.\d]", name) for name in names):
        return False
    fitting = [row for row in rows if len(row) >= len(header) and not any(row[len(header) :])]
    return 2 * sum(any(number(cell) is not None for cell in row) for row in fitting) > len(rows)


def _as_expected(layout: Layout, hints: Hints) -> Layout:
    """Of a format's versions, that of the model or of the files before: all get the same features."""
    if hints.format or hints.expected is None or hints.expected.measures != layout.format.measures:
        return layout
    expected = formats.named(hints.expected.name)
    same = expected.names("feature") == layout.format.names("feature")
    return layout if same else Layout(expected, layout.header, layout.label)


def wants_own_table(hints: Hints) -> bool:
    """Whether the user may mean a sensor's other log as a table of their own."""
    return bool(hints.label) or table.NAME in (hints.format, hints.expected and hints.expected.name)


def check_width(name: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise UserError(f"{name} has at least {width:,} columns; the limit is {MAX_COLUMNS:,}. Drop some.")


def check_columns(name: str, layout: Layout, rows: SampledRows) -> None:
    """Refuse a header that leaves a doubt about which column to read."""
    if layout.label and key(layout.label) not in map(key, layout.header):
        raise UserError(f"{name} has no column '{layout.label}'. Check the spelling given to --label.")
    whole = [row for row in rows if len(row) == len(layout.header)]
    for at, column in enumerate(layout.matches):
        first = layout.positions[column] if column else at
        if first != at and sum(_differ(row[at], row[first]) for row in whole) > len(whole) / 20:
            raise UserError(
                f"{name}: columns {first + 1} and {at + 1} both stand for '{column}' but hold different "
                "values. Remove or rename one."
            )


def _differ(one: str, other: str) -> bool:
    return one.strip() != other.strip() and (number(one) is None or number(one) != number(other))
