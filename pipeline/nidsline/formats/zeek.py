"""Zeek's conn.log, as tab-separated text or JSON lines, with the label columns of IoT-23 and CTU-SME-11."""

import polars as pl

from nidsline.formats.base import BENIGN, Format, category, classes, identifiers, labels, numbers
from nidsline.formats.common import common

ZEEK = Format(
    name="zeek",
    title="Zeek conn.log",
    columns=(
        *numbers("duration orig_bytes resp_bytes", low=0, sparse=True),  # unset for a single packet
        *numbers("missed_bytes orig_pkts orig_ip_bytes resp_pkts resp_ip_bytes", low=0),
        *category("proto", "tcp udp icmp"),
        *category("conn_state", "SF S0 REJ OTH"),
        *category("service", "dns http ssl", sparse=True),
        *category("history", "ShADadFf S Dd", sparse=True, cased=True),  # the case tells who sent it
        *identifiers("timestamp|ts uid src_ip|id.orig_h dst_ip|id.resp_h"),
        *identifiers("src_port|id.orig_p dst_port|id.resp_p", numeric=True),
        *labels("label"),
        *numbers("detailed_label", role="detail", numeric=False),
    ),
    classes=classes({BENIGN: "Benign|Normal", "Malicious": "Malicious"}),
    order="time",
    unset=("-", "(empty)"),
    common=common(
        pl.col("duration").fill_null(0),
        "proto",
        ("orig_pkts", "resp_pkts"),
        ("orig_ip_bytes", "resp_ip_bytes"),
    ),
)
