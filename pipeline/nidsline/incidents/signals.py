"""What counts as a scan, a beacon, a flood, password guessing or an upload, by the window features."""

from dataclasses import dataclass
from functools import reduce

import polars as pl

from nidsline.features.windows import SPANS

LOW, MEDIUM, HIGH, TOP = range(1, 5)
SEVERITIES = {LOW: "low", MEDIUM: "medium", HIGH: "high"}
UNUSUAL, CLASSIFIED = (
    "unusual",
    "classified",
)  # the kinds of a model's alerts. The second takes its label's name

SHELL_PORTS = [21, 22, 23, 2222, 2323, 3389, 5900, 5901, 5985, 5986]
OTHER_LOGIN_PORTS = [
    25,
    88,
    110,
    139,
    143,
    389,
    445,
    465,
    587,
    636,
    993,
    995,
    1433,
    1521,
    3306,
    5432,
    6379,
    27017,
]
WEB_PORTS = [80, 443, 8000, 8080, 8443]
CLIENT_PORTS = [*WEB_PORTS, 53, 123, 853]  # on which an ordinary host has many peers

HOST, PAIR, HOST_PORT = ("src_ip",), ("src_ip", "dst_ip"), ("src_ip", "port")
CONVERSATION, SERVICE = ("src_ip", "dst_ip", "port"), ("dst_ip", "port")

column = pl.col
ALWAYS = pl.lit(True)
port, application = column("port").fill_null(-1), column("application").fill_null("")
failed, answered = column("failed").fill_null(False), ~column("failed").fill_null(False)
tcp = (column("transport") == "tcp").fill_null(True)
shell = tcp & (port.is_in(SHELL_PORTS) | application.is_in(["ssh", "ftp", "rdp", "telnet", "rfb"]))
login = shell | (tcp & port.is_in(OTHER_LOGIN_PORTS))
web = port.is_in(WEB_PORTS) | application.str.contains("http|ssl|tls")
same_size = column("conversation same size")
ntp = (
    ~tcp & (port == 123) & (column("bytes_sent") / column("packets_sent")).is_between(48, 110).fill_null(True)
)
routine = ntp | application.is_in(["dns", "dhcp"]) | (~tcp & (application == "") & port.is_in([53, 67]))

# Known only for the flows that pass a signal's first level: see `ranking`.
inbound, internal, outbound = (column(name) for name in ("inbound", "internal", "outbound"))
no_baseline = column("no baseline")


@dataclass(frozen=True)
class Allowance:
    """Where ordinary traffic looks the same: the value is divided, or the severity bounded."""

    when: pl.Expr
    divisor: float | pl.Expr = 1
    at_most: int = HIGH


@dataclass(frozen=True, eq=False)
class Signal:
    name: str  # in stored baselines, with its span
    kind: str
    scope: tuple[str, ...]  # the flows that are counted together
    span: str
    value: pl.Expr
    unit: str
    levels: tuple[float, float, float]  # the values from which it is low, medium and high
    when: pl.Expr = ALWAYS
    flows: pl.Expr = ALWAYS  # which of the scope's flows belong to the incident. It reads no window feature
    allowances: tuple[Allowance, ...] = ()
    noise: pl.Expr = inbound  # where it is the Internet's background noise

    @property
    def key(self) -> str:
        return f"{self.name} {self.span}"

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


NEVER = pl.lit(False)
SCAN_NOISE = (Allowance(inbound, 3),)


def _scans(span: str, least: int) -> list[Signal]:
    peers, failed_peers = column(f"host-port peers {span}"), column(f"host-port failed peers {span}")
    ports, failed_ports = column(f"pair ports {span}"), column(f"pair failed ports {span}")
    untold = column("failed").is_null()  # as in one-way UDP records, and most tables of your own
    # Where most are answered, it is still a scan on a port that clients use with only a few servers.
    served = login | (port.is_between(1, 1023) | untold) & ~port.is_in(CLIENT_PORTS)
    return [
        Signal(
            *(
                "unanswered hosts",
                "scan",
                HOST_PORT,
                span,
                failed_peers,
                "unanswered hosts",
                (least, 50, 500),
            ),
            when=(2 * failed_peers >= peers) & (column("transport") != "other").fill_null(True),
            flows=failed,
            allowances=(*SCAN_NOISE, Allowance(ntp, 3)),
        ),
        Signal(
            *("hosts", "scan", HOST_PORT, span, peers, "hosts", (2 * least, 100, 1000)),
            when=served & (2 * failed_peers < peers),
            allowances=(*SCAN_NOISE, Allowance(no_baseline, at_most=MEDIUM)),
        ),
        Signal(
            *("ports", "scan", PAIR, span, pl.when(untold).then(ports).otherwise(failed_ports), "ports"),
            levels=(least, 60, 600),
            when=untold | (2 * failed_ports >= ports),
            allowances=(*SCAN_NOISE, Allowance(~tcp & port.is_between(33434, 33600), 10)),  # traceroute
        ),
    ]


