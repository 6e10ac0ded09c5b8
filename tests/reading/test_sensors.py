"""What each sensor's columns mean."""

import json
import re
from datetime import datetime

import polars as pl
import pytest

import sensors
from nidsline.errors import UserError
from nidsline.features.selection import FeatureExtractor, FeatureSet
from nidsline.formats import FORMATS, cic, cic_python, named
from nidsline.formats.common import COMMON
from sensors import delimited, json_array, json_lines, zeek_log
from support import read

FILES = sensors.files(3)


@pytest.fixture
def parsed(tmp_path):
    def parse(text, **hints):
        (tmp_path / "traffic").write_text(text)
        return read(tmp_path / "traffic", **hints)

    return parse


def common(frame, table):
    features = FeatureSet.choose(COMMON)
    features.check(table.name, table.columns, table.format)
    return FeatureExtractor(features)(frame, table.format)


@pytest.mark.parametrize("style", FILES)
def test_each_style_gives_endpoints_time_and_the_common_features(parsed, style):
    format, text = FILES[style]
    frame, table = parsed(text)
    assert (table.format.name, table.layout.missing, len(frame)) == (format, [], 3)
    assert frame.select("error", "attack").null_count().row(0) == (3, 3)
    start = None if format in ("netflow-v1", "netflow-v2") else datetime(2024, 3, 11, 10, 0, 1)
    packets, octets = (0, 0) if format in ("nfdump", "aws-vpc") else (2, 280)
    ends = (start, sensors.SOURCE, sensors.DESTINATION, 5001, 443)
    assert common(frame, table).row(1) == (*ends, 2, 3, packets, 221, octets, "tcp")


def test_nfdumps_styles_have_the_same_features(parsed):
    features = named("nfdump").names("feature")
    assert (
        len({parsed(text)[0][features].row(0) for format, text in FILES.values() if format == "nfdump"}) == 1
    )


def test_nfdump_json_with_ipv6_icmp_and_a_reply_after_the_sample(parsed):
    last = {k.replace("4_", "6_"): v for k, v in sensors.nfdump_json(0).items() if "port" not in k}
    last |= {"src6_addr": "2001:db8::1", "proto": 58, "out_packets": 1, "out_bytes": 64}
    found = common(*parsed(json_array([*[sensors.nfdump_json(0)] * 1000, last])))
    columns = ("flow src_ip", "flow dst_port", "transport", "bytes_received")
    assert found.select(columns)[-2:].rows() == [
        (sensors.SOURCE, 443, "tcp", 0),
        ("2001:db8::1", None, "icmp", 64),
    ]


def test_nfdumps_summary_is_no_record_wherever_it_stands(parsed):
    frame, table = parsed(FILES["nfdump-short"][1] * 2)
    assert frame["line"].to_list() == [2, 3, 4, 9, 10, 11]
    assert +table.reader.excluded == {"summary": 6, "repeated header": 1}


@pytest.mark.parametrize("skip", [0, 1])
def test_vpc_intervals_without_data_are_excluded(parsed, skip):
    nothing = dict.fromkeys("srcaddr dstaddr srcport dstport protocol packets bytes action".split(), "-")
    records = [
        sensors.vpc(0) | nothing | {"log-status": status} for status in ("NODATA", "NODATA", "SKIPDATA")
    ]
    frame, table = parsed(delimited([*records, sensors.vpc(1)], " ").split("\n", skip)[-1])
    assert frame.select("line", "bytes").rows() == [(5 - skip, 221)]
    assert +table.reader.excluded == {"NODATA": 2, "SKIPDATA": 1}


def test_vpc_fields_in_an_order_of_their_own_need_their_header(parsed):
    with pytest.raises(UserError, match="not in a known format"):
        parsed(FILES["vpc-custom"][1].partition("\n")[2])


def test_plain_column_names_do_not_make_a_table_a_sensors(parsed):
    names = "start end duration packets bytes protocol proto srcaddr entropy".split()
    text = delimited(dict.fromkeys(names, n) | {"y": "ab"[n % 2]} for n in range(4))
    assert parsed(text, label="y")[1].format.name == "table"


def test_a_netflow_model_reads_the_versions_that_have_its_features(parsed):
    features = FeatureSet.choose(named("netflow-v2"))
    assert [len(named(f"netflow-v{v}").names("feature")) for v in (1, 2, 3)] == [8, 38, 46]
    _, table = parsed(FILES["netflow-v3"][1], expected=features.format)
    features.check(table.name, table.columns, table.format)
    _, table = parsed(FILES["netflow-v1"][1], expected=features.format)
    with pytest.raises(UserError, match="lacks features that the model needs: client_tcp_flags"):
        features.check(table.name, table.columns, table.format)


