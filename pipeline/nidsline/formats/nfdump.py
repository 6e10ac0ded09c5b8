"""nfdump's CSV, under its short names or its long ones, and its JSON. A record is one way of a connection."""

import polars as pl

from nidsline.formats.base import BENIGN, Format, Sample, category, classes, identifiers, key, labels, numbers
from nidsline.formats.common import common, seconds_between

# Some styles write a protocol's name, and others its number.
PROTOCOLS = {"1": "icmp", "2": "igmp", "4": "ipip", "6": "tcp", "17": "udp", "41": "ipv6", "47": "gre"}
PROTOCOLS |= {
    "50": "esp",
    "51": "ah",
    "58": "icmp6",
    "89": "ospf",
    "103": "pim",
    "112": "vrrp",
    "132": "sctp",
}
OWN_NAMES = ({"ipkt", "ibyt"}, {"firstseen", "srcaddr"}, {"src4addr"}, {"src6addr"})
REPLY = ("out_packets", "out_bytes")  # filled by `nfdump -b`, and by the few exporters that pair flows
SUMMARY = r'summary|no match(ed|ing) flows|flows\W+bytes\W+packets\W+avg_bps.*|(\d+[\s",;|]+){5}\d+'


def _is_nfdump(sample: Sample) -> bool:
    return any(names <= set(map(key, sample.header)) for names in OWN_NAMES)


NFDUMP = Format(
    name="nfdump",
    title="nfdump",
    columns=(
        *numbers("duration|td packets|ipkt|in_packets bytes|ibyt|in_bytes", low=0),
        *numbers("out_packets|opkt out_bytes|obyt", low=0, sparse=True),
        *category("proto|pr", "tcp udp icmp"),
        *identifiers("timestamp|ts|firstSeen|t_first|first end|te|lastSeen|t_last|last"),
        *identifiers("src_ip|sa|srcAddr|src4_addr|src6_addr dst_ip|da|dstAddr|dst4_addr|dst6_addr"),
        *numbers("src_port|sp dst_port|dp", role="identifier", sparse=True),  # ICMP has none
        *identifiers("flags|flg|tcp_flags"),  # not in the default CSV of later versions
        *labels("label"),
    ),
    classes=classes({BENIGN: "Benign|Normal", "Malicious": "Malicious"}),
    order="time",
    claims=_is_nfdump,
    unset=("<none>",),
    footer=SUMMARY,
    derived={"duration": seconds_between("timestamp", "end")} | dict.fromkeys(REPLY, pl.lit(0, pl.Float32)),
    units={"proto": pl.col("proto").str.strip_suffix(".0").replace(PROTOCOLS)}
    | {name: pl.col(name).fill_null(0) for name in REPLY},
    one_way=True,
    activity={"syn": pl.when(pl.col("flags").str.contains(r"^\.*S\.*$")).then(True)},
    common=common(pl.col("duration"), "proto", ("packets", "out_packets"), ("bytes", "out_bytes")),
)
