"""Labelling records from a table of addresses and time ranges."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from pathlib import Path

import polars as pl

from nidsline.errors import UserError
from nidsline.formats import Format
from nidsline.formats.timestamps import any_time

ENDS = {"address": ("src_ip", "dst_ip"), "source": ("src_ip",), "destination": ("dst_ip",)}
COLUMNS = ("label", *ENDS, "start", "end")
MAX_RULES = 10_000


@dataclass(frozen=True)
class LabelRule:
    """A record matches if it meets every condition that is filled in. Both ends of the range are included."""

    label: str
    networks: dict[str, IPv4Network | IPv6Network]  # by key of ENDS
    start: datetime | None
    end: datetime | None


def read(path: Path) -> list[LabelRule]:
    remedy = f"It needs comma-separated columns from: {', '.join(COLUMNS)}."
    try:
        table = pl.read_csv(path.read_bytes(), infer_schema=False).rename(lambda name: name.strip().lower())
    except pl.exceptions.PolarsError:
        raise UserError(f"{path} cannot be read as a table of labels. {remedy}") from None
    if "label" not in table or set(table.columns) - set(COLUMNS) or table.width < 2:
        raise UserError(f"{path} has the columns {', '.join(table.columns)}. {remedy}")
    if len(table) > MAX_RULES:
        raise UserError(
            f"{path} has {len(table):,} rules, and the limit is {MAX_RULES:,}. Use wider networks."
        )
    rows = table.select(pl.all().str.strip_chars().replace("", None)).to_dicts()
    return [_rule(row, f"{path}, line {line}") for line, row in enumerate(rows, 2) if any(row.values())]


def _rule(row: dict[str, str | None], where: str) -> LabelRule:
    if not (label := row["label"]):
        raise UserError(f"{where} has no label. Fill it in.")
    try:
        networks = {key: ip_network(text, strict=False) for key in ENDS if (text := row.get(key))}
    except ValueError as error:
        raise UserError(f"{where}: {error}. Write one such as 10.0.0.5 or 10.0.0.0/24.") from None
    return LabelRule(label, networks, _time(row.get("start"), where), _time(row.get("end"), where))


def _time(text: str | None, where: str) -> datetime | None:
    time = pl.select(any_time(pl.lit(text, pl.String))).item()
    if text and time is None:
        raise UserError(f"{where}: '{text}' is not a time. Write one such as 2024-03-01 14:00:00+01:00.")
    return time


@lru_cache(1 << 17)
def _address(text: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        return ip_address(text)
    return None


def apply(rules: list[LabelRule], frame: pl.DataFrame, format: Format, name: str) -> pl.Series:
    """The label of the first rule that each record matches, or null."""
    ends = {end for rule in rules for key in rule.networks for end in ENDS[key]}
    timed = any(rule.start or rule.end for rule in rules)
    clock = format.clock if timed else pl.lit(None, pl.Datetime("us"))
    if clock is None or any(column not in frame for column in (*ends, *clock.meta.root_names())):
        raise UserError(f"{name} lacks the addresses or times that the label table goes by. Use --label-all.")
    frame = frame.select("line", *ends, time=clock)
    seen = {
        text: address
        for end in ends
        for text in frame[end].drop_nulls().unique()
        if (address := _address(text))
    }
    choices = []
    for rule in rules:
        conditions = [pl.col("line").is_not_null()]
        conditions += [pl.col("time") >= rule.start] if rule.start else []
        conditions += [pl.col("time") <= rule.end] if rule.end else []
        for key, network in rule.networks.items():
            inside = [text for text, address in seen.items() if address in network]
            conditions.append(pl.any_horizontal(pl.col(ENDS[key]).is_in(inside)))
        choices.append(pl.when(conditions).then(pl.lit(rule.label)))
    return frame.with_columns(label=pl.coalesce(*choices, pl.lit(None, pl.String)))["label"]
