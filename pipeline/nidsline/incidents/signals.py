"""What counts as a scan, a beacon, a flood, password guessing or an upload, by the window features."""

import math
from dataclasses import dataclass
from functools import reduce

import polars as pl

from nidsline.features.windows import SPANS
from nidsline.incidents.conditions import (
    CLIENT_PORTS,
    failed,
    inbound,
    internal,
    like_a_usual_beacon,
    login,
    mostly_failing,
    multicast,
    no_baseline,
    ntp,
    outbound,
    port,
    routine,
    same_sizes,
    shell,
    tcp,
    traceroute,
    untold,
    varied_sizes,
    web,
)

LOW, MEDIUM, HIGH, TOP = range(1, 5)
SEVERITIES = {LOW: "low", MEDIUM: "medium", HIGH: "high"}
UNUSUAL, CLASSIFIED = "unusual", "classified"  # the kinds of a model's alerts
HOST, PAIR, HOST_PORT = ("src_ip",), ("src_ip", "dst_ip"), ("src_ip", "port")
CONVERSATION, SERVICE = ("src_ip", "dst_ip", "port"), ("dst_ip", "port")
ALWAYS, NEVER = pl.lit(True), pl.lit(False)

type Levels = tuple[float, float, float]  # the values from which a signal is low, medium and high


@dataclass(frozen=True)
class Allowance:
    """Where ordinary traffic looks the same: the value is divided, or the severity bounded."""

    when: pl.Expr
    divisor: float | pl.Expr = 1
    at_most: int = HIGH


@dataclass(frozen=True, eq=False)
class Signal:
    kind: str
    unit: str  # of its value. Stored baselines know it by its kind, unit and span
    span: str
    scope: tuple[str, ...]  # the flows that are counted together
    value: pl.Expr
    levels: Levels
    when: pl.Expr = ALWAYS
    flows: pl.Expr = ALWAYS  # which of the scope's flows belong to the incident. It reads no window feature
    allowances: tuple[Allowance, ...] = ()
    noise: pl.Expr = inbound  # where it is the Internet's background noise

    @property
    def key(self) -> str:
        return f"{self.kind}: {self.unit} {self.span}"

    @property
    def seconds(self) -> float:
        return SPANS[self.span]

    @property
    def applies(self) -> pl.Expr:
        return self.when & self.flows

    @property
    def divisor(self) -> pl.Expr:
        divisors = (pl.when(each.when).then(each.divisor).otherwise(1.0) for each in self.allowances)
        return reduce(pl.Expr.__mul__, divisors, pl.lit(1.0))


def scans(span: str, least: int) -> list[Signal]:
    peers, failed_peers = pl.col(f"host-port peers {span}"), pl.col(f"host-port failed peers {span}")
    ports, failed_ports = pl.col(f"pair ports {span}"), pl.col(f"pair failed ports {span}")
    sweep = Signal(
        kind="scan",
        unit="unanswered hosts",
        span=span,
        scope=HOST_PORT,
        value=failed_peers,
        levels=(least, 50, 500),
        when=(2 * failed_peers >= peers) & (pl.col("transport") != "other").fill_null(True),
        flows=failed,
        allowances=(Allowance(inbound, 3), Allowance(ntp, 3)),
    )
    answered_sweep = Signal(  # on a port that clients use with only a few servers
        kind="scan",
        unit="hosts",
        span=span,
        scope=HOST_PORT,
        value=peers,
        levels=(2 * least, 100, 1000),
        when=(2 * failed_peers < peers)
        & (login | (port.is_between(1, 1023) | untold) & ~port.is_in(CLIENT_PORTS)),
        allowances=(
            Allowance(inbound, 3),
            Allowance(no_baseline, at_most=MEDIUM),
            Allowance(no_baseline & (port < 0) & tcp, 5),  # without ports, browsing counts too
        ),
    )
    port_scan = Signal(
        kind="scan",
        unit="ports",
        span=span,
        scope=PAIR,
        value=pl.when(untold).then(ports).otherwise(failed_ports),
        levels=(least, 60, 600),
        when=untold | (2 * failed_ports >= ports),
        flows=untold | failed,
        allowances=(Allowance(inbound, 3), Allowance(traceroute, 10)),
    )
    return [sweep, answered_sweep, port_scan]


def beacons() -> list[Signal]:
    period, calls = pl.col("conversation period"), pl.col("conversation failed flows 1d")
    # What many hosts call is seldom a controller. With no end inside, they may be a server's visitors.
    clients = pl.col("service clients 1d").clip(1)
    popularity = pl.when(outbound | internal).then(clients).otherwise(clients.clip(1, 10))
    allowances = (
        Allowance(no_baseline, at_most=MEDIUM),
        Allowance(no_baseline & ~inbound, popularity),
        Allowance(multicast, math.inf),  # discovery protocols announce themselves all day
        Allowance(internal, 4, MEDIUM),
        Allowance(routine, pl.when(no_baseline).then(10).otherwise(4)),
        Allowance(no_baseline & (internal | ntp) | like_a_usual_beacon, at_most=LOW),
    )
    probing = inbound & (failed | login)
    timer = Signal(
        kind="beacon",
        unit="regular calls in a row",
        span="1d",
        scope=CONVERSATION,
        value=pl.col("conversation regular flows"),
        levels=(16, 32, 1000),
        when=~login | (period >= 60),
        allowances=(
            *allowances,
            Allowance(probing, at_most=LOW),
            Allowance(varied_sizes, 2),
            Allowance(period < 30, 30 / period),  # as web pages poll
            Allowance(~no_baseline, 0.75),  # it is new, which counts against it
        ),
        noise=probing,
    )
    dead_controller = Signal(
        kind="beacon",
        unit="unanswered calls",
        span="1d",
        scope=CONVERSATION,
        value=calls,
        levels=(50, 250, 5000),
        when=mostly_failing & (pl.col("conversation flows 1m") < (calls / 10).clip(0, 60)),
        flows=failed,
        allowances=(*allowances, Allowance(inbound | ~tcp, at_most=LOW)),
    )
    return [timer, dead_controller]


