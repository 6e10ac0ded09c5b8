"""A new file's incidents. Were their rows learned as benign, the next baseline would excuse them for good."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from nidsline.errors import UserError
from nidsline.features.ordering import flows_in
from nidsline.incidents.feedback import as_rules, as_table, describe_rules, first_labels
from nidsline.incidents.incident import Incident
from nidsline.incidents.search import Search
from nidsline.incidents.signals import CLASSIFIED, MEDIUM, UNUSUAL
from nidsline.reading import rules
from nidsline.reading.matching import RuleIndex
from nidsline.reading.table import Table, tables

SCHEMA = {"file": pl.String, "line": pl.Int64, "incident": pl.String, "suspect": pl.Boolean}


@dataclass(kw_only=True)
class SearchAcrossFiles(Search):
    """Of behaviour alone, as a slow scan or a beacon shows in no single hourly log. It scores no flow."""

    read: Callable[[], Iterator[tuple[Table, pl.DataFrame]]]

    def runs(self) -> Iterator[tuple[Table, pl.DataFrame, None]]:
        return ((table, records, None) for table, records in self.read())


def is_suspect(incident: Incident) -> bool:
    """A beacon from inside is, however slow it is."""
    is_behaviour = incident.key[0] not in (CLASSIFIED, UNUSUAL)
    is_beacon = incident.kind == "beacon" and not incident.peak["inbound"]
    return is_behaviour and (incident.level >= MEDIUM or is_beacon)


def incident_rows(search: Search, wider: Iterable[Incident]) -> pl.DataFrame:
    """The rows that a verdict on each incident would label. The `wider` ones, found elsewhere, come first."""
    found, incidents = [], [*wider, *search.ranked()]
    for incident in incidents:
        table = as_table(as_rules(incident.id, describe_rules(incident, search.zoned), f"#{incident.id}"))
        with suppress(UserError):  # a table of the user's own may have names in place of addresses
            found += rules.parse(Path(), table.encode(), search.hints.timezone).rules
    suspect = [incident.id for incident in filter(is_suspect, incidents)]
    index, pieces = RuleIndex(found), [pl.DataFrame(schema=SCHEMA)]
    for flows in flows_in(tables(search.sources, search.hints, [])) if found else ():
        rows = flows.select("file", "line", incident=first_labels(index, flows).str.slice(1)).drop_nulls()
        pieces.append(rows.with_columns(suspect=pl.col("incident").is_in(suspect)))
    return pl.concat(pieces)