def test_suricatas_vlan_tags_are_not_counted_as_ip_bytes(parsed):
    found = common(*parsed(json_lines(sensors.suricata(0, tags) for tags in (0, 1, 2))))
    assert set(found.select("bytes_sent", "bytes_received").rows()) == {(220, 280)}


def test_suricatas_netflow_events_are_refused_with_the_remedy(parsed):
    with pytest.raises(UserError, match=r"one-way netflow event 1.*add `flow`"):
        parsed(json_lines([{"flow_id": 1, "event_type": "netflow", "netflow": {"pkts": 3}}]))


def test_a_shippers_event_type_does_not_make_zeek_suricata(parsed):
    frame, table = parsed(json_lines(sensors.zeek(n) | {"event_type": "conn"} for n in range(3)))
    assert (table.format.name, len(frame)) == ("zeek", 3)


def test_the_python_meter_gives_no_common_features(parsed):
    with pytest.raises(UserError, match="lacks features"):
        common(*parsed(delimited([dict.fromkeys(cic_python.HEADER, 1)])))


@pytest.mark.parametrize("key", ["label", "Label"])
def test_a_label_that_comes_after_the_sample_is_read(parsed, key):
    late = sensors.zeek(1) | {key: "Malicious", "detailed-label": "C&C"}
    frame, _ = parsed(json_lines([*[sensors.zeek(0)] * 1001, late]), label_all="Benign")
    assert frame["attack"][-2:].to_list() == ["Benign", "C&C"]


def test_iot23_labels_that_share_a_cell_are_taken_apart(parsed):
    cells = [("Malicious   C&C", ""), ("Malicious", "C&C"), ("Malicious   C&C", "Torii"), ("Benign", "-")]
    frame, _ = parsed(delimited((sensors.zeek(0) | {"label": a, "detailed-label": b} for a, b in cells), "|"))
    assert frame["attack"].to_list() == ["C&C", "C&C", "C&C-Torii", "Benign"]
    assert frame["family"].to_list() == ["Malicious"] * 3 + ["Benign"]
    last = "tunnel_parents   label   detailed-label"
    frame, _ = parsed(
        delimited(sensors.zeek(0) | {last: x} for x in ("-   Malicious   C&C", "-   Benign   -"))
    )
    assert frame["attack"].to_list() == ["C&C", "Benign"]


@pytest.mark.parametrize(
    "reword",
    [
        lambda words: " ".join(reversed(words)),
        lambda words: "".join(word.title() for word in [*words[1:], words[0]]),
        lambda words: "_".join(words).replace("Fwd", "Forward").replace("Bwd", "bw").replace("Mean", "Avg"),
        lambda words: re.sub("Packets?|Pkts?", "pckt", " ".join(sorted(words))).replace("Std", "Std Dev"),
    ],
)
@pytest.mark.parametrize("names", [cic.NAMES_2017, cic.NAMES_2018])
def test_cic_names_may_be_reworded(reword, names):
    header = [reword(re.findall("[A-Za-z]+", name)) for name in names]
    assert cic.CICFLOWMETER.matches(header) == cic.CICFLOWMETER.names("feature")


def test_a_rewording_does_not_displace_a_known_name_or_take_another_measure():
    header = ["Fwd Bytes", "TotLen Fwd Pkts", "Fwd RST Flags", "Total TCP Flow Time", "Fwd Header Length.1"]
    assert cic.CICFLOWMETER.matches(header) == [None, "total_length_of_fwd_packets", None, None, None]


@pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
def test_no_two_columns_share_a_spelling(format):
    for column in format.columns:
        for spelling in (column.name, *column.aliases):
            assert format.match(spelling) == column.name
            if words := format.words(spelling):
                assert format.match(" ".join(sorted(words))) == column.name


def test_zeek_text_and_json_agree_whether_or_not_keys_are_nested(parsed):
    flat = sensors.zeek(0)
    nested = {k: v for k, v in flat.items() if "." not in k} | {
        "id": {k[3:]: flat[k] for k in flat if "." in k}
    }
    texts = (zeek_log([flat]), json_lines([flat]), json_lines([nested]), json.dumps(flat, indent=2))
    assert len(pl.concat(common(*parsed(text)) for text in texts).unique()) == 1
