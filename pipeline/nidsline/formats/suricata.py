"""The flow events of Suricata's EVE log. Its own verdict, `flow.alerted`, is neither feature nor label."""

import polars as pl

from nidsline.formats.base import BENIGN, Format, category, classes, identifiers, labels, numbers
from nidsline.formats.common import ETHERNET_HEADER, VLAN_TAG, common
from nidsline.formats.timestamps import any_time

# The event's own timestamp is when Suricata logged the flow, which can be far from when it ran.
START, END = any_time(pl.col("flow.start")), any_time(pl.col("flow.end"))
PACKETS = ("flow.pkts_toserver", "flow.pkts_toclient")
BYTES = ("flow.bytes_toserver", "flow.bytes_toclient")
FRAMING = ETHERNET_HEADER + VLAN_TAG * pl.col("vlan").str.count_matches(r"[\d.]+").fill_null(0).cast(pl.Int32)

_event = pl.col("event_type").str.strip_chars().str.to_lowercase()
_is_flow = (_event == "flow").fill_null(pl.any_horizontal(pl.col(*PACKETS, *BYTES).is_not_null()))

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
        *numbers("vlan", role="identifier", numeric=False, sparse=True),
        *numbers("event_type", role="kind", numeric=False),
        *labels("label"),
    ),
    classes=classes({BENIGN: "Benign|Normal", "Malicious": "Malicious"}),
    time="flow.start",
    order="time",
    marks=({"event_type", "flow_id"}, {"event_type", "stats.uptime"}, {"event_type", "engine.message"}),
    exclude=pl.when(_event == "netflow")
    .then(pl.lit("one-way netflow event"))
    .when(~_is_flow)
    .then(pl.lit("not a flow")),
    remedy="Only flow events are read: add `flow` to the types of `eve-log` in suricata.yaml.",
    derived={"vlan": pl.lit(None, pl.String)},
    common=common((END - START).dt.total_microseconds() / 1e6, "proto", PACKETS, BYTES, -FRAMING),
    activity={"application": pl.col("app_proto").replace("failed", None)},
)
