"""Which end of a flow is inside the network."""

from collections.abc import Iterable, Sequence
from ipaddress import ip_network

import polars as pl

from nidsline.errors import UserError
from nidsline.reading.addresses import Network, address_numbers, is_within

PRIVATE = (
    "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 169.254.0.0/16 127.0.0.0/8 fc00::/7 fe80::/10 ::1"
)
MULTICAST = "224.0.0.0/4 255.255.255.255 ff00::/8"


def parse_networks(texts: Iterable[str]) -> list[Network]:
    networks = []
    for text in " ".join(texts).replace(",", " ").split():
        try:
            networks.append(ip_network(text, strict=False))
        except ValueError:
            raise UserError(
                f"'{text}' is not a network. Write one such as 10.0.0.0/8 or 2001:db8::/32."
            ) from None
    return networks


def with_direction(flows: pl.DataFrame, local: Sequence[Network]) -> pl.LazyFrame:
    """With `inbound`, `outbound`, `internal` and `multicast`. With no end inside, it is none of the three.

    Inside are the `local` networks; or else what the sensor says, if it calls either end local; or else the
    private ranges.
    """
    numbers = {f"{end} number": address_numbers(flows[f"{end}_ip"]) for end in ("src", "dst")}
    flagged = pl.any_horizontal("src_local", "dst_local").fill_null(False) & (not local)
    source, destination = (
        pl.when(flagged)
        .then(pl.col(f"{end}_local").fill_null(False))
        .otherwise(is_within(pl.col(f"{end} number"), local or parse_networks([PRIVATE])))
        for end in ("src", "dst")
    )
    broadcast = (
        pl.col("dst_ip").str.ends_with(".255")
        & (pl.col("transport") == "udp")
        & pl.col("failed").fill_null(True)
    )
    ends = {"src_local": source, "dst_local": destination}
    source, destination = map(pl.col, ends)
    return (
        flows.lazy()
        .with_columns(**numbers)
        .with_columns(**ends)
        .with_columns(
            inbound=~source & destination,
            outbound=source & ~destination,
            internal=source & destination,
            multicast=is_within(pl.col("dst number"), parse_networks([MULTICAST]))
            | broadcast.fill_null(False),
        )
    )
