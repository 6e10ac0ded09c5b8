"""CTU-13: bidirectional Argus flows."""

import re

import polars as pl

from nidsline.formats.base import BENIGN, Format, category, classes, identifiers, labels, numbers
from nidsline.formats.common import transport

HEADER = "StartTime Dur Proto SrcAddr Sport Dir DstAddr Dport State sTos dTos TotPkts TotBytes SrcBytes Label"

_received = pl.col("tot_bytes") - pl.col("src_bytes")
_tcp = pl.col("proto") == "tcp"  # its state has the flags that each end sent, as in FSPA_FSPA


def _label_word(label: str) -> str:
    """Background traffic was never examined, and anybody may send to a bot: both are unlabelled."""
    if re.match(r"(?i)(flow=)?((from-|to-)?background|to-botnet)\b", label.strip()):
        return ""
    word = re.match(r"(?i)(flow=)?(from-|to-)?(botnet|normal)(-V\d+\b|$)", label.strip())
    return word[3] if word else label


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
    order="time",
    ascending=(("src_bytes", "tot_bytes"),),
    label_word=_label_word,
    activity={
        "seconds": pl.col("dur"),
        "transport": transport(pl.col("proto")),
        "packets_sent": (pl.col("tot_pkts") * pl.col("src_bytes") / pl.col("tot_bytes")).round(),  # estimated
        "bytes_sent": pl.col("src_bytes"),
        "bytes_received": _received,
        "failed": pl.when(_tcp).then(~pl.col("state").str.contains("p")).otherwise(_received == 0),
        "syn": _tcp & pl.col("state").str.contains("^[a-z]*s[a-z]*_"),
    },
)
