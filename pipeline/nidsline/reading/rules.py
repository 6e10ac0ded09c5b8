"""Label tables: rules that label records by address, port, protocol, flow id and time."""

from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from functools import lru_cache
from ipaddress import IPv4Address, ip_network, summarize_address_range
from itertools import product
from pathlib import Path
from typing import NamedTuple

import polars as pl

from nidsline.errors import UserError
from nidsline.formats import table
from nidsline.formats.base import Format, category, identifiers, key, numbers
from nidsline.formats.common import PROTOCOLS
from nidsline.reading.addresses import first_number
from nidsline.reading.hints import Hints
from nidsline.reading.labels import PLACEHOLDERS
from nidsline.reading.layout import Unrecognised
from nidsline.reading.reader import open_reader
from nidsline.reading.sources import Source
from nidsline.reading.times import TimeParser

MAX_RULES = 10_000
ANSWERS = {"yes": "true", "true": "true", "no": "false", "false": "false"}
# The fields of a record, any one of which meets a column's condition.
FIELDS = {
    "address": ("src_ip", "dst_ip"),
    "source": ("src_ip",),
    "destination": ("dst_ip",),
    "port": ("src_port", "dst_port"),
    "source_port": ("src_port",),
    "destination_port": ("dst_port",),
    "protocol": ("protocol",),
    "flow_id": ("flow_id",),
    "answered": ("answered",),
}
FORMAT = Format(
    name=table.NAME,
    title="a label table",
    columns=(
        *category("label", ""),
        *identifiers(
            """address|ip|host|addr|ip_address|network source|src|src_ip|source_ip|src_addr|source_address
            destination|dst|dest|dst_ip|dest_ip|destination_ip|dst_addr|destination_address port|ports
            source_port|src_port|sport destination_port|dst_port|dest_port|dport protocol|proto
            flow_id|uid|flow start|start_time|begin end|end_time|stop|until answered"""
        ),
        *numbers("behaviour", role="kind", numeric=False),
    ),
    pads_short_rows=True,
)


class Prefix(NamedTuple):
    """The numbers that equal `value` but for their last `bits`. Text must equal it."""

    value: int | str
    bits: int = 0


@dataclass(frozen=True)
class LabelRule:
    """A record matches if it meets any one of the `cases` within the times, both of which are included."""

    label: str
    line: int
    cases: list[dict[str, Prefix]]  # by field
    start: datetime | None
    end: datetime | None
    zoned: bool  # whether a time of it has a zone of its own
    behaviour: str | None = None  # the kinds of incident that it is a verdict on


@dataclass(frozen=True, eq=False)
class LabelTable:
    path: Path
    rules: list[LabelRule]
    unread: list[str]  # its other columns, such as remarks


def read(path: Path, hints: Hints) -> LabelTable:
    if not path.is_file():
        raise UserError(f"There is no label table {path}. Check the path.")
    return parse(path, path.read_bytes(), hints.timezone, hints.date_order)


@lru_cache(16)
def parse(
    path: Path, content: bytes, timezone: str | None = None, date_order: str | None = None
) -> LabelTable:
    remedy = f"It needs the column label, and any of: {', '.join(FORMAT.names('identifier'))}."
    source, hints = (
        Source(str(path), content=content),
        Hints(timezone=timezone, date_order=date_order, expected=FORMAT),
    )
    try:
        with source.open() as stream:
            reader = open_reader(source, stream, hints)
            rows = pl.concat(
                [pl.DataFrame(schema={"line": pl.Int64}), *reader.frames()], how="diagonal_relaxed"
            )
    except Unrecognised:
        raise UserError(f"{path} cannot be read as a table of labels. {remedy}") from None
    layout = reader.layout
    unread = [
        cell for cell, name in zip(layout.header, layout.matches, strict=True) if cell.strip() and not name
    ]
    spellings = {
        key(spelling): column.name for column in FORMAT.columns for spelling in (column.name, *column.aliases)
    }
    for cell in unread:  # a condition that is misspelt would match every record
        if (close := get_close_matches(key(cell), spellings, 1, 0.75)) and close != ["behaviour"]:
            raise UserError(f"{path} has the column '{cell}'. Did you mean '{spellings[close[0]]}'? {remedy}")
    if not layout.identifiers:
        raise UserError(f"{path} has the columns {', '.join(layout.header)}. {remedy}")
    if len(rows) > MAX_RULES:
        raise UserError(
            f"{path} has {len(rows):,} rules, and the limit is {MAX_RULES:,}. Use wider networks."
        )
    cells = {
        name: (pl.col(name) if name in rows else pl.lit(None))
        .cast(pl.String)
        .str.strip_chars()
        .replace("", None)
        for name in (*(column.name for column in FORMAT.columns), "error")
    }
    rows = rows.with_columns(**cells).filter(pl.any_horizontal(pl.col(list(cells)).is_not_null()))
    return LabelTable(
        path, [_rule(row, f"{path}, line {row['line']}") for row in _timed(rows, path, hints)], unread
    )