def floods() -> list[Signal]:
    gateway = Allowance(~mostly_failing & varied_sizes, pl.when(no_baseline).then(10).otherwise(4), MEDIUM)
    minutes, packets = pl.col("seconds").fill_null(0) / 60, pl.col("packets_sent")
    of_flows = Signal(
        kind="flood",
        unit="flows",
        span="1m",
        scope=CONVERSATION,
        value=pl.col("conversation flows 1m"),
        levels=(30, 60, 1500),
        when=mostly_failing | ~login,
        allowances=(
            gateway,
            Allowance(~same_sizes, 2),
            Allowance(~mostly_failing & ~tcp, 60),  # each query of a resolver's client is a flow
            Allowance(multicast | mostly_failing & routine, 20),
        ),
        noise=NEVER,
    )
    of_connections = Signal(  # a browser keeps six open to a server
        kind="flood",
        unit="open connections",
        span="1m",
        scope=CONVERSATION,
        value=pl.col("conversation open flows 1m"),
        levels=(20, 40, 1000),
        when=tcp & ~login,
        allowances=(gateway, Allowance(~same_sizes, 2)),
        noise=NEVER,
    )
    of_packets = Signal(
        kind="flood",
        unit="packets",
        span="1m",
        scope=CONVERSATION,
        value=pl.max_horizontal(
            pl.col("conversation failed packets 1m") / minutes.clip(1),
            pl.when(packets >= 1000).then(packets / minutes.clip(1 / 60)),
        ),
        levels=(30_000, 60_000, 2_000_000),
        flows=failed | (pl.col("transport") == "icmp"),
        allowances=(Allowance(multicast, 10),),
        noise=NEVER,
    )
    distributed = Signal(
        kind="flood",
        unit="unanswered sources",
        span="1m",
        scope=SERVICE,
        value=pl.col("service failed clients 1m"),
        levels=(200, 400, 4000),
        flows=failed,
        allowances=(Allowance(multicast, math.inf),),
        noise=NEVER,
    )
    return [of_flows, of_connections, of_packets, distributed]


def guessing(unit: str, span: str, levels: Levels, when: pl.Expr) -> Signal:
    polled = login & ~shell  # programs open mail, files and databases by themselves
    return Signal(
        kind="brute-force",
        unit=unit,
        span=span,
        scope=CONVERSATION,
        value=pl.col(f"conversation flows {span}"),
        levels=levels,
        when=when & ~varied_sizes & ~mostly_failing,
        flows=~failed,
        allowances=(
            Allowance(inbound, 2),
            Allowance(polled, 2),
            Allowance(no_baseline & ~shell, at_most=MEDIUM),
        ),
    )


def upload() -> Signal:
    sent = pl.col("pair bytes sent 1d")
    return Signal(
        kind="upload",
        unit="bytes",
        span="1d",
        scope=PAIR,
        value=sent,
        levels=(2e8, 5e8, 2e10),
        when=sent > 3 * pl.col("pair bytes received 1d"),
        allowances=(
            Allowance(no_baseline, at_most=MEDIUM),
            Allowance(inbound | multicast | internal & no_baseline, 10, LOW),
        ),
    )


def alerts(kind: str, span: str, levels: Levels, at_most: int) -> Signal:
    """Those beyond three times what the model's false-alarm rate would give a host with so many flows."""
    expected = pl.col(f"{kind} rate") * pl.col(f"host flows {span}")
    return Signal(
        kind=kind,
        unit="alerts",
        span=span,
        scope=HOST,
        value=pl.col(f"{kind} {span}") - 3 * expected,
        levels=levels,
        flows=pl.col(kind),
        allowances=(Allowance(ALWAYS, at_most=at_most),),
    )


_unrecognised_login = tcp & ~login & ~web & (pl.col("packets_sent") >= 6) & same_sizes
BEHAVIOUR = (
    *scans("1h", 20),
    *scans("1d", 30),
    *beacons(),
    *floods(),
    guessing("login connections", "1m", (8, 15, 400), login),
    guessing("login connections", "1h", (20, 40, 1000), login),
    guessing("connections", "1m", (20, 40, 1000), _unrecognised_login),
    upload(),
)
ALERTS = (
    *(alerts(CLASSIFIED, span, (5, 15, 300), HIGH) for span in ("1h", "1d")),
    *(alerts(UNUSUAL, span, (15, 100, 10_000), MEDIUM) for span in ("1h", "1d")),
)
