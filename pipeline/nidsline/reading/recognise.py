"""Recognising delimited text from its first lines: separator, header, format and decimal mark."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import starmap
from statistics import mode

from nidsline.errors import UserError
from nidsline.formats import zeek
from nidsline.formats.base import MISSING, number
from nidsline.reading.hints import Hints
from nidsline.reading.layout import (
    SAMPLED_LINES,
    Layout,
    NoTraffic,
    Unrecognised,
    by_header,
    candidates,
    check_columns,
    check_width,
    wants_own_table,
)

SEPARATORS = ",;\t|"
MAX_LINES_ABOVE_HEADER = 50
GAPPED_HEADER = re.compile(rf"tunnel_parents{zeek.GAP}label")  # as pandas leaves IoT-23's last columns

csv.field_size_limit(1 << 30)  # the reader limits whole lines instead


def recognise(name: str, head: bytes, hints: Hints) -> Layout:
    """The layout of a delimited text, ARFF or Zeek file that starts with `head`."""
    if b"\0" in head[:4096]:
        raise Unrecognised(
            f"{name} is binary, not UTF-8 text or Parquet. Save a spreadsheet or UTF-16 text as CSV in "
            "UTF-8, and a packet capture as pcap or pcapng."
        )
    text = head.decode(errors="replace")
    if "\n" not in text and "\r" in text.strip():
        raise UserError(f"{name} ends its lines with a carriage return alone. Save it as CSV in UTF-8.")
    check_width(name, declared := len(re.findall(r"(?im)^[ \t]*@attribute\s", text)))
    sampled = SAMPLED_LINES + declared  # ARFF names a column a line
    lines = [line.replace("\r", "") for line in text.split("\n", sampled)[:sampled]]
    if not any(line.strip() for line in lines):
        raise NoTraffic(f"{name} is empty. Check that it was copied or downloaded in full.")
    if not wants_own_table(hints):
        _refuse_other_zeek_logs(name, lines)
    separator = max(SEPARATORS, key=lambda s: _strength(lines, s))
    if gaps := "#fields\t" in text or bool(GAPPED_HEADER.search(text)):
        lines = [line.replace(zeek.GAP, separator) for line in lines]
    try:
        return replace(_separated(name, lines, separator, hints), gaps=gaps)
    except Unrecognised:
        if layout := _spaced(name, lines, hints):
            return layout
        raise


def has_record(head: bytes) -> bool:
    """Whether some line has several numbers, so that no header is to be expected after it."""
    lines = (
        line for line in head.decode(errors="replace").splitlines() if not line.startswith(("#", "%", "@"))
    )
    cells = (re.split(rf'[{SEPARATORS} "]', line) for line in lines)
    return any(sum(number(cell) is not None for cell in row) > 3 for row in cells)


def _is_conn_header(path: str, fields: Sequence[str]) -> bool:
    """By what follows `#path` and `#fields`. Log filters give conn logs other paths, so the fields decide."""
    return path not in zeek.REPEATING_LOGS and Layout(zeek.ZEEK, tuple(fields)).coverage >= 0.5


def _zeek_headers(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    """The place of each `#fields` line, the log's path, and the fields."""
    path = ""
    for at, line in enumerate(lines):
        if line.startswith("#path\t"):
            path = line.split("\t")[1]
        elif line.startswith("#fields\t"):
            yield at, path, line.split("\t")[1:]


def _refuse_other_zeek_logs(name: str, lines: list[str]) -> None:
    headers = [(path, fields) for _, path, fields in _zeek_headers(lines)]
    if headers and (path := headers[0][0]) not in ("", "conn") and not any(starmap(_is_conn_header, headers)):
        raise NoTraffic.zeek_log(name, path)


def _spaced(name: str, lines: list[str], hints: Hints) -> Layout | None:
    """Prose has spaces too, so only a format that is written with them is looked for."""
    lines = [line.rstrip() for line in lines]
    for format in (format for format in candidates(hints) if format.spaced):
        with suppress(UserError):
            layout = _separated(name, lines, " ", replace(hints, format=format.name))
            if hints.format or format.claims(layout.sample([line.split() for line in lines[layout.skip :]])):
                return layout if layout.format is format else None
    return None


def _separated(name: str, lines: list[str], separator: str, hints: Hints) -> Layout:
    rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in lines]
    check_width(name, max(map(len, rows)))
    for skip, header, comment in _headers(lines, rows):
        records = [row for row in rows[skip:] if row and not (comment and row[0].startswith(comment))]
        if layout := by_header(header, records, hints):
            break
    else:
        skip, comment = next((at for at, row in enumerate(rows) if not _is_title(row)), 0), None
        records = [row for row in rows[skip:] if any(row)]
        layout = _by_content(name, records, hints)
    layout = replace(layout, separator=separator, skip=skip, comment=comment)
    check_columns(name, layout, records)
    return replace(layout, decimal_comma=_has_decimal_commas(name, layout, records))


