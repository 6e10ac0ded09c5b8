"""Simulated networks, and the incidents in them."""

import json
from ipaddress import IPv6Address

import numpy as np
import polars as pl

from nidsline.data.network import Traffic, write_log
from nidsline.features.ordering import flows_in
from nidsline.features.windows import Windows
from nidsline.formats.flows import ACTIVITY_COLUMNS, FLOW_COLUMNS
from nidsline.incidents.baseline import peaks_of
from nidsline.incidents.search import Search
from nidsline.incidents.tracker import Tracker
from nidsline.reading.hints import Hints
from nidsline.reading.sources import find
from nidsline.reading.table import tables

HOST, PEER = "10.0.9.9", "203.0.113.9"


def traffic(seed=0):
    return Traffic(np.random.default_rng(seed))


def office(path, *flows, seed=0, rows=4000, day=0):
    """A log of ordinary traffic, with these flows in it."""
    every = [*traffic(seed).ordinary(rows), *flows]
    path.parent.mkdir(parents=True, exist_ok=True)
    write_log([each.with_columns(pl.col("ts") + 86_400 * day) for each in every], path)
    return path


def in_ipv6(path):
    """The same log, with the inside in fd00::/8 and the outside in 2001:db8::/32."""

    def moved(cell):
        if cell.count(".") != 3:
            return cell
        prefix = IPv6Address("fd00::" if cell.startswith("10.") else "2001:db8::")
        return str(prefix + int.from_bytes(bytes(map(int, cell.split(".")))))

    path.write_text(
        "\n".join("\t".join(map(moved, line.split("\t"))) for line in path.read_text().split("\n"))
    )
    return path


def flows_of(*paths):
    return pl.concat(flows_in(tables([source for path in paths for source in find(path)], Hints(), [])))


def found(*paths, **options):
    search = Search([source for path in paths for source in find(path)], **options)
    return list(map(search.record, search.ranked()))


def against(baseline, path):
    """The incidents in a log, given a benign one."""
    usual, flows = flows_of(baseline), flows_of(path)
    names = {name: column for column, name in (FLOW_COLUMNS | ACTIVITY_COLUMNS).items()}
    tracker = Tracker()
    tracker.use_baseline(
        peaks_of([usual.hstack(Windows()(usual)).rename(names).with_columns(label=pl.lit("Benign"))])
    )
    tracker.add(flows.hstack(Windows()(flows)))
    return list(map(Search([]).record, tracker.ranked()))


def serious(incidents):
    return [(each["kind"], each["host"]) for each in incidents if each["severity"] != "low"]


def parsed(done):
    return list(map(json.loads, done.stdout.splitlines()))
