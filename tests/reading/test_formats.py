import json
from datetime import datetime

import polars as pl
import pytest

from nidsline import formats
from nidsline.data.catalog import CATALOG
from nidsline.errors import UserError
from nidsline.features.selection import FeatureExtractor, FeatureSet
from nidsline.formats import cic, cic_python, named
from nidsline.formats.base import TIME
from nidsline.formats.common import COMMON
from nidsline.reading.hints import Hints
from nidsline.reading.labels import Labeller
from nidsline.reading.times import TimeParser
from support import cleaned, read, simulated

ZEEK_FIELDS = """ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto service duration orig_bytes resp_bytes
    conn_state missed_bytes history orig_pkts orig_ip_bytes resp_pkts resp_ip_bytes""".split()
ZEEK_ROWS = [
    "1700000000.5 C1 10.0.0.1 5000 192.0.2.9 80 tcp http 1.5 100 200 SF 0 ShAD 3 220 2 280".split(),
    "1700000100.5 C2 10.0.0.2 5001 192.0.2.9 53 udp - - - - S0 0 D 1 60 0 0".split(),
    "1700000200.5 C3 10.0.1.7 5002 192.0.2.9 53 udp - - - - S0 0 d 1 60 0 0".split(),
]


def zeek(folder, labels=("", "", ""), names=""):
    rows = ("\t".join(row) + label for row, label in zip(ZEEK_ROWS, labels, strict=True))
    lines = [
        "#separator \\x09",
        "#fields\t" + "\t".join(ZEEK_FIELDS) + names,
        "#types\ttime",
        *rows,
        "#close\t2023",
    ]
    (folder / "conn.log").write_text("\n".join(lines) + "\n")
    return folder / "conn.log"


def common(path):
    frame, table = read(path)
    return FeatureExtractor(FeatureSet.choose(COMMON))(frame, table.format)[COMMON.names("feature")].row(0)


@pytest.mark.parametrize("name", CATALOG)
def test_each_simulation_is_read_whole_as_its_format(name, tmp_path):
    simulated(tmp_path / "raw", name, 1200)
    summary = cleaned(tmp_path / "raw", tmp_path / "clean")
    assert summary.format == CATALOG[name].format
    assert summary.rows.records == 1200
    assert (summary.rows.rejected, summary.unknown_labels) == ({}, [])


@pytest.mark.parametrize(
    ("format", "label", "expected"),
    [
        ("cicflowmeter", "Web Attack \ufffd XSS", ("Web Attack XSS", "Web Attack")),
        ("cicflowmeter", "Web Attack â€“ XSS", ("Web Attack XSS", "Web Attack")),
        ("cicflowmeter", "Brute Force -XSS", ("Web Attack XSS", "Web Attack")),
        ("cicflowmeter", "DrDoS_LDAP", ("LDAP", "LDAP")),
        ("cicflowmeter", "NeedManualLabel", None),
        ("cicflowmeter", "No Label", None),
        ("cicflowmeter", "Майнер", ("Майнер", "Майнер")),
        ("nsl-kdd", "snmpgetattack", ("snmpgetattack", "R2L")),
        ("kdd99", "normal.", ("Benign", "Benign")),
        ("ctu-13", "flow=To-Background-CVUT-Proxy", None),
        ("awid3", "SDDP", ("SSDP", "SSDP")),
    ],
)
def test_label_spellings(format, label, expected):
    assert Labeller(formats.named(format)).classify(label) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7/7/2017 3:30", datetime(2017, 7, 7, 15, 30)),
        ("02/03/2018 08:47:38", datetime(2018, 3, 2, 8, 47, 38)),
        ("02/03/2024 03:00:00", datetime(2024, 3, 2, 3)),
        ("02/03/2018 03:00:00 AM", datetime(2018, 3, 2, 3)),
        ("2018-12-01 03:30:30.5", datetime(2018, 12, 1, 3, 30, 30, 500000)),
        ("30:30.6", None),
    ],
)
def test_cic_times(text, expected):
    assert TimeParser(cic.CICFLOWMETER, Hints())(pl.Series([text])).item() == expected