def _strength(lines: list[str], separator: str) -> tuple[bool, int]:
    """Commas may be decimal, so another separator wins if it is on every line, or on most many times."""
    counts = [count for line in lines if (count := line.count(separator))]
    share = len(counts) / sum(map(bool, lines))
    return separator != "," and (share == 1 or (share >= 0.5 and mode(counts) > 3)), sum(counts)


def _headers(lines: list[str], rows: list[list[str]]) -> Iterator[tuple[int, list[str], str | None]]:
    """What could be the header: the lines up to and including it, its names, and the mark of a comment."""
    attributes = []
    for at, line in enumerate(lines):
        if attribute := re.match(r"""\s*@attribute\s+('[^']*'|"[^"]*"|\S+)""", line, re.IGNORECASE):
            attributes.append(attribute[1])
        elif line.strip().lower() == "@data":
            yield at + 1, attributes, "%"
    for at, path, _ in _zeek_headers(lines):
        if path not in zeek.REPEATING_LOGS:
            yield at + 1, rows[at][1:], "#"
    for at, row in enumerate(rows[:MAX_LINES_ABOVE_HEADER]):
        if len(row) > 1 and not all(number(cell) is not None for cell in row[1::2] + row[-1:]):
            yield at + 1, _trimmed(row, rows[at + 1 :]), None


def _trimmed(header: list[str], rows: list[list[str]]) -> list[str]:
    """Without the empty names that a trailing separator leaves."""
    while header and not header[-1].strip() and not any(any(row[len(header) - 1 :]) for row in rows):
        header = header[:-1]
    return header


def _is_title(row: list[str]) -> bool:
    """A caption, a blank line, or the column numbers that pandas writes for a table with no header."""
    return sum(bool(cell.strip()) for cell in row) <= 2 or row == [str(at) for at in range(len(row))]


def _by_content(name: str, rows: list[list[str]], hints: Hints) -> Layout:
    """The one published layout that these rows fit."""
    width = mode(map(len, rows)) if rows else 0
    width = len(_trimmed([""] * width, rows)) or width
    layouts = [
        layout
        for format in candidates(hints)
        for header in format.layouts.values()
        if len(header) == width
        and _fits(layout := Layout(format, header, hints.label), rows[:50])
        and (hints.format or format.claims(layout.sample(rows)))
    ]
    if len(layouts) > 1:
        raise UserError(f"{name} has no header, and its {width} columns fit several layouts. Add the header.")
    if not layouts:
        raise Unrecognised.columns(name, hints, f", and its {width} column(s) fit no published layout")
    return layouts[0]


def _fits(layout: Layout, rows: list[list[str]]) -> bool:
    """Whether at least half the rows have numbers and words where the layout does, in a possible order."""
    format, positions = layout.format, layout.positions
    features = [(format[name], at) for name, at in positions.items() if format[name].role == "feature"]
    repeats = [(at, positions[name]) for at, name in enumerate(layout.matches) if name]

    def fits(row: list[str]) -> bool:
        values = {column.name: number(row[at]) for column, at in features}
        return (
            all(
                (values[column.name] is not None) == column.numeric or row[at].strip().lower() in MISSING
                for column, at in features
            )
            and all((values[low] or 0) <= (values[high] or 0) for low, high in format.ascending)
            and all(row[at] == row[first] for at, first in repeats)
        )

    return 2 * sum(len(row) >= len(layout.header) and fits(row) for row in rows) >= len(rows)


def _has_decimal_commas(name: str, layout: Layout, rows: list[list[str]]) -> bool:
    format, cells = layout.format, layout.sample(rows).cells
    numbers = {cell for n in cells if format[n].role == "feature" and format[n].numeric for cell in cells[n]}
    marked = [cell for cell in numbers if re.fullmatch(r"[-+]?\d*[.,][\d.,eE+-]+", cell)]
    commas = sorted(cell for cell in marked if "," in cell)
    both = commas and any("." in cell for cell in marked)
    # Where semicolons separate the cells, a point may group thousands.
    doubtful = commas or (sorted(marked) if layout.separator == ";" else [])
    if doubtful and (both or all(re.fullmatch(r"-?[1-9]\d{0,2}([.,]\d{3})+", cell) for cell in doubtful)):
        raise UserError(
            f"{name}: '{doubtful[-1]}' could have a decimal mark or a thousands separator. "
            "Save the file with one decimal mark and no thousands separators."
        )
    return bool(commas)
