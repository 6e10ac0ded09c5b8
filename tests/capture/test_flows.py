import random

import numpy as np
import polars as pl
import pytest

from capture.build import CLIENT, SERVER, START, flows, meter, pcap, sizes, tcp, timed, traffic, udp
from nidsline.capture import assign


def reply(flags="A", size=0, **options):
    return tcp(SERVER, CLIENT, flags, size, **options)


def stranger(number):
    return udp((f"10.9.{number >> 8}.{number & 255}", 53))


SYN = tcp(flags="S")
CLOSING = (tcp(flags="FA"), reply("FA"), tcp())
CASES = {
    "one FIN does not close": ((SYN, tcp(flags="FA"), reply(), 10, SYN), [(3, 1)]),
    "a SYN reopens after both FINs": ((SYN, *CLOSING, SYN), [(3, 1), (1, 0)]),
    "a SYN reopens after a reset": ((SYN, reply("RA"), SYN), [(1, 1), (1, 0)]),
    "a straggler joins a closed flow": ((SYN, *CLOSING, 4, reply("R"), 4, reply("R")), [(3, 3)]),
    "a late one starts the next": ((SYN, *CLOSING, 6, reply("R")), [(3, 1), (0, 1)]),
    "the timeout runs from the start": ((SYN, 70, tcp(), 49, tcp(), 2, tcp()), [(3, 0), (1, 0)]),
    "TCP keeps its direction": ((SYN, 1000, stranger(1), reply()), [(1, 0), (1, 0), (0, 1)]),
    "UDP keeps its direction": ((udp(), 100, udp(), 100, udp(SERVER, CLIENT)), [(2, 0), (0, 1)]),
    "UDP forgets it in a long pause": ((udp(), 121, udp(SERVER, CLIENT)), [(1, 0), (1, 0)]),
    "a SYN-ACK is an answer": ((reply("SA"), tcp(), tcp()), [(2, 1)]),
    "one host can be both ends": ((tcp(CLIENT, (CLIENT[0], 80)), tcp((CLIENT[0], 80), CLIENT)), [(1, 1)]),
    "protocols are apart": ((tcp(), udp()), [(1, 0), (1, 0)]),
    "a clock set back ends flows": ((udp(), -500, udp()), [(1, 0), (1, 0)]),
}


@pytest.mark.parametrize("case", CASES)
def test_where_flows_end_and_which_way_they_point(case):
    packets, expected = CASES[case]
    assert sizes(flows(*packets)) == expected


@pytest.mark.parametrize("seed", range(5))
def test_statistics_equal_numpys(seed):
    draw = np.random.default_rng(seed)
    times = START + np.cumsum(draw.integers(1, 3_000_000, 40))
    lengths, forward = draw.integers(0, 1400, 40), np.r_[True, draw.random(39) < 0.5]
    packets = [tcp(size=n) if sent else reply(size=n) for n, sent in zip(lengths, forward, strict=True)]
    flow = meter(pcap(zip(times.tolist(), packets, strict=True)))[0].row(0, named=True)
    samples = {"Packet Length": lengths, "Flow IAT": np.diff(times)}
    for name, chosen in (("Fwd", forward), ("Bwd", ~forward)):
        samples |= {f"{name} Packet Length": lengths[chosen], f"{name} IAT": np.diff(times[chosen])}
    for name, values in samples.items():
        expected = [values.min(), values.max(), values.mean(), values.std(ddof=1)]
        assert [flow[f"{name} {each}"] for each in ("Min", "Max", "Mean", "Std")] == pytest.approx(expected)
    assert flow["Flow Bytes/s"] == pytest.approx(lengths.sum() / np.ptp(times) * 1e6)
    assert flow["Subflow Fwd Packets"] == pytest.approx(forward.sum() / (np.diff(times) > 1e6).sum())


def test_each_flag_has_its_own_count():
    names = "FIN RST SYN PSH ACK URG ECE CWR".split()
    counts = dict(zip(names, (1, 2, 3, 4, 5, 6, 7, 8), strict=True))
    found = flows(*(tcp(flags=name[0]) for name in reversed(names) for _ in range(counts[name])))
    assert {name: found[f"{name} Flag Count"].item() for name in names} == counts
    assert found.select("Fwd PSH Flags", "Fwd URG Flags", "Bwd PSH Flags").row(0) == (4, 6, 0)


def test_a_bulk_is_four_packets_of_payload_with_no_pause_or_answer():
    data = tcp(size=100)
    found = flows(*[data] * 3, reply(size=1), *[data] * 3, 2, data, reply(), *[data] * 4)
    columns = ("Fwd Bytes/Bulk Avg", "Fwd Packet/Bulk Avg", "Fwd Bulk Rate Avg", "Bwd Bytes/Bulk Avg")
    assert found.select(columns).row(0) == (500, 5, 500 / 0.005, 0)


def test_pauses_of_over_five_seconds_are_idle_and_the_time_before_them_active():
    found = flows(tcp(), 3, tcp(), 6, tcp(), 10, tcp(), 1, tcp())
    expected = (3_001_000, 3_001_000, 6_001_000, 10_001_000)
    assert found.select("Active Min", "Active Max", "Idle Min", "Idle Max").row(0) == expected


def test_initial_windows():
    found = flows(tcp(window=5), reply(window=0), reply(window=7), tcp(window=8), reply(window=9))
    assert found.select("FWD Init Win Bytes", "Bwd Init Win Bytes").row(0) == (5, 7)


@pytest.mark.parametrize("max_open_flows", [1, 3, 1000])
def test_no_packet_is_lost_however_small_the_table_or_its_output(max_open_flows, monkeypatch):
    packets = traffic(max_open_flows, 5000)
    found, counts = meter(pcap(packets), max_open_flows=max_open_flows)
    assert np.sum(sizes(found)) == counts.metered == len(packets) and len(found) == counts.flows
    assert (counts.evicted > 0) == (max_open_flows < 1000)
    monkeypatch.setattr(assign, "OUTPUT_ROWS", len(found) // 7)
    assert meter(pcap(packets), max_open_flows=max_open_flows)[0].equals(found)


def test_a_flood_does_not_split_the_conversations_within_it():
    packets = [tcp(), reply(), *map(stranger, range(2000)), tcp()]
    found, counts = meter(pcap(timed(*packets)), max_open_flows=50)
    assert sizes(found.filter(Protocol=6)) == [(2, 1)]
    assert counts.evicted == 2001 - 50 and "1,951 were ended early" in next(counts.warnings())


def test_other_traffic_does_not_change_a_flow():
    packets = sorted(traffic(1))
    draw = random.Random(1)
    others = [(draw.randrange(packets[0][0], packets[-1][0]), stranger(at)) for at in range(500)]
    alone, mixed = (meter(pcap(each))[0].drop("line") for each in (packets, sorted(packets + others)))
    assert mixed.filter(pl.col("Src Port") != 53).sort("Timestamp").equals(alone.sort("Timestamp"))