def _timed(rows: pl.DataFrame, path: Path, hints: Hints) -> list[dict]:
    """With `from` and `to`. An end that is a date alone is that day's last moment."""
    is_date = ~rows["end"].str.contains(":") & rows["end"].cast(pl.Float64, strict=False).is_null()
    ends = rows["end"].zip_with(~is_date.fill_null(False), rows["end"] + " 23:59:59.999999")
    texts, parser = pl.concat([rows["start"], ends]), TimeParser(FORMAT, hints)
    times = parser(texts)
    if parser.order_unknown:
        raise UserError(f"The dates in {path} can be read day first or month first. Write them year first.")
    zoned = (
        texts.str.contains(r"[ T]\d.*[-+ZCT]") | texts.cast(pl.Float64, strict=False).is_not_null()
    ).fill_null(False)
    count = len(rows)
    return rows.with_columns(
        times[:count].alias("from"), to=times[count:], zoned=zoned[:count] | zoned[count:]
    ).to_dicts()


def _rule(row: dict, where: str) -> LabelRule:
    if row["error"]:
        raise UserError(f"{where} has {row['error']}. Put quotes round a cell that has the separator in it.")
    if key(row["label"] or "") in ("", *PLACEHOLDERS):
        raise UserError(f"{where} has no label. Give an attack's name, or Benign.")
    for text, time in ((row["start"], row["from"]), (row["end"], row["to"])):
        if text and time is None:
            raise UserError(f"{where}: '{text}' is not a time. Write one such as 2024-03-01 14:00:00+01:00.")
    if row["from"] and row["to"] and row["to"] < row["from"]:
        raise UserError(f"{where} ends before it starts. Correct its times.")
    choices = [
        [(field, prefix) for prefix in _prefixes(column, row[column], where) for field in fields]
        for column, fields in FIELDS.items()
        if row[column] not in (None, "*", "any")
    ]
    cases = [case for chosen in product(*choices) if (case := _together(chosen)) is not None]
    return LabelRule(row["label"], row["line"], cases, row["from"], row["to"], row["zoned"], row["behaviour"])


def _prefixes(column: str, text: str, where: str) -> list[Prefix]:
    if column == "answered":
        if text.lower() not in ANSWERS:
            raise UserError(f"{where}: `answered` is yes or no, not '{text}'.")
        return [Prefix(ANSWERS[text.lower()])]
    if column in ("protocol", "flow_id"):
        name = text.lower().removesuffix(".0")
        return [Prefix(text if column == "flow_id" else PROTOCOLS.get(name, name))]
    try:
        if column.endswith("port"):  # a range of numbers is a few prefixes, as one of addresses is
            low, _, high = text.removesuffix(".0").partition("-")
            if int(high or low) > 0xFFFF:
                raise ValueError
            blocks = summarize_address_range(IPv4Address(int(low)), IPv4Address(int(high or low)))
            return [Prefix(int(block.network_address), 32 - block.prefixlen) for block in blocks]
        network = ip_network(text, strict=False)
    except ValueError:
        kind = (
            "a port, such as 22 or 8000-8999"
            if column.endswith("port")
            else "an address, such as 10.0.0.5 or 10.0.0.0/24"
        )
        raise UserError(f"{where}: '{text}' is not {kind}.") from None
    return [Prefix(first_number(network), min(network.max_prefixlen - network.prefixlen, 127))]


def _together(chosen: tuple[tuple[str, Prefix], ...]) -> dict[str, Prefix] | None:
    """Of two conditions on one field, the narrower, or None if no value meets both."""
    case: dict[str, Prefix] = {}
    for field, prefix in sorted(chosen, key=lambda each: each[1].bits):
        narrower = case.setdefault(field, prefix)
        if narrower is not prefix and int(narrower.value) >> prefix.bits != int(prefix.value) >> prefix.bits:
            return None
    return case
