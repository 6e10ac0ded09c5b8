"""AWS VPC flow logs. A record is one way of a connection, during one aggregation interval."""

import re

import polars as pl

from nidsline.formats.base import BENIGN, Format, Sample, classes, identifiers, key, labels, numbers
from nidsline.formats.common import seconds_between, transport

DEFAULT = tuple(
    """version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action
    log-status""".split()
)
OWN_NAMES = set(
    "accountid interfaceid logstatus vpcid subnetid instanceid azid pktsrcaddr flowdirection".split()
)
USUAL_NAMES = {*map(key, DEFAULT), "tcpflags", "type", "region", "label", ""}
# Without a header, only such cells show that the fields are in the default order.
CELLS = {"interface_id": r"eni-.*", "src_ip": r".*[.:].*", "dst_ip": r".*[.:].*", "action": "accept|reject"}


def _is_flow_log(sample: Sample) -> bool:
    """Its features have names that any table might use."""
    names = set(map(key, sample.header))
    filled = {name: [cell for cell in sample.cells.get(name, ()) if cell not in ("", "-")] for name in CELLS}
    shaped = all(
        any(re.fullmatch(CELLS[name], cell, re.IGNORECASE) for cell in cells)
        for name, cells in filled.items()
        if cells
    )
    return shaped and bool(names & OWN_NAMES or ("srcaddr" in names and names <= USUAL_NAMES))


_status = pl.col("log_status").str.strip_chars().str.to_uppercase()
_uncounted = pl.all_horizontal(pl.col("packets", "bytes").cast(pl.String).fill_null("-") == "-")

VPC = Format(
    name="aws-vpc",
    title="AWS VPC flow log",
    columns=(
        *numbers("duration packets bytes", low=0),
        *numbers("protocol", low=0, high=255),
        *identifiers("timestamp|start end src_ip|srcaddr dst_ip|dstaddr"),
        *identifiers("src_port|srcport dst_port|dstport", numeric=True),
        *identifiers("interface_id action"),  # the action is the firewall's verdict
        *numbers("version log_status", role="kind", numeric=False),
        *labels("label"),
    ),
    classes=classes({BENIGN: "Benign|Normal", "Malicious": "Malicious"}),
    layouts={"default": DEFAULT, "cloudwatch-export": ("logged", *DEFAULT)},
    order="time",
    claims=_is_flow_log,
    spaced=True,
    unset=("-",),
    exclude=pl.when(_status.is_in(["NODATA", "SKIPDATA"]))
    .then(_status)
    .when(pl.col("log_status").is_null() & _uncounted & pl.col("timestamp").is_not_null())
    .then(pl.lit("NODATA")),
    derived={"duration": seconds_between("timestamp", "end")},
    one_way=True,
    activity={"failed": pl.when(pl.col("action").str.to_uppercase() == "REJECT").then(True)},
    common={
        "seconds": pl.col("duration"),
        "transport": transport(pl.col("protocol")),
        "packets_sent": pl.col("packets"),
        "bytes_sent": pl.col("bytes"),
        "packets_received": pl.lit(0),
        "bytes_received": pl.lit(0),
    },
)
