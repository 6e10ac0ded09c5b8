"""Seeded stand-ins for the public datasets, in the publishers' raw formats and with their quirks.

Each class has a typical value for every feature. Classes overlap, are imbalanced, and come in bursts.
"""

import zlib
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

from nidsline import formats
from nidsline.data.catalog import Publication, Simulation
from nidsline.formats.base import BENIGN, Column, Format
from nidsline.reading.labels import Labeller

CHUNK = 250_000
LOOK_BENIGN = 0.04  # the share of attack rows that look benign
START = datetime(2018, 2, 14, 8)
WORKING_DAY = 9 * 3600


def simulate(publication: Publication, rows: int, folder: Path, seed: int = 0) -> None:
    format, plan = formats.named(publication.format), publication.simulation
    random = np.random.default_rng([seed, zlib.crc32(publication.name.encode())])
    header = list(format.layouts[plan.layout])
    newline = "\r\n" if "crlf" in plan.quirks else "\n"
    heading = (", " if "padded-header" in plan.quirks else ",").join(header) + newline
    bom = "\ufeff" if "bom" in plan.quirks else ""
    ends = np.round(np.cumsum(list(plan.files.values())) * rows).astype(int)
    for name, start, end in zip(plan.files, [0, *ends], ends, strict=False):
        labels = _bursts(plan, end - start, random)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as file:
            file.write((bom + heading).encode() if plan.header else b"")
            for at in range(0, end - start, CHUNK):
                seconds = (start + at + np.arange(len(labels[at : at + CHUNK]))) * WORKING_DAY / rows
                table = _table(format, plan, labels[at : at + CHUNK], seconds, random)
                text = table.write_csv(include_header=False, line_terminator=newline)
                file.write(text.encode("latin-1" if "0x96" in plan.quirks else "utf-8"))
            file.write(heading.encode() if "repeated-header" in plan.quirks else b"")


def _bursts(plan: Simulation, rows: int, random: np.random.Generator) -> np.ndarray:
    """An index into the plan's labels for each row. Every label occurs, if there are rows enough."""
    weights = np.array(list(plan.labels.values()))
    runs = []
    for label, count in enumerate(np.ceil(weights / weights.sum() * rows).astype(int)):
        cuts = np.sort(random.integers(0, count + 1, max(count // plan.burst, 3)))
        runs += [(label, length) for length in np.diff([0, *cuts, count])]
    labels, lengths = random.permutation(runs).T
    return np.repeat(labels, lengths)[:rows]


def _table(
    format: Format, plan: Simulation, labels: np.ndarray, seconds: np.ndarray, random: np.random.Generator
) -> pl.DataFrame:
    found = [Labeller(format).classify(label) for label in plan.labels]
    attacks = [each.attack if each else BENIGN for each in found]
    looks = np.where(random.random(len(labels)) < LOOK_BENIGN, attacks.index(BENIGN), labels)
    columns = {c.name: _feature(c, attacks, looks, random) for c in format.columns if c.role == "feature"}
    for low, high in format.ascending:
        columns[low] = columns[low].zip_with(columns[low] < columns[high], columns[high])
    for column in (format[name] for name in format.names("identifier")):
        columns[column.name] = _identifier(column, plan, seconds, random)
    named, *binary = format.names("label")
    columns[named] = pl.Series(list(plan.labels)).gather(labels)
    columns |= dict.fromkeys(binary, pl.Series([int(attack != BENIGN) for attack in attacks]).gather(labels))
    table = _quirks(pl.DataFrame(columns), plan)
    names = map(format.match, format.layouts[plan.layout])
    return table.select((pl.col(name) if name else pl.lit(0)).alias(str(at)) for at, name in enumerate(names))


def _feature(column: Column, attacks: list[str], looks: np.ndarray, random: np.random.Generator) -> pl.Series:
    # Seeded by name, so that a class looks the same in every dataset of its format.
    own = np.random.default_rng(zlib.crc32(column.name.encode()))
    typical = [
        np.random.default_rng(zlib.crc32(f"{column.name} {a}".encode())).normal(0, 0.7) for a in attacks
    ]
    level = np.array(typical, np.float32)[looks] + random.standard_normal(len(looks), np.float32)
    share = 1 / (1 + np.exp(-1.7 * level))
    if not column.numeric:
        return pl.Series(column.examples).gather((share**2 * (len(column.examples) - 0.01)).astype(int))
    if column.high is None:
        return pl.Series(np.exp(level + own.uniform(0, 7)).astype(np.int64))
    if column.name.endswith("_rate"):
        return pl.Series(share.round(2))
    return pl.Series((share * column.high).round().astype(np.int64))


def _identifier(
    column: Column, plan: Simulation, seconds: np.ndarray, random: np.random.Generator
) -> pl.Series:
    if "time" in column.name:
        times = pl.Series(np.datetime64(START, "us") + (seconds * 1e6).astype("timedelta64[us]"))
        return times.dt.epoch("s") if column.numeric else times.dt.to_string(plan.time_format)
    number = pl.Series(random.integers(1, 255, len(seconds)))
    return number if column.numeric else "192.0.2." + number.cast(pl.String)


def _quirks(table: pl.DataFrame, plan: Simulation) -> pl.DataFrame:
    row = pl.int_range(pl.len())
    if "infinity" in plan.quirks:
        odd = pl.when(row % 500 == 7).then(pl.lit("Infinity")).when(row % 500 == 8).then(pl.lit("NaN"))
        table = table.with_columns(flow_bytes_s=odd.otherwise(pl.col("flow_bytes_s").cast(pl.String)))
    if "wireshark" in plan.quirks:
        table = table.with_columns(
            pl.format("0x0000000{}", "wlan.fc.ds").alias("wlan.fc.ds"),
            pl.format("{}-0-0", "radiotap.present.tsft").alias("radiotap.present.tsft"),
            pl.format("-{}-32-29", "radiotap.dbm_antsignal").alias("radiotap.dbm_antsignal"),
            pl.when(row % 3 == 0).then(pl.col("^tcp.*$")),
        )
    return table
