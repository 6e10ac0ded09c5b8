"""IP addresses as numbers, with IPv4 mapped into IPv6."""

import socket
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network

import polars as pl

IPV4_IN_IPV6 = 0xFFFF << 32
type Network = IPv4Network | IPv6Network


def address_numbers(text: pl.Series) -> pl.Series:
    """Null for what is no address."""
    distinct = text.drop_nulls().unique()
    numbers = pl.Series(text.name, list(map(_number, distinct)), dtype=pl.UInt128)
    return numbers.gather(text.cast(pl.Enum(distinct)).to_physical())


def first_number(network: Network) -> int:
    return int(network.network_address) | (IPV4_IN_IPV6 if network.version == 4 else 0)


def is_within(numbers: pl.Expr, networks: Iterable[Network]) -> pl.Expr:
    bounds = ((first_number(each), first_number(each) + each.num_addresses - 1) for each in networks)
    inside = (numbers.is_between(pl.lit(low, pl.UInt128), pl.lit(high, pl.UInt128)) for low, high in bounds)
    return pl.any_horizontal(inside).fill_null(False)


@lru_cache(1 << 17)
def _number(text: str) -> int | None:
    with suppress(OSError, ValueError):
        if ":" in text:
            return int.from_bytes(socket.inet_pton(socket.AF_INET6, text.strip("[]").partition("%")[0]))
        return IPV4_IN_IPV6 | int.from_bytes(socket.inet_pton(socket.AF_INET, text))
    return None
