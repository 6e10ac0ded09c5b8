"""Label tables and labels, as people write them."""

from datetime import UTC, datetime
from ipaddress import ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

import logs
from nidsline.errors import UserError
from nidsline.formats import named
from nidsline.reading.labels import Labeller
from support import read

HOUR = 3600
NOON = datetime(2024, 3, 1, 12, tzinfo=UTC).timestamp() - 1_709_290_000
FLOWS = [
    logs.flow(NOON, "10.0.0.5", 22, 100, 1) | {"uid": "Ca", "id.orig_p": 4000},
    logs.flow(NOON + 11 * HOUR, "10.0.0.5", 8080, 100, 1) | {"uid": "Cb", "id.orig_p": 22, "proto": "udp"},
    logs.flow(NOON + 13 * HOUR, "2001:db8::5", 443, 100, 1) | {"uid": "Cc", "id.orig_p": 4001},
]


def labels(folder, table, flows=FLOWS, **hints):
    (folder / "rules.csv").write_text(table)
    frame, _ = read(logs.write(folder / "conn.log", flows), label_tables=[folder / "rules.csv"], **hints)
    return frame["attack"].to_list()


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("label,port\nX,22", "XX-"),
        ("label,destination_port\nX,22", "X--"),
        ("label,dst port\nX,400-8080", "-XX"),
        ("label,protocol\nX,17", "-X-"),
        ("label,protocol,source\nX,TCP,10.0.0.0/8", "X--"),
        ("label,uid\nX,Cc", "--X"),
        ("label,address\nX,2001:db8::/32", "--X"),
        ("label,address,source\nX,10.0.0.0/24,10.0.0.5", "XX-"),
        ("label,start,end\nX,2024-03-01,2024-03-01", "XX-"),
        ("label,end\nX,13/2/2024\nY,1/3/2024", "YY-"),
        ("label,start\nX,2024-03-02T00:30+01:00", "--X"),
        ("Incidents\n\nLabel;Address;Remarks;\nX;10.0.0.5;seen, twice;\n;;;\n", "XX-"),
        ("\ufefflabel\taddress\r\nX\t10.0.0.5\r\n", "XX-"),
        ("label,address,start,end\nX,10.0.0.5", "XX-"),
    ],
)
def test_a_rule_labels_what_it_names(tmp_path, table, expected):
    assert "".join(label or "-" for label in labels(tmp_path, table)) == expected


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("label,start,end\nX,2024-03-02,2024-03-01", "line 2 ends before it starts"),
        ("label,adress,port\nX,10.0.0.5,22", "Did you mean 'address'"),
        ("label,remark\nX,all", "It needs the column label"),
        ("label,port\nX,ssh", "not a port"),
        ("label,port\nUnknown,22", "has no label"),
        ("label,start\nX,01/03/2024", "day first or month first"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, table, cause):
    with pytest.raises(UserError, match=cause):
        labels(tmp_path, table)


RULE = st.tuples(
    st.sampled_from(["", "10.0.0.1", "10.0.0.2", "10.0.0.0/30", "10.0.0.0/8"]),
    st.sampled_from(["", "1", "1-2"]),
    st.none() | st.integers(0, 5),
    st.none() | st.integers(5, 9),
)


@given(st.lists(RULE, min_size=1, max_size=12))
def test_the_first_rule_that_matches_wins(tmp_path_factory, rules):
    grid = [(time, f"10.0.0.{host}", port) for time in range(10) for host in (1, 2, 9) for port in (1, 2, 3)]

    def matches(rule, time, host, port):
        network, ports, start, end = rule
        inside = not network or ip_address(host) in ip_network(network)
        return inside and (not ports or str(port) in ports) and (start or 0) <= time <= (end or 9)

    times = [["" if time is None else time + 1_709_290_000 for time in rule[2:]] for rule in rules]
    lines = (f"R{at},{rule[0]},{rule[1]},{times[at][0]},{times[at][1]}\n" for at, rule in enumerate(rules))
    table, flows = (
        "label,source,dport,start,end\n" + "".join(lines),
        [logs.flow(*each, 1, 1) for each in grid],
    )
    expected = [
        next((f"R{at}" for at, rule in enumerate(rules) if matches(rule, *each)), None) for each in grid
    ]
    assert labels(tmp_path_factory.mktemp("rules"), table, flows) == expected


def test_a_record_whose_time_a_rule_needs_is_rejected_rather_than_made_benign(tmp_path):
    flows = [FLOWS[0] | {"ts": "noon"}, FLOWS[2] | {"ts": "noon"}]
    table = "label,address,start\nX,10.0.0.5,2024-03-01"
    assert labels(tmp_path, table, flows, label_all="Benign") == [None, "Benign"]


@pytest.mark.parametrize(
    ("format", "label", "attack"),
    [
        ("zeek", "False Positive", "Benign"),
        ("zeek", "\uff42\uff45\uff4e\uff49\uff47\uff4e", "Benign"),
        ("zeek", "\u975enormal", "\u975enormal"),
        ("zeek", "!benign", "!benign"),
        ("ctu-13", "Abnormal", "Abnormal"),
        ("ctu-13", "not normal", "not normal"),
        ("ctu-13", "flow=From-Normal-V47-Jist", "Benign"),
        ("ctu-13", "flow=From-Botnet-V47-UDP-DNS", "Botnet"),
        ("ctu-13", "flow=To-Botnet-V47-TCP", None),
    ],
)
def test_a_label_is_benign_only_if_all_of_it_says_so(format, label, attack):
    assert getattr(Labeller(named(format)).classify(label), "attack", None) == attack


def test_data_add_counts_each_rules_records_and_stops_at_one_with_none(empty, tmp_path):
    empty.nids("data", "add", "t", logs.write(tmp_path / "conn.log", FLOWS), "--label-all", "Benign")
    (table := tmp_path / "rules.csv").write_text(
        "label,address,note\nBot,10.0.0.5,\nScan,10.0.0.0/29,\nX,10.9.9.9,"
    )
    assert "the rule on line 4" in empty.nids("data", "add", "t", "--label-table", table, ok=False).stderr
    table.write_text("label,source,note\nBot,10.0.0.5,\nScan,10.0.0.0/29,")
    said = empty.nids("data", "add", "t", "--label-table", table).stdout
    assert (
        "Line 2, Bot: 2 records\nLine 3, Scan: only records of earlier rules\n" in said
        and "not read: note" in said
    )
    assert empty.labels("t") == {("conn.log", "Bot"): 2, ("conn.log", "Benign"): 1}
