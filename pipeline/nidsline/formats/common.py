"""The features that most sensors can give, in the same units, so that a model of one can score another."""

import polars as pl

from nidsline.formats.base import BENIGN, Format, category, classes, labels, numbers
from nidsline.formats.timestamps import any_time

PROTOCOLS = {"6": "tcp", "17": "udp", "1": "icmp", "58": "icmp", "ipv6-icmp": "icmp", "icmp6": "icmp"}
ETHERNET_HEADER = 14
VLAN_TAG = 4

COMMON = Format(
    name="common",
    title="the common feature set",
    columns=(
        *numbers("seconds packets_sent packets_received bytes_sent bytes_received"),
        *category("transport", "tcp udp icmp other"),
        *labels("label"),
    ),
    classes=classes({BENIGN: "Benign"}),
)


def transport(protocol: pl.Expr) -> pl.Expr:
    """From a protocol's name or number."""
    name = protocol.cast(pl.String).str.strip_suffix(".0").replace(PROTOCOLS)
    return pl.when(name.is_in(["tcp", "udp", "icmp"])).then(name).otherwise(pl.lit("other"))


def port(cell: pl.Expr) -> pl.Expr:
    """As a number, which Argus may write in hexadecimal and a spreadsheet with a decimal point."""
    text = cell.cast(pl.String)
    hexadecimal = (
        pl.when(text.str.starts_with("0x")).then(text.str.slice(2)).str.to_integer(base=16, strict=False)
    )
    return pl.coalesce(text.cast(pl.Float64, strict=False), hexadecimal).cast(pl.Int32, strict=False)


def seconds_between(start: str, end: str) -> pl.Expr:
    """From two columns of text."""
    return ((any_time(pl.col(end)) - any_time(pl.col(start))).dt.total_microseconds() / 1e6).cast(pl.Float32)


def common(
    seconds: pl.Expr,
    protocol: str,
    packets: tuple[str, str],
    octets: tuple[str, str],
    extra: pl.Expr | int = 0,
) -> dict[str, pl.Expr]:
    """Pairs are what the originator sent and received. `extra` bytes a packet make it a whole IP packet."""
    columns = {"seconds": seconds, "transport": transport(pl.col(protocol))}
    for way, count, size in zip(("sent", "received"), packets, octets, strict=True):
        columns[f"packets_{way}"] = pl.col(count)
        columns[f"bytes_{way}"] = pl.col(size) + pl.col(count) * extra
    return columns