@pytest.mark.parametrize("order", [1, -1])
def test_the_python_meter_is_its_own_format_and_its_unit_is_found(tmp_path, order):
    flow = dict.fromkeys(cic_python.HEADER[::order], 1) | {"tot_fwd_pkts": 3, "flow_pkts_s": 2}
    pl.DataFrame([flow | {"flow_duration": 2}, flow | {"flow_duration": 2_000_000}]).write_csv(
        tmp_path / "a.csv"
    )
    frame, table = read(tmp_path / "a.csv")
    assert frame["flow_duration"].to_list() == [2, 2]
    with pytest.raises(UserError, match=r"It is cicflowmeter \(Python\)"):
        FeatureSet(cic.CICFLOWMETER, ["flow_duration"]).check(table.name, table.columns, table.format)


def test_the_java_meters_names_in_snake_case_are_still_the_java_meter(tmp_path):
    header = [
        name.lower().replace(" ", "_").replace("/", "_") for name in cic.CICFLOWMETER.layouts["meter"][1:]
    ]
    pl.DataFrame(dict.fromkeys(header, 1)).write_csv(tmp_path / "a.csv")
    assert read(tmp_path / "a.csv")[1].format is cic.CICFLOWMETER


def test_awid3_cells_and_file_order(tmp_path):
    frame = dict.fromkeys(formats.named("awid3").layouts["abridged"], "") | {
        "frame.len": "60",
        "Label": "Kr00K",
    }
    cells = {
        "wlan.fc.ds": "0x00000002",
        "radiotap.present.tsft": "1-0-0",
        "radiotap.dbm_antsignal": "-29-32-29",
    }
    cells |= {"frame.time_delta": "1.5e-05", "ip.ttl": "?"}
    for number in (10, 2):
        pl.DataFrame(frame | cells).write_csv(tmp_path / f"Kr00k_{number}.csv")
    found, _ = read(tmp_path)
    assert [file.rpartition("/")[2] for file in found["file"]] == ["Kr00k_2.csv", "Kr00k_10.csv"]
    assert found.select(*cells, "attack").row(0) == (2, 1, -90, pytest.approx(1.5e-5), None, "Kr00k")


def test_unsw_partitions_are_told_apart_by_size():
    is_test = formats.named("unsw-nb15").is_test
    assert is_test("UNSW_NB15_training-set.csv", 82_332) and not is_test("UNSW_NB15_testing-set.csv", 175_341)


def test_zeek_text_and_json_agree(tmp_path):
    records = [{k: v for k, v in zip(ZEEK_FIELDS, row, strict=True) if v != "-"} for row in ZEEK_ROWS]
    (tmp_path / "conn.json").write_text("".join(json.dumps(record) + "\n" for record in records) + '{"ts": 1')
    (text, table), (lines, _) = read(zeek(tmp_path)), read(tmp_path / "conn.json")
    columns = [*table.format.names("feature"), *table.format.names("identifier")]
    assert text.select(columns).equals(lines.select(columns)[:3])
    assert text["history"].to_list() == ["ShAD", "D", "d"]
    assert lines["error"].to_list() == [None, None, None, "not a JSON object"]


def test_zeek_labels_set_off_by_spaces(tmp_path):
    path = zeek(
        tmp_path, ("   Benign   -", "   Malicious   C&C", "   Unknown   -"), "   label   detailed-label"
    )
    assert read(path)[0].select("attack", "family").rows() == [
        ("Benign",) * 2,
        ("C&C", "Malicious"),
        (None, None),
    ]


def test_one_flow_has_the_same_common_features_from_every_sensor(tmp_path):
    flow = {"pkts_toserver": 3, "pkts_toclient": 2, "bytes_toserver": 220 + 42, "bytes_toclient": 280 + 28}
    flow |= {"start": "2023-11-14T23:13:20.500000+0100", "end": "2023-11-14T23:13:22.000000+0100"}
    events = [{"event_type": kind, "proto": "TCP", "flow": flow} for kind in ("alert", "flow")]
    (tmp_path / "eve.json").write_text("\n".join(map(json.dumps, events)))
    netflow = dict.fromkeys(formats.named("netflow-v2").names("feature"), 0) | {"protocol": 6, "in_pkts": 3}
    netflow |= {
        "out_pkts": 2,
        "in_bytes": 220,
        "out_bytes": 280,
        "flow_duration_milliseconds": 4_294_967 - 1500,
    }
    meter = dict.fromkeys(cic.CICFLOWMETER.layouts["2018"], 0) | {"Protocol": 6, "Flow Duration": 1_500_000}
    meter |= {"Tot Fwd Pkts": 3, "Tot Bwd Pkts": 2, "TotLen Fwd Pkts": 100, "TotLen Bwd Pkts": 200}
    for name, record in (("netflow", netflow), ("meter", meter)):
        pl.DataFrame(record).write_csv(tmp_path / name)
    paths = [zeek(tmp_path), *(tmp_path / name for name in ("eve.json", "netflow", "meter"))]
    assert {common(path) for path in paths} == {(1.5, 3, 2, 220, 280, "tcp")}
    assert read(tmp_path / "eve.json")[1].reader.excluded == {"not a flow": 1}


