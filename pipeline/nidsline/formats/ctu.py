"""CTU-13: bidirectional Argus flows."""

import re

import polars as pl

from nidsline.formats.base import BENIGN, Format, category, classes, identifiers, labels, numbers
from nidsline.formats.timestamps import parse_time

HEADER = "StartTime Dur Proto SrcAddr Sport Dir DstAddr Dport State sTos dTos TotPkts TotBytes SrcBytes Label"


def _label_word(label: str) -> str:
    """Background traffic was never examined: it is unlabelled, not benign."""
    word = re.search("botnet|normal|background", label.lower())
    return label if word is None else word[0].replace("background", "")


CTU_13 = Format(
    name="ctu-13",
    title="CTU-13",
    columns=(
        *numbers("dur tot_pkts tot_bytes src_bytes", low=0),
        *numbers("s_tos d_tos", low=0, high=255, sparse=True),
        *category("proto", "udp tcp icmp arp"),
        *category("dir", "<-> -> <?> <-"),
        *category("state", "CON FSPA_FSPA S_ INT SRPA_FSPA S_RA URP"),
        *identifiers("timestamp|start_time src_ip|src_addr dst_ip|dst_addr"),
        *identifiers("src_port|sport dst_port|dport", numeric=True),
        *labels("label"),
    ),
    classes=classes({BENIGN: "Benign|Normal", "Botnet": "Botnet"}),
    layouts={"binetflow": tuple(HEADER.split())},
    order="clock",
    clock=parse_time(pl.col("timestamp")),
    ascending=(("src_bytes", "tot_bytes"),),
    label_word=_label_word,
)
