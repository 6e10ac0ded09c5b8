"""Simulated attacks and their harmless doubles, in an office's ordinary traffic."""

import re
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from incidents.network import HOST, PEER, against, flows_of, found, in_ipv6, office, serious, traffic
from nidsline.data.network import (
    DAY,
    FILE_SERVER,
    HOUR,
    RESOLVER,
    WEB_SERVER,
    addresses,
    outside,
    workstation,
)
from nidsline.features.windows import Windows
from nidsline.incidents.inside import parse_networks
from nidsline.incidents.search import Search
from nidsline.incidents.tracker import Tracker


def sweep(t, seconds, hosts, source=HOST, port=445, **more):
    times = t.every(seconds, HOUR, HOUR + seconds * hosts, 0.9)
    return t.flows(times, source, workstation(np.arange(len(times))), port, **more)


def port_scan(t, seconds, ports, source=HOST):
    times = t.every(seconds, HOUR, HOUR + seconds * ports, 0.9)
    return t.flows(times, source, WEB_SERVER, 1 + np.arange(len(times)))


def beacon(t, seconds, jitter, port=443, source=HOST, **more):
    return t.flows(t.every(seconds, jitter=jitter), source, PEER, port, 500, 900, **more)


def in_bursts(t):
    times = np.add.outer(t.every(300, jitter=0.2), [0, 0.3, 1.1]).ravel()
    return t.flows(times, HOST, PEER, 443, 500, 900)


def with_misses(t):
    times = t.every(120)
    return t.flows(times[t.random.random(len(times)) > 0.1], HOST, PEER, 443, 500, 900)


def guessing(t, seconds, tries, port=22):
    return t.flows(t.every(seconds, HOUR, HOUR + seconds * tries, 0.8), HOST, FILE_SERVER, port, 1900, 2600)


def held_open(t):
    return t.flows(t.every(1.2, HOUR, HOUR + 120), HOST, WEB_SERVER, 80, 200, 1).with_columns(duration=300.0)


def one_flow(t):
    flow = t.flows(np.array([1.0 * HOUR]), HOST, PEER, 9999, 512, proto="udp")
    return flow.with_columns(duration=2.0, orig_pkts=pl.lit(8000, pl.Int64))


def upload(t, size=3e9, peer=PEER, source=HOST):
    return t.flows(np.array([2.0 * HOUR]), source, peer, 443, size, 1e5)


ATTACKS = {
    "a sweep": ("scan", lambda t: sweep(t, 0.05, 254)),
    "a sweep of a host in five minutes": ("scan", lambda t: sweep(t, 300, 200)),
    "a sweep on a port that browsers use": ("scan", lambda t: sweep(t, 1, 300, port=443)),
    "a sweep that every host answers": ("scan", lambda t: sweep(t, 1, 300, port=22, sent=40, received=400)),
    "a port scan": ("scan", lambda t: port_scan(t, 0.01, 1000)),
    "a scan of a port in ten minutes": ("scan", lambda t: port_scan(t, 600, 130)),
    "a beacon": ("beacon", lambda t: beacon(t, 60, 0.01)),
    "a beacon with half its period as jitter": ("beacon", lambda t: beacon(t, 300, 0.5)),
    "a beacon twice an hour": ("beacon", lambda t: beacon(t, 1800, 0.2)),
    "a beacon in bursts": ("beacon", in_bursts),
    "a beacon that misses beats": ("beacon", with_misses),
    "a beacon on the port of DNS": ("beacon", lambda t: beacon(t, 60, 0.2, 53, proto="udp", service="dns")),
    "a beacon on the port of NTP": ("beacon", lambda t: beacon(t, 300, 0.2, 123, proto="udp")),
    "calls to a dead controller": (
        "beacon",
        lambda t: t.flows(np.sort(t.random.uniform(0, DAY, 900)), HOST, PEER, 6667),
    ),
    "quick guessing": ("brute-force", lambda t: guessing(t, 1, 60)),
    "slow guessing": ("brute-force", lambda t: guessing(t, 40, 200, 3389)),
    "guessing on another port": ("brute-force", lambda t: guessing(t, 0.3, 100, 50022)),
    "a SYN flood": ("flood", lambda t: t.flows(t.every(0.01, HOUR, HOUR + 20), HOST, WEB_SERVER, 80)),
    "an HTTP flood": (
        "flood",
        lambda t: t.flows(t.every(0.05, HOUR, HOUR + 60), HOST, WEB_SERVER, 80, 300, 9000),
    ),
    "connections that are held open": ("flood", held_open),
    "a flood of packets in one flow": ("flood", one_flow),
    "an upload": ("upload", upload),
    "an upload in pieces": (
        "upload",
        lambda t: t.flows(np.sort(t.random.uniform(0, DAY, 200)), HOST, PEER, 443, 1e7, 1e4),
    ),
}


