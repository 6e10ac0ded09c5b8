"""Who talked to whom, when and with what result, in the same terms for every sensor."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any

import polars as pl

from nidsline.errors import UserError
from nidsline.formats.base import TIME, Format
from nidsline.formats.common import port

# Each row carries these beside its features, which may have the same names. A record that lacks one has null.
FLOW: dict[str, Any] = {"timestamp": pl.Datetime("us"), "src_ip": pl.String, "dst_ip": pl.String}
FLOW |= {"src_port": pl.Int32, "dst_port": pl.Int32}
FLOW_COLUMNS = {f"flow {name}": name for name in FLOW}

TRANSPORT = pl.Enum(["tcp", "udp", "icmp", "other"])
ACTIVITY: dict[str, Any] = {
    "transport": TRANSPORT,
    "port": pl.Int32,  # the server's, for TCP and UDP
    "application": pl.String,  # the protocol that the sensor recognised, such as ssh
    **dict.fromkeys(("seconds", "packets_sent", "bytes_sent", "bytes_received"), pl.Float32),
    "failed": pl.Boolean,  # it was not answered, was refused, or was a TCP connection with no payload
    "reply": pl.Boolean,  # its source is the server, or reports an ICMP error
    "src_local": pl.Boolean,  # by the sensor's word
    "dst_local": pl.Boolean,
}
ACTIVITY_COLUMNS = {f"flow {name}": name for name in ACTIVITY}
LARGEST_EMPTY_PACKET = 84  # a SYN with every usual option, over IPv6
# Their answers may be flows of their own: if they are late, or the question went to a multicast address.
UDP_SERVERS = [53, 123, 137, 161, 443, 500, 1900, 3702, 5353, 5355]
ICMP_REQUESTS = [0, 8, 13, 128]  # sensors give the type as the source port, or else 0
FIRST_USER_PORT, FIRST_EPHEMERAL_PORT = 1024, 32768


def has_flows(format: Format, columns: Collection[str]) -> bool:
    """Whether records with these columns have endpoints and a time."""
    return all(name in columns for name in (format.time, "src_ip", "dst_ip"))


def require_flows(file: str, format: Format, columns: Collection[str]) -> None:
    wanted = {"start time": format.time, "source address": "src_ip", "destination address": "dst_ip"}
    if lacking := [words for words, name in wanted.items() if name not in columns]:
        raise UserError(
            f"{file} has no {' and no '.join(lacking)}, so it does not show what hosts do. "
            "Give a sensor's own log, or a capture."
        )


def endpoints(have: Collection[str]) -> list[pl.Expr]:
    """The `FLOW_COLUMNS`, of records that `have` these columns."""
    plan = []
    for column, name in FLOW_COLUMNS.items():
        value = pl.lit(None, FLOW[name])
        if column in have:
            value = pl.col(column)
        elif name in have and column != TIME:
            value = port(pl.col(name)) if name.endswith("port") else pl.col(name).cast(pl.String)
        plan.append(value.alias(column))
    return plan


def flows_of(records: pl.DataFrame, format: Format) -> pl.DataFrame:
    """`file`, `line`, and the columns of `FLOW` and `ACTIVITY`. A damaged record has no time."""
    rows = records.lazy()
    for step in _plan(format, tuple(records.columns)):
        rows = rows.with_columns(step)
    named = (pl.col(column).alias(name) for column, name in (FLOW_COLUMNS | ACTIVITY_COLUMNS).items())
    rows = rows.select("file", "line", "error", *named)
    rows = rows.with_columns(timestamp=pl.when(pl.col("error").is_null()).then("timestamp"))
    return rows.drop("error").collect(engine="in-memory")


@lru_cache(64)
def _plan(format: Format, have: tuple[str, ...]) -> list[list[pl.Expr]]:
    """What a format says, where it can; otherwise what follows from sizes and ports."""
    types = ACTIVITY | {"packets_received": pl.Float32, "syn": pl.Boolean}
    said = {**format.common, **format.activity}
    absent = [
        pl.lit(None, pl.Float32 if c.numeric and c.role == "feature" else pl.String).alias(c.name)
        for c in format.columns
        if c.name not in have
    ]
    given = [
        said.get(n, pl.lit(None)).cast(dtype, strict=False).alias(f"flow {n}") for n, dtype in types.items()
    ]

    def flow(name: str) -> pl.Expr:
        return pl.col(f"flow {name}")

    def is_empty(way: str) -> pl.Expr:
        packets = flow(f"packets_{way}")
        return (packets <= 3) & (flow(f"bytes_{way}") <= LARGEST_EMPTY_PACKET * packets)

    silent = pl.coalesce(flow("packets_received"), flow("bytes_received")) == 0
    source, destination = flow("src_port"), flow("dst_port")
    has_ports = flow("transport").is_in(["tcp", "udp"]).fill_null(True)
    is_udp = (flow("transport") == "udp").fill_null(False)
    from_server = is_udp & source.is_in(UDP_SERVERS) | (source < FIRST_USER_PORT) & (~is_udp | format.one_way)
    from_server &= (destination >= FIRST_USER_PORT) & (source != destination)
    unanswered = silent
    if format.one_way:
        from_server |= silent & (source < destination) & (destination >= FIRST_EPHEMERAL_PORT)
        unanswered = pl.when(~silent).then(False)  # the answer would be another record
    by_port = pl.when(has_ports).then(from_server & ~flow("syn").fill_null(False))
    reply = by_port.otherwise((flow("transport") == "icmp") & ~source.is_in(ICMP_REQUESTS)).fill_null(False)
    refused = pl.when(flow("transport") == "tcp").then(is_empty("sent") & is_empty("received"))
    worked_out = {
        "reply": reply,
        "port": pl.when(has_ports & reply).then(source).when(has_ports).then(destination),
        "failed": pl.coalesce(flow("failed"), refused, unanswered) & ~reply,
    }
    return [absent, [*endpoints(have), *given], [value.alias(f"flow {n}") for n, value in worked_out.items()]]
