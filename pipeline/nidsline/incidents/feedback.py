"""Users' verdicts on incidents, kept as a label table."""

import csv
import io
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nidsline.errors import UserError
from nidsline.files import write_file
from nidsline.formats import BENIGN
from nidsline.formats.base import TIME
from nidsline.formats.common import COMMON
from nidsline.incidents.conditions import CLIENT_PORTS
from nidsline.incidents.incident import MOST_TARGETS, Incident, busiest, iso
from nidsline.incidents.signals import CLASSIFIED, HOST_PORT, PAIR, UNUSUAL
from nidsline.reading import rules
from nidsline.reading.hints import Hints
from nidsline.reading.labels import Labeller
from nidsline.reading.matching import NONE, RuleIndex, fields_of, index_of
from nidsline.spreadsheets import FORMULA

COLUMNS = "label source destination destination_port protocol answered start end behaviour incident".split()
PAUSE = 3600  # seconds, which part an incident into the periods that a rule covers
MOST_PERIODS = 10


class Feedback:
    """The rules in a file, as they are whenever they are used. A file that is not there has none."""

    def __init__(self, path: Path | None = None, hints: Hints = Hints()) -> None:  # noqa: B008 (it is frozen)
        self.path, self.hints = path, hints

    def labels(self, flows: pl.DataFrame, kind: str | None = None) -> pl.Series:
        """Each flow's label, or null. With a `kind`, by the rules about that behaviour alone."""
        table = rules.read(self.path, self.hints) if self.path and self.path.is_file() else None
        index = index_of(table) if table else RuleIndex([])
        if kind not in (None, UNUSUAL, CLASSIFIED):
            index = index.about(kind)
        return first_labels(index, flows)

    def apply(self, hits: pl.DataFrame, kind: str) -> pl.DataFrame:
        """Without those that are benign. The others have a `verdict`, or null."""
        return hits.with_columns(verdict=self.labels(hits, kind)).filter(pl.col("verdict").ne_missing(BENIGN))


def first_labels(index: RuleIndex, flows: pl.DataFrame) -> pl.Series:
    if not index.rules:
        return pl.repeat(None, len(flows), dtype=pl.String, eager=True)
    records = flows.with_columns(pl.col("timestamp").alias(TIME), protocol="transport")
    first = index.first(fields_of(records, index, "An incident"))
    named = [_class(rule.label) for rule in index.rules]
    return pl.Series([*named, None], dtype=pl.String).gather(np.where(first == NONE, len(named), first))


@lru_cache(1 << 14)
def _class(label: str) -> str | None:
    found = Labeller(COMMON).classify(label)
    return found.attack if found else None


def describe_rules(incident: Incident, zoned: bool) -> dict[str, Any]:
    """All that `add_verdict` needs to know of an incident."""
    periods = [[iso(start, zoned), iso(end, zoned)] for start, end in _periods(incident)]
    behaviour = " ".join(sorted({incident.key[0], *incident.covers}))
    return {"conditions": list(_conditions(incident)), "periods": periods, "behaviour": behaviour}


def _conditions(incident: Incident) -> Iterator[dict[str, Any]]:
    """The narrowest that cover its flows in few rules. A scan moves on to other targets, so gets wider."""
    source = {} if incident.is_distributed else {"source": incident.host}
    peers, ports = (busiest(counts, MOST_TARGETS + 1) for counts in (incident.peers, incident.ports))
    by_port = len(ports) <= MOST_TARGETS and incident.ports.total() == incident.flows
    if incident.key[0] != "scan" and len(incident.targets) <= MOST_TARGETS:
        for peer, port, transport in sorted(incident.targets, key=str):
            target = {
                "destination": peer,
                "destination_port": port,
                "protocol": transport != "other" and transport,
            }
            yield (
                source | target | {"answered": "no" if incident.is_distributed and incident.failed else None}
            )
    elif len(peers) <= MOST_TARGETS and HOST_PORT not in incident.scopes:
        yield from (source | {"destination": peer} for peer in peers)
    elif by_port and PAIR not in incident.scopes:
        # The host also has real business on such a port.
        unanswered = dict.fromkeys(CLIENT_PORTS if incident.failed == incident.flows else (), "no")
        yield from (source | {"destination_port": port, "answered": unanswered.get(port)} for port in ports)
    elif not ports and incident.peak["transport"] == "icmp":
        yield source | {"protocol": "icmp"}
    else:
        yield source | {"answered": "no" if 2 * incident.failed > incident.flows else None}


def _periods(incident: Incident) -> list[tuple[int, int]]:
    step, steps = incident.step * 10**6, np.array(sorted(incident.timeline))
    pauses = np.diff(steps) * incident.step
    cuts = sorted(at for at in np.argsort(-pauses, kind="stable")[: MOST_PERIODS - 1] if pauses[at] > PAUSE)
    runs = np.split(steps, [at + 1 for at in cuts])
    return [
        (max(int(r[0]) * step, incident.first), min(int(r[-1] + 1) * step - 1, incident.last)) for r in runs
    ]


def as_rules(incident: str, described: dict[str, Any], label: str) -> list[dict[str, Any]]:
    """A benign behaviour stays so, and so does a controller. Any other attack has its periods."""
    lasting = label == BENIGN or "beacon" in described["behaviour"].split()
    return [
        {"label": label, **{name: value for name, value in condition.items() if value or value == 0}}
        | {"start": start, "end": end, "behaviour": described["behaviour"], "incident": incident}
        for condition in described["conditions"]
        for start, end in ([(None, None)] if lasting else described["periods"])
    ]


def as_table(rows: list[dict[str, Any]]) -> str:
    writer = csv.DictWriter(text := io.StringIO(), COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def add_verdict(path: Path, incident: str, described: dict[str, Any], label: str) -> list[dict[str, Any]]:
    """Put its rules first, in place of any earlier verdict on it. Returns them."""
    if not (name := _class(label)) or pl.Series([label]).str.contains(FORMULA).item():
        raise UserError(f"'{label}' cannot be a label. Give the attack's name, such as Botnet.")
    reader = csv.DictReader(io.StringIO(path.read_text("utf-8-sig") if path.exists() else as_table([])))
    earlier = [row for row in reader if row.get("incident") != incident]
    if not {"label"} <= set(reader.fieldnames or ()) <= set(COLUMNS) or any(None in row for row in earlier):
        raise UserError(f"{path} has other columns than {','.join(COLUMNS)}. Restore them, with commas.")
    new = as_rules(incident, described, name)
    rules.parse(path, (content := as_table(new + earlier)).encode())  # so that a bad rule is never stored
    write_file(path, content)
    return new