@pytest.mark.parametrize("name", ATTACKS)
def test_an_attack_is_the_one_serious_incident(tmp_path, name):
    kind, make = ATTACKS[name]
    attack = make(traffic(len(name)))
    incidents = found(office(tmp_path / "conn.log", attack, seed=len(name)))
    assert serious(incidents) == [(kind, HOST)]
    assert [each["host"] for each in incidents].count(HOST) == 1
    assert incidents[0]["flows"] >= 0.95 * len(attack) and re.search(
        r"\d.*; up to \d.* is usual", incidents[0]["reason"]
    )


@pytest.mark.parametrize("seed", range(3))
def test_ordinary_traffic_has_no_serious_incident(tmp_path, seed):
    assert serious(found(office(tmp_path / "conn.log", seed=seed, rows=30_000))) == []


def test_ipv6_gives_the_same_incidents(tmp_path):
    def told(incidents):
        return [(each["kind"], each["score"], each["flows"]) for each in incidents]

    log = office(tmp_path / "conn.log", *traffic().attacks())
    before = found(log)
    assert told(found(in_ipv6(log))) == told(before) and len(serious(before)) == 5


def test_a_busy_gateway_and_its_resolver_stay_below_a_small_scan(tmp_path):
    t, count = traffic(), 60_000
    times, sites = t.random.uniform(0, HOUR, count), outside(t.random.zipf(1.5, count) % 5000)
    browsing = t.flows(
        times, "10.0.0.1", sites, 443, t.sizes(900, count), t.sizes(2e4, count) * (times % 1 > 0.05)
    )
    queries = t.flows(times, "10.0.0.1", RESOLVER, 53, 40, 120, proto="udp", service="dns")
    recursion = t.flows(times, RESOLVER, sites, 53, 40, 120 * (times % 1 > 0.1), proto="udp", service="dns")
    incidents = found(office(tmp_path / "conn.log", browsing, queries, recursion, sweep(t, 5, 100)))
    assert serious(incidents) == [("scan", HOST)]


def test_a_flood_from_many_sources_is_one_incident(tmp_path):
    t = traffic()
    flood = t.flows(t.random.uniform(0, 60, 3000), addresses("45", np.arange(3000) * 99), WEB_SERVER, 443)
    [incident] = [each for each in found(office(tmp_path / "conn.log", flood)) if each["severity"] != "low"]
    assert (incident["kind"], incident["peers"]) == ("flood", [WEB_SERVER]) and " sources" in incident[
        "reason"
    ]


def test_an_inside_host_outranks_the_internet_and_local_says_which_is_inside(tmp_path):
    t = traffic()
    log = office(tmp_path / "conn.log", port_scan(t, 0.01, 20_000, PEER), sweep(t, 1, 60))
    assert serious(found(log)) == [("scan", HOST), ("scan", PEER)]
    assert serious(found(log, local=parse_networks(["203.0.113.0/24, 10.0.0.0/24"])))[0] == ("scan", PEER)


def test_the_sensors_flags_say_which_is_inside(tmp_path):
    log = office(tmp_path / "conn.log", port_scan(traffic(), 0.01, 2000, PEER))
    lines = log.read_text().splitlines()
    flagged = [*lines[:2], f"{lines[2]}\tlocal_orig\tlocal_resp", *(f"{line}\tT\tF" for line in lines[3:])]
    before = found(log)[0]["severity"]
    log.write_text("\n".join(flagged))
    assert (before, found(log)[0]["severity"]) == ("medium", "high")


def test_each_step_of_an_attack_on_one_server_is_listed(tmp_path):
    t = traffic()
    tries = t.flows(t.every(2, HOUR + 60, HOUR + 200), HOST, WEB_SERVER, 22, 1900, 2600)
    steps = port_scan(t, 0.01, 5000), tries, beacon(t, 60, 0.1), upload(t)
    incidents = {
        each["kind"]: each for each in found(office(tmp_path / "conn.log", *steps)) if each["host"] == HOST
    }
    assert sorted(serious(incidents.values())) == [
        (kind, HOST) for kind in ("beacon", "brute-force", "scan", "upload")
    ]
    assert (incidents["scan"]["flows"], incidents["brute-force"]["flows"]) == (5000, len(tries))


def test_a_sweep_that_repeats_is_one_incident(tmp_path):
    t = traffic()
    times = np.add.outer(np.arange(0, DAY, 900), np.arange(100.0)).ravel()
    sweeps = t.flows(times, HOST, outside(np.tile(np.arange(100), 96)), 23)
    assert [
        each["kind"] for each in found(office(tmp_path / "conn.log", sweeps)) if each["host"] == HOST
    ] == ["scan"]


