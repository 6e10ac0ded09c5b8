"""Recognising a file from its first lines: format, separator, header and decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import mode

from nidsline import formats
from nidsline.errors import UserError
from nidsline.formats.base import Format, Sample, key

SEPARATORS = ",;\t|"
MAX_COLUMNS = 2_000
MAX_LINES_ABOVE_HEADER = 50
SAMPLED_LINES = 300
MISSING = ("", "?", "-", "na", "n/a", "#n/a", "null", "none")

csv.field_size_limit(1 << 30)  # the reader limits whole lines instead


class Unrecognised(UserError):
    """The file is not traffic in a known format."""


@dataclass(frozen=True)
class Hints:
    """What the user says about a dataset."""

    format: str | None = None
    label: str | None = None
    benign: tuple[str, ...] = ()
    expected: Format | None = None  # a model's format, which is tried before the others


@dataclass(frozen=True)
class Layout:
    format: Format
    header: tuple[str, ...]
    label: str | None = None  # the label column that the user named
    separator: str = ","
    decimal_comma: bool = False
    skip: int = 0  # lines before the first record

    @cached_property
    def matches(self) -> list[str | None]:
        """The format's name for each column, or None for a column that is not read."""
        names = [self.format.match(cell) for cell in self.header]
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
    def coverage(self) -> float:
        features = self.format.names("feature")
        return sum(name in self.positions for name in features) / len(features)

    @property
    def missing(self) -> list[str]:
        """Features that the file neither has nor can be given."""
        lacking = [name for name in self.format.names("feature") if name not in self.positions]
        return lacking if set(lacking) - set(self.format.derived) else []

    def sample(self, rows: Sequence[Sequence[str]]) -> Sample:
        whole = [row for row in rows if len(row) >= len(self.header)]
        cells = {name: [row[at].strip() for row in whole] for name, at in self.positions.items()}
        return Sample(self.header, cells)


def _candidates(hints: Hints) -> list[Format]:
    return [formats.named(hints.format)] if hints.format else list(formats.FORMATS.values())


def by_header(header: Sequence[str], rows: Sequence[Sequence[str]], hints: Hints) -> Layout | None:
    """The layout whose features this header names, if it names at least half of them."""
    layouts = [Layout(format, tuple(header), hints.label) for format in _candidates(hints)]
    layouts = [x for x in layouts if x.coverage >= 0.5 and (hints.format or x.format.claims(x.sample(rows)))]
    return max(layouts, key=lambda layout: layout.coverage, default=None)


def recognise(name: str, head: bytes, hints: Hints) -> Layout:
    """The layout of a delimited text file or ARFF file that starts with `head`."""
    if b"\0" in head[:4096]:
        raise Unrecognised(
            f"{name} is binary, not UTF-8 text or Parquet. Save a spreadsheet or UTF-16 text as CSV in UTF-8; "
            "turn a packet capture into flows with a flow meter."
        )
    lines = re.split("\r*\n", head.decode("utf-8-sig", errors="replace"), maxsplit=2 * SAMPLED_LINES)
    lines = [line.replace("\r", " ") for line in lines[: 2 * SAMPLED_LINES]]
    if not any(line.strip() for line in lines):
        raise Unrecognised(f"{name} is empty. Check that it was copied or downloaded in full.")
    separator = max(SEPARATORS, key=lambda s: _strength(lines, s))
    rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in lines]
    if (width := max(map(len, rows))) > MAX_COLUMNS:
        raise UserError(f"{name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Drop some.")
    for skip, header in _headers(lines, rows):
        if layout := by_header(header, rows[skip:], hints):
            break
    else:
        skip = next((at for at, row in enumerate(rows) if not _is_title(row)), 0)
        layout = _by_content(name, [row for row in rows[skip:] if any(row)], hints)
    layout = replace(layout, separator=separator, skip=skip)
    check_columns(name, layout, rows[skip:])
    return replace(layout, decimal_comma=_has_decimal_commas(name, layout, rows[skip:]))


def _strength(lines: list[str], separator: str) -> tuple[bool, int]:
    """Decimal commas and commas in text are never on every line as often as the separator is."""
    counts = [count for line in lines if (count := line.count(separator))]
    return 2 * len(counts) >= sum(map(bool, lines)) and separator != "," and mode(counts) > 3, sum(counts)


