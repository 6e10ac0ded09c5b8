"""Zeek's conn.log, as tab-separated text or JSON lines, with the label columns of IoT-23 and CTU-SME-11."""

import polars as pl

from nidsline.formats.base import BENIGN, Format, category, classes, identifiers, labels, numbers
from nidsline.formats.common import common

GAP = "   "  # IoT-23 sets its label columns off with this rather than with tabs
REPEATING_LOGS = ("open_conn", "conn_long")  # they report connections that conn.log has too, once they end
CONN_ONLY = (
    "orig_bytes resp_bytes missed_bytes orig_pkts orig_ip_bytes resp_pkts resp_ip_bytes conn_state history"
)
OTHER_LOG = "not a connection"
JOINED_LABEL = r"(?i)^\s*(?:(malicious)\s+(\S.*?)|(benign)\s+-)\s*$"

_is_other = pl.col("timestamp").is_not_null() & pl.all_horizontal(pl.col(CONN_ONLY.split()).is_null())
_state = pl.col("conn_state")
_no_payload = (pl.col("proto") == "tcp") & (pl.col("orig_bytes") + pl.col("resp_bytes") == 0)
_no_payload |= (pl.col("resp_pkts") == 0) & (pl.col("orig_bytes").fill_null(0) == 0)


def _flag(name: str) -> pl.Expr:
    return pl.col(name).is_in(["T", "t", "true", "True", "TRUE", "1"])


def _split_labels(cells: pl.DataFrame) -> pl.DataFrame:
    """A popular copy of IoT-23 has `Malicious   C&C` and `Torii` for `Malicious` and `C&C-Torii`."""
    if cells.schema.get("label") != pl.String or not cells["label"].str.contains(JOINED_LABEL).any():
        return cells
    parts = pl.col("label").str.extract_groups(JOINED_LABEL).struct
    rest = pl.col("detailed_label").cast(pl.String) if "detailed_label" in cells else pl.lit(None, pl.String)
    pieces = (piece.str.strip_chars().replace(["", "-", "(empty)"], None) for piece in (parts["2"], rest))
    return cells.with_columns(
        label=pl.coalesce(parts["1"], parts["3"], "label"),
        detailed_label=pl.concat_str(*pieces, separator="-", ignore_nulls=True),
    )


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
        *numbers("log_path|_path local_orig local_resp", role="kind", numeric=False, sparse=True),
        *labels("label"),
        *numbers("detailed_label", role="detail", numeric=False),
    ),
    classes=classes({BENIGN: "Benign|Normal", "Malicious": "Malicious"}),
    order="time",
    unset=("-", "(empty)"),
    marks=({"ts", "id.orig_h"}, {"ts", "_path"}, {"ts", "peer"}),
    exclude=pl.when(pl.col("log_path").is_in(REPEATING_LOGS) | _is_other).then(pl.lit(OTHER_LOG)),
    remedy="Of Zeek's logs, only conn.log is read.",
    repair=_split_labels,
    common=common(
        pl.col("duration").fill_null(0),
        "proto",
        ("orig_pkts", "resp_pkts"),
        ("orig_ip_bytes", "resp_ip_bytes"),
    ),
    activity={
        "failed": _state.is_in(["s0", "rej", "rstos0", "sh"]) | _no_payload.fill_null(False),
        "syn": (pl.col("proto") == "tcp") & _state.is_in(["s0", "rej", "rstos0", "sh", "sf"]),
        "application": pl.col("service"),
        "src_local": _flag("local_orig"),
        "dst_local": _flag("local_resp"),
    },
)
