"""A simulated day of an office, as a labelled Zeek conn.log, with five attacks among its ordinary traffic."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nidsline.formats import BENIGN

NAME = "network"
MIDNIGHT, HOUR, DAY = 1_709_251_200, 3_600, 86_400  # 1 March 2024
FLOWS_A_HOST = 1_000
RESOLVER, TIME_SERVER, FILE_SERVER, WEB_SERVER, MONITOR = (f"10.0.0.{n}" for n in (53, 123, 20, 80, 9))


@dataclass
class Traffic:
    """Makes flows. Any argument is one value, or one for each flow."""

    random: np.random.Generator

    def flows(
        self,
        times: np.ndarray,
        source: Any,
        destination: Any,
        port: Any,
        sent: Any = 0,
        received: Any = 0,
        label: str = BENIGN,
        proto: str = "tcp",
        service: str | None = None,
    ) -> pl.DataFrame:
        """A flow with no payload is one that nobody answered."""
        count, is_tcp = len(times), proto == "tcp"
        sent, received = (np.broadcast_to(size, count).astype(np.int64) for size in (sent, received))
        answered = received > 0
        out, back = (np.where(answered, 1 + 5 * is_tcp + size // 1400, 0) for size in (sent, received))
        out, header = np.maximum(out, 1), 52 if is_tcp else 28
        seconds = self.random.lognormal(-1 if is_tcp else -4, 1, count) + (sent + received) / 1e7
        ends = {
            "id.orig_h": _column(source),
            "id.orig_p": _column(self.random.integers(32_768, 61_000, count)),
            "id.resp_h": _column(destination),
            "id.resp_p": _column(np.broadcast_to(port, count).astype(np.int64)),
        }
        return pl.DataFrame({"ts": MIDNIGHT + times}).with_columns(
            **ends,
            proto=pl.lit(proto),
            service=pl.lit(service, pl.String),
            duration=seconds * answered,
            orig_bytes=sent,
            resp_bytes=received,
            conn_state=pl.Series(["S0", "SF"]).gather(answered.astype(int)),
            missed_bytes=0,
            history=pl.Series(["S", "ShADadFf"] if is_tcp else ["D", "Dd"]).gather(answered.astype(int)),
            orig_pkts=out,
            orig_ip_bytes=sent + header * out,
            resp_pkts=back,
            resp_ip_bytes=received + header * back,
            label=pl.lit(label),
        )

    def every(self, seconds: float, start: float = 0, end: float = DAY, jitter: float = 0.02) -> np.ndarray:
        gaps = seconds * self.random.uniform(1 - jitter, 1 + jitter, int((end - start) / seconds))
        return start + np.cumsum(gaps)

    def sizes(self, typical: float, count: int) -> np.ndarray:
        return 1 + typical * self.random.lognormal(0, 1.2, count)

    def ordinary(self, rows: int) -> Iterator[pl.DataFrame]:
        """Browsing, its DNS queries, time, a monitor, a backup, and the Internet knocking at a web server."""
        random, hosts = self.random, max(rows // FLOWS_A_HOST, 10)
        pages = rows // 6
        starts, host = random.normal(13 * HOUR, 4 * HOUR, pages) % DAY, random.integers(0, hosts, pages)
        site = random.zipf(1.3, pages) % 60_000
        queries = random.integers(30, 60, pages), random.integers(60, 300, pages)
        yield self.flows(starts, workstation(host), RESOLVER, 53, *queries, proto="udp", service="dns")
        page = random.integers(0, pages, rows - pages - rows // 10)
        times, server = (
            starts[page] + random.exponential(2, len(page)),
            site[page] + random.integers(0, 3, len(page)),
        )
        sizes = self.sizes(900, len(page)), self.sizes(20_000, len(page)) * (random.random(len(page)) > 0.02)
        yield self.flows(times, workstation(host[page]), outside(server), 443, *sizes, service="ssl")
        polls = np.add.outer(random.uniform(0, 1024, hosts), np.arange(0, DAY - 1024, 1024))
        clients = workstation(np.arange(hosts).repeat(polls.shape[1]))
        yield self.flows(polls.ravel(), clients, TIME_SERVER, 123, 48, 48, proto="udp", service="ntp")
        yield self.flows(self.every(600), MONITOR, WEB_SERVER, 443, 700, 4_000, service="ssl")
        yield self.flows(self.every(600, HOUR, 2 * HOUR), WEB_SERVER, FILE_SERVER, 873, 3e8, 1e5)
        knocks = rows // 100
        strangers, ports = (
            outside(70_000 + random.integers(0, 50_000, knocks)),
            random.choice([22, 23, 445], knocks),
        )
        yield self.flows(random.uniform(0, DAY, knocks), strangers, WEB_SERVER, ports)

    def attacks(self) -> Iterator[pl.DataFrame]:
        bot, thief, guesser, flooder = workstation(np.array([3, 5, 7, 8]))
        beats = self.every(120, 9 * HOUR, jitter=0.3)
        yield self.flows(beats, bot, "203.0.113.7", 443, 610, 1_400, "Beacon", service="ssl")
        probes = self.every(0.5, 14 * HOUR, 14 * HOUR + 400, jitter=0.9)
        yield self.flows(probes, bot, workstation(self.random.permutation(len(probes))), 445, label="Scan")
        tries = self.every(3, 19 * HOUR, 19 * HOUR + 900, jitter=0.5)
        yield self.flows(tries, guesser, FILE_SERVER, 22, 1_900, 2_600, "Password guessing", service="ssh")
        yield self.flows(
            self.every(400, 22 * HOUR, 23 * HOUR), thief, "203.0.113.80", 443, 9e8, 2e5, "Upload"
        )
        yield self.flows(
            self.every(0.1, 20 * HOUR, 20 * HOUR + 60, 0.9), flooder, WEB_SERVER, 80, label="Flood"
        )


def workstation(number: np.ndarray) -> pl.Series:
    return addresses("10", 256 + number // 250 * 256 + number % 250 + 1)


def outside(number: np.ndarray) -> pl.Series:
    """In 198.18.0.0/15, which is reserved for tests."""
    return addresses("198", (18 << 16) + number)


def addresses(first: str, rest: np.ndarray) -> pl.Series:
    octets = (pl.lit(pl.Series(rest >> shift & 255)) for shift in (16, 8, 0))
    return pl.select(pl.format(first + ".{}.{}.{}", *octets)).to_series()


def _column(value: Any) -> pl.Expr:
    return pl.lit(value if isinstance(value, str) else pl.Series(value))


def write_log(flows: list[pl.DataFrame], path: Path) -> int:
    """In the order of their ends, as Zeek logs them. Returns how many they are."""
    log = pl.concat(flows).sort(pl.col("ts") + pl.col("duration"))
    log = log.select("ts", pl.format("C{}", pl.int_range(pl.len())).alias("uid"), pl.exclude("ts"))
    with path.open("wb") as file:
        file.write("\t".join(["#separator \\x09\n#path\tconn\n#fields", *log.columns]).encode() + b"\n")
        log.write_csv(file, include_header=False, separator="\t", null_value="-", float_precision=6)
    return len(log)


def simulate_network(rows: int, folder: Path, seed: int = 0) -> int:
    """About `rows` ordinary flows, and the attacks. Returns the number of all."""
    traffic = Traffic(np.random.default_rng(seed))
    return write_log([*traffic.ordinary(rows), *traffic.attacks()], folder / "conn.log")