def _headers(lines: list[str], rows: list[list[str]]) -> Iterator[tuple[int, list[str]]]:
    """Each line that could be the header, with the number of lines up to and including it."""
    attributes = []
    for at, line in enumerate(lines):
        if attribute := re.match(r"""\s*@attribute\s+('[^']*'|"[^"]*"|\S+)""", line, re.IGNORECASE):
            attributes.append(attribute[1])
        elif line.strip().lower() == "@data":
            yield at + 1, attributes
    for at, row in enumerate(rows[:MAX_LINES_ABOVE_HEADER]):
        if sum(_number(cell) is None for cell in row) > len(row) / 2:
            yield at + 1, _trimmed(row, rows[at + 1 :])


def _trimmed(header: list[str], rows: list[list[str]]) -> list[str]:
    """Without the empty names that a trailing separator leaves."""
    while header and not header[-1].strip() and not any(any(row[len(header) - 1 :]) for row in rows):
        header = header[:-1]
    return header


def _is_title(row: list[str]) -> bool:
    """A caption, a blank line, or the column numbers that pandas writes for a table with no header."""
    return sum(bool(cell.strip()) for cell in row) <= 2 or row == [str(at) for at in range(len(row))]


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _by_content(name: str, rows: list[list[str]], hints: Hints) -> Layout:
    """The one published layout that these rows fit."""
    width = mode(map(len, rows)) if rows else 0
    width = len(_trimmed([""] * width, rows)) or width
    layouts = [
        layout
        for format in _candidates(hints)
        for header in format.layouts.values()
        if len(header) == width
        and _fits(layout := Layout(format, header, hints.label), rows)
        and (hints.format or format.claims(layout.sample(rows)))
    ]
    if len(layouts) > 1:
        raise UserError(f"{name} has no header, and its {width} columns fit several layouts. Add the header.")
    if not layouts:
        raise Unrecognised(
            f"{name} is not in a known format: its column names are not recognised, and its {width} "
            f"column(s) fit no published layout. Restore the header of one of: {', '.join(formats.FORMATS)}."
        )
    return layouts[0]


def _fits(layout: Layout, rows: list[list[str]]) -> bool:
    """Whether at least half the rows have numbers and words where the layout does, in a possible order."""
    format, positions = layout.format, layout.positions
    features = [(format[name], at) for name, at in positions.items() if format[name].role == "feature"]
    repeats = [(at, positions[name]) for at, name in enumerate(layout.matches) if name]

    def fits(row: list[str]) -> bool:
        values = {column.name: _number(row[at]) for column, at in features}
        return (
            all(
                (values[column.name] is not None) == column.numeric or row[at].strip().lower() in MISSING
                for column, at in features
            )
            and all((values[low] or 0) <= (values[high] or 0) for low, high in format.ascending)
            and all(row[at] == row[first] for at, first in repeats)
        )

    return 2 * sum(len(row) >= len(layout.header) and fits(row) for row in rows[:50]) >= len(rows[:50])


def check_columns(name: str, layout: Layout, rows: Sequence[Sequence[str]]) -> None:
    """Refuse a header that leaves a doubt about which column to read."""
    if layout.label and key(layout.label) not in map(key, layout.header):
        raise UserError(f"{name} has no column '{layout.label}'. Check the spelling given to --label.")
    whole = [row for row in rows if len(row) == len(layout.header)]
    for at, column in enumerate(layout.matches):
        if column and (first := layout.positions[column]) != at:
            pairs = ((row[at].strip(), row[first].strip()) for row in whole)
            if (
                sum(a != b and (_number(a) is None or _number(a) != _number(b)) for a, b in pairs)
                > len(whole) / 20
            ):
                raise UserError(
                    f"{name}: columns {first + 1} and {at + 1} both stand for '{column}' but hold different "
                    "values. Remove or rename one."
                )


def _has_decimal_commas(name: str, layout: Layout, rows: list[list[str]]) -> bool:
    cells = layout.sample(rows).cells
    numeric = [n for n in cells if layout.format[n].role == "feature" and layout.format[n].numeric]
    marked = {
        cell for n in numeric for cell in cells[n] if re.fullmatch(r"[-+]?[\d.,]*[.,][\d.,eE+-]*", cell)
    }
    commas = sorted(cell for cell in marked if "," in cell)
    if not commas:
        return False
    marks = Counter("." in cell for cell in marked)
    if marks[True] or all(re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+", cell) for cell in commas):
        raise UserError(
            f"{name}: '{commas[-1]}' could have a decimal comma or a thousands separator. "
            "Save the file with one decimal mark and no thousands separators."
        )
    return True