def test_rules_label_by_address_and_time_and_the_file_labels_the_rest(tmp_path):
    rules = "label,address,start,end\nScan,10.0.0.0/24,2023-11-14 23:14:00+01:00,\nBot,10.0.1.7,,1700000000\n"
    (tmp_path / "rules.csv").write_text(rules)
    path, hints = zeek(tmp_path), {"label_tables": [tmp_path / "rules.csv"]}
    assert read(path, **hints)[0]["attack"].to_list() == [None, "Scan", None]
    assert read(path, **hints, label_all="benign")[0]["attack"].to_list() == [
        "Benign",
        "Scan",
        "Benign",
    ]


def test_a_rule_replaces_a_records_detailed_label_too(tmp_path):
    (tmp_path / "rules.csv").write_text("label,address\nMirai,10.0.0.1\n")
    record = dict.fromkeys(named("zeek").names("feature"), 1) | {
        "label": "Malicious",
        "detailed_label": "C&C",
    }
    lines = (json.dumps(record | {"id.orig_h": f"10.0.0.{host}", "id.resp_h": "10.0.1.1"}) for host in (1, 2))
    (tmp_path / "conn.log").write_text("\n".join(lines))
    frame, _ = read(tmp_path / "conn.log", label_tables=[tmp_path / "rules.csv"])
    assert frame["attack"].to_list() == ["Mirai", "C&C"]


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("label,ip\nA,1", "not an address"),
        ("label,source\nA,10.0.0", "line 2"),
        ("label,end\nA,01/02/2024", "day first or month first"),
    ],
)
def test_a_bad_rule_is_named(tmp_path, rules, cause):
    (tmp_path / "rules.csv").write_text(rules)
    with pytest.raises(UserError, match=cause):
        read(zeek(tmp_path), label_tables=[tmp_path / "rules.csv"])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_table_of_ones_own_keeps_addresses_ids_and_times_out(tmp_path, suffix):
    rows = range(80)
    table = pl.DataFrame(
        {
            "n": rows,
            "peer": [f"10.0.0.{at % 5}" for at in rows],
            "seen": [f"2024-01-0{at % 9 + 1} 10:00:00" for at in rows],
            "when": [1_700_000_000 + at % 7 for at in rows],
            "token": [f"k{at * 7919:x}" for at in rows],
            "dstPort": [80, 443] * 40,
            "IP bytes": [at % 13 * 1.5 for at in rows],
            "Размер": [at % 3 for at in rows],
            "line": ["a", "b"] * 40,
            "noise": [1, 2] * 40,
            "Verdict": ["ok", "worm"] * 40,
        }
    )
    getattr(table, f"write_{suffix}")(path := tmp_path / f"a.{suffix}")
    frame, found = read(path, label="verdict", benign=["OK"], ignore=["noise"], time="seen")
    assert found.format.names("feature") == ["ip_bytes", "размер", "line_"]
    assert frame["attack"][:2].to_list() == ["Benign", "worm"]
    restored = formats.restore(json.loads(json.dumps(found.format.record())))
    assert restored.columns == found.format.columns
    assert frame[TIME][1] == datetime(2024, 1, 2, 10)
    assert "dst_port" in read(path, label="verdict", keep=["dstport"])[1].format.names("feature")


def test_a_parquet_file_that_holds_fewer_rows_than_it_lists_is_refused(tmp_path):
    pl.DataFrame({"x": [1.5, 0.5] * 30, "y": ["a", "b"] * 30}).write_parquet(path := tmp_path / "a.parquet")
    listed = b"\x16\x78\x19\x1c"  # in the footer: 60 rows, then a list of one row group
    assert path.read_bytes().count(listed) == 1
    path.write_bytes(path.read_bytes().replace(listed, b"\x16\x7a\x19\x1c"))
    with pytest.raises(UserError, match="lists 61 rows, but holds 60"):
        read(path, label="y")
