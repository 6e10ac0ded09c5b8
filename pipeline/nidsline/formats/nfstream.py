"""NFStream's flows, with or without its statistical analysis."""

from dataclasses import replace

import polars as pl

from nidsline.formats.base import BENIGN, Column, Format, classes, identifiers, labels, numbers
from nidsline.formats.common import ETHERNET_HEADER, VLAN_TAG, common

STATISTICS = [
    *(f"{summary}_{of}" for of in ("ps", "piat_ms") for summary in ("min", "mean", "stddev", "max")),
    *(f"{flag}_packets" for flag in "syn cwr ece urg ack psh rst fin".split()),
]


def _each_way(measures: list[str]) -> tuple[Column, ...]:
    ways = ("bidirectional", "src2dst", "dst2src")
    return numbers(" ".join(f"{way}_{measure}" for way in ways for measure in measures), low=0)


_tagged = pl.col("vlan_id").cast(pl.Float32, strict=False).fill_null(0) > 0

NFSTREAM = Format(
    name="nfstream",
    title="NFStream",
    columns=(
        *_each_way(["duration_ms", "packets", "bytes"]),
        *numbers("protocol", low=0, high=255),
        *identifiers("flow_id|id timestamp|bidirectional_first_seen_ms src_ip dst_ip"),
        *identifiers("src_port dst_port vlan_id", numeric=True),
        *identifiers("application_name"),  # only there if the meter dissects
        *labels("label"),
    ),
    classes=classes({BENIGN: "Benign|Normal", "Malicious": "Malicious"}),
    order="time",
    ascending=(("src2dst_bytes", "bidirectional_bytes"),),
    derived={"vlan_id": pl.lit(None, pl.String)},
    common=common(
        pl.col("bidirectional_duration_ms") / 1000,
        "protocol",
        ("src2dst_packets", "dst2src_packets"),
        ("src2dst_bytes", "dst2src_bytes"),
        -ETHERNET_HEADER - VLAN_TAG * _tagged.cast(pl.Int32),  # by default it counts whole frames
    ),
)
NFSTREAM_STATISTICS = replace(
    NFSTREAM,
    name="nfstream-statistics",
    title="NFStream with statistics",
    like=NFSTREAM.name,
    columns=(*NFSTREAM.columns, *_each_way(STATISTICS)),
)
