"""Any other table with a header. `reading.inference` works out what its columns are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from nidsline.formats.base import Column, Format, key
from nidsline.formats.common import transport

NAME = "table"
LABEL = "given label"
RESERVED = {"file", "line", "label", "truth", "attack", "family", "error", "model", "alert", "attack_score"}
TOTAL = r"(?i)^\s*((grand|sub) ?)?(totals?|sum|average|mean)\s*:?\s*$"

_SIDES = {
    "src": "s|src|source|orig|origin|originator|client",
    "dst": "d|dst|dest|destination|resp|respon|responder|server",
}
_KINDS = {
    "ip": "a|h|ip|addr|address|host|ip_?addr(ess)?|ipv[46](_addr)?",
    "port": "(p|pt|prt|port)(_?(no|num|number))?",
}
# By the name that other formats give it, how a table may name each end of a flow.
ENDPOINTS = {
    f"{side}_{kind}": re.compile(rf"(^|_)(({sides})_?({kinds})|{kind}_?({sides}))$")
    for side, sides in _SIDES.items()
    for kind, kinds in _KINDS.items()
}
_WAYS = {
    "sent": f"{_SIDES['src']}|sent|fwd|tx|up",
    "received": f"{_SIDES['dst']}|received|recv|rcvd|bwd|rx|down",
}
# How it may name what each end sent. "In" and "out" are left alone, as sensors differ on which is which.
AMOUNTS = {
    f"{unit}_{way}": re.compile(rf"({sides})_?({units})|({units})_?({sides})")
    for unit, units in {"bytes": "bytes|octets", "packets": "packets|pkts"}.items()
    for way, sides in _WAYS.items()
}


@dataclass(frozen=True, eq=False)
class OwnTable(Format):
    def record(self) -> dict[str, Any]:
        columns = [{k: getattr(c, k) for k in ("name", "aliases", "role", "numeric")} for c in self.columns]
        return {"format": NAME, "table": {"columns": columns, "time": self.time}}


def of_columns(columns: Sequence[Column], time: str | None) -> Format:
    activity = {
        name: pl.col(column.name)
        for name, pattern in AMOUNTS.items()
        for column in columns
        if column.numeric and pattern.fullmatch(column.name)
    }
    for column in columns:
        if column.name in ("proto", "protocol", "transport"):
            activity["transport"] = transport(pl.col(column.name).cast(pl.String).str.to_lowercase())
    order: Literal["time"] | None = "time" if time else None
    return OwnTable(NAME, "a table of your own", tuple(columns), order=order, time=time, activity=activity)


def restore(columns: Sequence[dict[str, Any]], time: str | None) -> Format:
    restored = [Column(c["name"], tuple(c["aliases"]), c["role"], c["numeric"], sparse=True) for c in columns]
    return of_columns(restored, time)


def untyped(header: Sequence[str], label: str | None) -> Format:
    """Every column as text. One with no name is a row number, and is left out."""
    columns = {key(label or ""): Column(LABEL, (label,) if label else (), "label", numeric=False)}
    for spelling in filter(key, header):
        columns.setdefault(key(spelling), Column(_name(spelling), (spelling,), numeric=False, cased=True))
    order = [key(spelling) for spelling in header]
    return of_columns([columns[each] for each in sorted(columns, key=lambda k: [*order, k].index(k))], None)


def is_untyped(format: Format) -> bool:
    return isinstance(format, OwnTable) and any(column.cased for column in format.columns)


def has_endpoints(header: Sequence[str]) -> bool:
    """Then it is traffic, even with no labels."""
    return all(any(ENDPOINTS[end].search(_name(cell)) for cell in header) for end in ("src_ip", "dst_ip"))


def _name(spelling: str) -> str:
    name = re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", spelling)).strip("_").lower()
    return f"{name}_" if name in RESERVED else name
