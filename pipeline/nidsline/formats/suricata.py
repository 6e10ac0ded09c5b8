"""The flow events of Suricata's EVE log. Its own verdict, `flow.alerted`, is neither feature nor label."""

import polars as pl

from nidsline.formats.base import BENIGN, Format, category, classes, identifiers, labels, numbers
from nidsline.formats.common import ETHERNET_HEADER, common
from nidsline.formats.timestamps import any_time

# The event's own timestamp is when Suricata logged the flow, which can be far from when it ran.
START, END = any_time(pl.col("flow.start")), any_time(pl.col("flow.end"))
PACKETS = ("flow.pkts_toserver", "flow.pkts_toclient")
BYTES = ("flow.bytes_toserver", "flow.bytes_toclient")

SURICATA = Format(
    name="suricata",
    title="Suricata EVE",
    columns=(
        *numbers(" ".join([*PACKETS, *BYTES, "flow.age"]), low=0),
        *category("proto", "tcp udp icmp"),
        *category("flow.state", "new established closed"),
        *category("flow.reason", "timeout shutdown"),
        *category("app_proto", "dns http tls failed", sparse=True),
        *identifiers("flow.start flow.end flow_id src_ip dst_ip|dest_ip"),
        *identifiers("src_port dst_port|dest_port", numeric=True),
        *labels("label"),
    ),
    classes=classes({BENIGN: "Benign|Normal", "Malicious": "Malicious"}),
    order="time",
    time="flow.start",
    event=("event_type", "flow"),
    common=common((END - START).dt.total_microseconds() / 1e6, "proto", PACKETS, BYTES, -ETHERNET_HEADER),
)