def usual_business(t):
    return [
        upload(t, 4e10, "198.51.100.5"),
        sweep(t, 1, 300, "10.0.0.7"),
        beacon(t, 60, 0.1, source="10.0.0.8"),
    ]


def test_a_baseline_quiets_backups_scanners_and_monitors(tmp_path):
    monday, tuesday = (
        office(tmp_path / f"{n}.log", *usual_business(traffic(n)), seed=n, day=n) for n in (0, 1)
    )
    assert len(serious(found(tuesday))) == 3
    assert against(monday, tuesday) == []


def test_what_one_host_did_in_the_baseline_excuses_no_other_host_or_peer(tmp_path):
    t = traffic(1)
    attacks = sweep(t, 1, 300), beacon(t, 60, 0.1, source="10.0.9.1"), upload(t)
    monday = office(tmp_path / "0.log", *usual_business(traffic()), sweep(t, 300, 4, port=445))
    incidents = against(monday, office(tmp_path / "1.log", *attacks, seed=1, day=1))
    assert sorted(serious(incidents)) == [("beacon", "10.0.9.1"), ("scan", HOST), ("upload", HOST)]
    [reason] = [each["reason"] for each in incidents if each["kind"] == "scan"]
    assert re.fullmatch(
        r"tried 300 hosts on port 445 in 5 minutes, and none answered; .* baseline was 4", reason
    )


def test_a_beacon_that_looks_like_ntp_stands_out_against_a_baseline(tmp_path):
    t = traffic()
    hidden = t.flows(t.every(64), "10.0.1.2", PEER, 123, 48, 48, proto="udp", service="ntp")
    incidents = against(office(tmp_path / "0.log"), office(tmp_path / "1.log", hidden, day=1))
    assert serious(incidents) == [("beacon", "10.0.1.2")]


@pytest.fixture(scope="module")
def attacked(tmp_path_factory):
    return office(tmp_path_factory.mktemp("log") / "conn.log", *traffic().attacks())


@settings(max_examples=8)
@given(st.lists(st.integers(0, 6000), max_size=8))
def test_incidents_do_not_depend_on_where_the_log_is_cut(attacked, cuts):
    flows, tracker = flows_of(attacked), Tracker()
    flows, edges = flows.hstack(Windows()(flows)), [0, *sorted(cuts), len(flows)]
    for start, stop in pairwise(edges):
        tracker.add(flows[start:stop])
    assert list(map(Search([]).record, tracker.ranked())) == found(attacked)


def test_an_export_with_the_newest_first_and_files_in_any_order_give_the_same_incidents(attacked, tmp_path):
    def told(*paths):
        return [
            (each["id"], each["severity"], each["flows"]) for each in found(*paths) if each["kind"] != "flood"
        ]

    lines = attacked.read_text().splitlines(keepends=True)
    header, flows = lines[:3], lines[3:]
    for name, part in {"reversed": flows[::-1], "late": flows[3000:], "early": flows[:3000]}.items():
        (tmp_path / name).write_text("".join(header + part))
    assert told(tmp_path / "reversed") == told(tmp_path / "late", tmp_path / "early")
    assert [each[1:] for each in told(tmp_path / "reversed")] == [each[1:] for each in told(attacked)]


def test_one_way_records_and_a_table_of_your_own_show_the_same_attackers(attacked, tmp_path):
    flows = flows_of(attacked).with_columns(start=pl.col("timestamp").dt.epoch("s"), seen=pl.col("timestamp"))
    flows.select(
        "seen", "src_ip", "dst_ip", "src_port", "dst_port", "bytes_sent", "bytes_received", proto="transport"
    ).write_csv(tmp_path / "own.csv")
    ways = [("src", "dst", "bytes_sent"), ("dst", "src", "bytes_received")]
    records = pl.concat(
        flows.filter(pl.col(size) > 0).select(
            *("start", pl.col("start").alias("end"), pl.lit("eni-1").alias("interface-id")),
            srcaddr=f"{one}_ip",
            dstaddr=f"{other}_ip",
            srcport=f"{one}_port",
            dstport=f"{other}_port",
            protocol=pl.when(transport="tcp").then(6).otherwise(17),
            packets=pl.when("failed").then(1).otherwise(6),
            bytes=pl.col(size).cast(pl.Int64),
        )
        for one, other, size in ways
    )
    records.sort("start").write_csv(tmp_path / "vpc.csv")
    for name in ("own.csv", "vpc.csv"):
        assert sorted(serious(found(tmp_path / name))) == sorted(serious(found(attacked))), name