def _guessing(span: str, levels: tuple[float, float, float]) -> Signal:
    return Signal(
        *(
            "logins",
            "brute-force",
            CONVERSATION,
            span,
            column(f"conversation flows {span}"),
            "connections",
            levels,
        ),
        when=login
        & (same_size >= 0.4)
        & (column("conversation failed flows 1d") < column("conversation flows 1d") / 2),
        flows=answered,
        # Programs poll mail, files and databases by themselves.
        allowances=(
            Allowance(inbound, 2),
            Allowance(~shell, 2),
            Allowance(no_baseline & ~shell, at_most=MEDIUM),
        ),
    )


def _alerts(kind: str, span: str, levels: tuple[float, float, float], at_most: int) -> Signal:
    """Those beyond three times what the model's false-alarm rate would give a host with so many flows."""
    expected = column(f"{kind} rate") * column(f"host flows {span}")
    return Signal(
        *(kind, kind, HOST, span, column(f"{kind} {span}") - 3 * expected, "alerts", levels),
        flows=column(kind),
        allowances=(Allowance(ALWAYS, at_most=at_most),),
    )


_flows_1m, _calls = column("conversation flows 1m"), column("conversation failed flows 1d")
_clients = column("service clients 1d").clip(1)
_to_one_host = ~column("multicast")
BEACON_ALLOWANCES = (
    Allowance(no_baseline, at_most=MEDIUM),
    Allowance(~_to_one_host, float("inf")),  # discovery protocols announce themselves all day
    Allowance(internal, 4, MEDIUM),
    Allowance(internal & no_baseline, at_most=LOW),  # most likely a monitor
    Allowance(routine, pl.when(no_baseline).then(10).otherwise(4)),
    Allowance(no_baseline & ntp | column("like a usual beacon"), at_most=LOW),
    # What many hosts call is seldom a controller, unless the baseline shows it to be new.
    Allowance(
        no_baseline & ~inbound, pl.when(outbound | internal).then(_clients).otherwise(_clients.clip(1, 10))
    ),
)
BEHAVIOUR = (
    *_scans("1h", 20),
    *_scans("1d", 30),
    Signal(
        *(
            "beats",
            "beacon",
            CONVERSATION,
            "1d",
            column("conversation regular flows"),
            "regular calls in a row",
        ),
        levels=(16, 32, 1000),
        when=~login | (column("conversation period") >= 60),
        allowances=(
            *BEACON_ALLOWANCES,
            Allowance(inbound & (failed | login), at_most=LOW),
            Allowance(same_size < 0.4, 2),
            Allowance(~no_baseline, 0.75),  # it is new, which counts against it
            Allowance(
                column("conversation period") < 30, 30 / column("conversation period")
            ),  # as web pages poll
        ),
        noise=inbound & (failed | login),
    ),
    Signal(
        *("unanswered calls", "beacon", CONVERSATION, "1d", _calls, "unanswered calls", (50, 250, 5000)),
        when=(2 * _calls >= column("conversation flows 1d")) & (_flows_1m < _calls / 10) & (_flows_1m < 60),
        flows=failed,
        allowances=(*BEACON_ALLOWANCES, Allowance(inbound | ~tcp, at_most=LOW)),
    ),
    Signal(
        *("flows", "flood", CONVERSATION, "1m", _flows_1m, "flows", (60, 120, 2000)),
        when=failed | ~login,
        allowances=(
            Allowance(answered & ~tcp, 30),  # each query of a resolver's client is a flow
            Allowance(answered & (same_size < 0.4), 4, MEDIUM),  # many people behind one address
            Allowance(~_to_one_host | failed & routine, 10),
        ),
        noise=NEVER,
    ),
    Signal(
        *("packets", "flood", CONVERSATION, "1m"),
        value=column("conversation failed packets 1m") / (column("seconds").fill_null(0) / 60).clip(1),
        unit="unanswered packets",
        levels=(60_000, 120_000, 2_000_000),
        flows=failed,
        noise=NEVER,
    ),
    Signal(
        *("sources", "flood", SERVICE, "1m", column("service failed clients 1m"), "unanswered sources"),
        levels=(200, 400, 4000),
        flows=failed,
        noise=NEVER,
    ),
    _guessing("1m", (10, 20, 400)),
    _guessing("1h", (20, 40, 1000)),
    Signal(  # a service on another port, which the sensor did not recognise
        *("sessions", "brute-force", CONVERSATION, "1m", _flows_1m, "connections", (20, 40, 1000)),
        when=tcp & ~login & ~web & (same_size >= 0.7) & (column("packets_sent") >= 6),
        flows=answered,
        allowances=(Allowance(no_baseline, at_most=MEDIUM),),
    ),
    Signal(
        *("bytes", "upload", PAIR, "1d", column("pair bytes sent 1d"), "bytes", (2e8, 5e8, 2e10)),
        when=column("pair bytes sent 1d") > 3 * column("pair bytes received 1d"),
        allowances=(
            Allowance(no_baseline, at_most=MEDIUM),
            Allowance(internal & no_baseline | ~_to_one_host, 10, LOW),
            Allowance(inbound, 10, LOW),
        ),
    ),
)
ALERTS = (
    *(_alerts(CLASSIFIED, span, (5, 15, 300), HIGH) for span in ("1h", "1d")),
    *(_alerts(UNUSUAL, span, (15, 100, 10_000), MEDIUM) for span in ("1h", "1d")),
)
