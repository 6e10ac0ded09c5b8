"""Any other table with a header and a label column. Its format is worked out from its first rows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import polars as pl

from nidsline.errors import UserError
from nidsline.formats.base import BENIGN, MISSING, Column, Format, classes, key, number
from nidsline.formats.timestamps import any_time

NAME = "table"
LABEL = "given label"
RESERVED = {"file", "line", "label", "truth", "attack", "family", "error", "model", "alert", "attack_score"}
IDENTIFYING_NAME = re.compile(
    r"(^|_)(id|uid|uuid|guid|idx|index|ip|addr|address|mac|host|hostname|port|timestamp|ts|date|datetime|epoch)$"
    r"|^(no|row|seq|time|[sl]time|(start|end|first|last)_?(time|seen)|unnamed.*|row_?num(ber)?|flowid)$"
    r"|^(s|d|src|dst|dest|source|destination)(port|ip|addr|mac)$"
)
IDENTIFYING_VALUE = re.compile(
    r"\d+\.\d+\.\d+\.\d+|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*"  # an address, or a time of day
    r"|\d+[-/.]\d+[-/.]\d+|(1[0-9]|20)\d{8}(\d{3}){0,3}(\.\d+)?$",  # a date, or a count since 1970
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class OwnTable(Format):
    time: str | None = None

    def record(self) -> dict[str, Any]:
        columns = [{k: getattr(c, k) for k in ("name", "aliases", "role", "numeric")} for c in self.columns]
        return {"format": NAME, "table": {"columns": columns, "time": self.time}}


def restore(columns: Sequence[dict[str, Any]], time: str | None) -> Format:
    return OwnTable(
        name=NAME,
        title="a table of your own",
        columns=tuple(
            Column(c["name"], tuple(c["aliases"]), c["role"], c["numeric"], sparse=True) for c in columns
        ),
        classes=classes({BENIGN: "Benign|Normal"}),
        order="clock" if time else None,
        clock=any_time(pl.col(time)) if time else None,
        time=time,
    )


def infer(
    header: Sequence[str], rows: Sequence[Sequence[str]], label: str, time: str | None, keep: Collection[str]
) -> Format:
    """Columns that look like addresses, ids or clocks become identifiers, unless they are in `keep`."""
    columns: dict[str, dict[str, Any]] = {}
    for at, spelling in enumerate(header):
        cells = [
            cell
            for row in rows
            if len(row) >= len(header) and (cell := row[at].strip()).lower() not in MISSING
        ]
        name = _name(spelling)
        numeric = sum(number(cell) is not None for cell in cells) >= 0.9 * len(cells)
        identifying = key(spelling) == key(time or "") or _identifies(name, cells, numeric)
        role = "identifier" if identifying and key(spelling) not in map(key, keep) else "feature"
        column = {"name": name, "aliases": [spelling], "role": role, "numeric": numeric}
        if key(spelling) == key(label):
            column |= {"name": LABEL, "role": "label", "numeric": False}
        if key(spelling):  # an unnamed column is a row number
            columns.setdefault(key(spelling), column)
    for named in filter(None, (time, *keep)):
        if key(named) not in columns:
            raise UserError(f"There is no column '{named}'. Check the spelling given to --time or --keep.")
    if not any(column["role"] == "feature" for column in columns.values()):
        raise UserError(
            "Every column looks like an address, an id or a clock. Name the features with --keep."
        )
    return restore(list(columns.values()), columns[key(time)]["name"] if time else None)


def _name(spelling: str) -> str:
    name = re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", spelling)).strip("_").lower()
    return f"{name}_" if name in RESERVED else name


def _identifies(name: str, cells: list[str], numeric: bool) -> bool:
    if IDENTIFYING_NAME.search(name) or sum(bool(IDENTIFYING_VALUE.match(c)) for c in cells) > 0.9 * len(
        cells
    ):
        return True
    if len(cells) < 50:
        return False
    if numeric:  # a counter
        return all((number(a) or 0) < (number(b) or 0) for a, b in pairwise(cells))
    return len(set(cells)) > 0.9 * len(cells)
