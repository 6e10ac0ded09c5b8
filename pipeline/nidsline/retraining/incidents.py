"""A new file's incidents. Were their rows learned as benign, the next baseline would excuse them for good."""

from contextlib import suppress
from pathlib import Path

import polars as pl

from nidsline.errors import UserError
from nidsline.features.ordering import flows_in
from nidsline.incidents.feedback import as_rules, as_table, describe_rules, first_labels
from nidsline.incidents.search import Search
from nidsline.incidents.signals import CLASSIFIED, MEDIUM, UNUSUAL
from nidsline.reading import rules
from nidsline.reading.matching import RuleIndex
from nidsline.reading.table import tables

SCHEMA = {"file": pl.String, "line": pl.Int64, "incident": pl.String, "suspect": pl.Boolean}


def incident_rows(search: Search) -> pl.DataFrame:
    """The rows that a verdict on each incident would label. A beacon is `suspect` however slow it is."""
    found, suspect = [], list[str]()
    for incident in search.ranked():
        table = as_table(as_rules(incident.id, describe_rules(incident, search.zoned), f"#{incident.id}"))
        with suppress(UserError):  # a table of the user's own may have names in place of addresses
            found += rules.parse(Path(), table.encode(), search.hints.timezone).rules
        is_behaviour = incident.key[0] not in (CLASSIFIED, UNUSUAL)
        if is_behaviour and (
            incident.level >= MEDIUM or (incident.kind == "beacon" and not incident.peak["inbound"])
        ):
            suspect.append(incident.id)
    index, pieces = RuleIndex(found), [pl.DataFrame(schema=SCHEMA)]
    for flows in flows_in(tables(search.sources, search.hints, [])) if found else ():
        rows = flows.select("file", "line", incident=first_labels(index, flows).str.slice(1)).drop_nulls()
        pieces.append(rows.with_columns(suspect=pl.col("incident").is_in(suspect)))
    return pl.concat(pieces)
