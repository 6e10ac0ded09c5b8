"""Finding the first rule that each record matches, in a time that hardly depends on the number of rules."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from functools import lru_cache

import numpy as np
import polars as pl

from nidsline.errors import UserError
from nidsline.formats.base import TIME, Format
from nidsline.formats.common import PROTOCOLS, port
from nidsline.formats.flows import flows_of
from nidsline.formats.timestamps import swap_day_and_month
from nidsline.reading.addresses import address_numbers
from nidsline.reading.rules import LabelRule, LabelTable
from nidsline.reading.times import TimeParser

NONE = np.iinfo(np.int32).max
COLUMNS = {  # that formats have for each field of text
    "protocol": ("protocol", "proto"),
    "flow_id": ("flow_id", "uid", "id"),
    "answered": ("answered",),
}
type Shape = tuple[tuple[str, int], ...]  # the fields that a rule names, each with the bits it leaves open


class RuleIndex:
    """Rules of one shape are looked up together: by a join on their fields, then by a search in time."""

    def __init__(self, rules: Sequence[LabelRule]) -> None:
        self.rules, self._about = rules, dict[str, RuleIndex]()
        starts = pl.Series([rule.start for rule in rules], dtype=pl.Datetime("us")).to_physical()
        stops = pl.Series([rule.end for rule in rules], dtype=pl.Datetime("us")).to_physical() + 1
        self.timed = (starts.is_not_null() | stops.is_not_null()).to_numpy()
        # Time is cut into periods at these moments. One more period stands for a time that is unknown.
        self._moments = pl.concat([starts, stops]).drop_nulls().unique().sort().to_numpy()
        self._periods = len(self._moments) + 2
        first, after = self._period(starts, 0).tolist(), self._period(stops, self._periods - 1).tolist()
        grouped: dict[Shape, dict[tuple, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, rule in enumerate(rules):
            for case in (sorted(case.items()) for case in rule.cases):
                grouped[tuple((f, p.bits) for f, p in case)][tuple(p.value for _, p in case)].append(number)
        self._shapes = {shape: self._lookup(shape, keys, first, after) for shape, keys in grouped.items()}
        self.fields = {field for shape in grouped for field, _ in shape}

    def about(self, behaviour: str) -> RuleIndex:
        """The rules that are a verdict on this kind of incident, or on none in particular."""
        if behaviour not in self._about:
            rules = [rule for rule in self.rules if behaviour in (rule.behaviour or behaviour).split()]
            self._about[behaviour] = RuleIndex(rules)
        return self._about[behaviour]

    def first(self, records: pl.DataFrame) -> np.ndarray:
        """For `fields_of` some records. One with no time gets the first rule that it could match."""
        found, periods = (
            np.full(len(records), NONE),
            self._period(records[TIME].to_physical(), self._periods - 1),
        )
        for shape, (keys, places, winners) in self._shapes.items():
            key = np.zeros(len(records), np.int64)
            if shape:
                wanted = records.select(_masked(field, bits) for field, bits in shape)
                key = (
                    wanted.join(keys, wanted.columns, "left", maintain_order="left")["key"]
                    .fill_null(-1)
                    .to_numpy()
                )
            hit = np.flatnonzero(key >= 0)
            winner = winners[np.searchsorted(places, key[hit] * self._periods + periods[hit], "right") - 1]
            found[hit] = np.minimum(found[hit], winner)
        return found

    def _period(self, times: pl.Series, if_null: int) -> np.ndarray:
        return np.where(times.is_null(), if_null, np.searchsorted(self._moments, times.fill_null(0), "right"))

    def _lookup(
        self, shape: Shape, keys: dict[tuple, list[int]], first: list[int], after: list[int]
    ) -> tuple[pl.DataFrame, np.ndarray, np.ndarray]:
        """The keys, and for each the periods at which its first rule changes, with that rule."""
        places, winners = [], []
        for key, numbers in enumerate(keys.values()):
            coming, active = sorted(numbers, key=lambda number: -first[number]), list[int]()
            for period in sorted(
                {0, *(ends[number] for number in numbers for ends in (first, after))} - {self._periods - 1}
            ):
                while coming and first[coming[-1]] <= period:
                    heapq.heappush(active, coming.pop())
                while active and after[active[0]] <= period:
                    heapq.heappop(active)
                places.append(key * self._periods + period)
                winners.append(active[0] if active else NONE)
            places.append((key + 1) * self._periods - 1)
            winners.append(numbers[0])
        columns = zip(shape, zip(*keys, strict=True), strict=True)
        values = pl.DataFrame(
            [pl.Series(f, v, pl.String if f in COLUMNS else pl.UInt128) for (f, _), v in columns]
        )
        values = values.select(_masked(field, bits) for field, bits in shape)
        return values.with_columns(key=pl.int_range(pl.len())), np.array(places), np.array(winners)


def _masked(field: str, bits: int) -> pl.Expr:
    return (
        pl.col(field) // pl.lit(pl.Series([1 << bits], dtype=pl.UInt128)).first() if bits else pl.col(field)
    )


@lru_cache(16)
def index_of(*tables: LabelTable) -> RuleIndex:
    return RuleIndex([rule for table in tables for rule in table.rules])


def fields_of(frame: pl.DataFrame, index: RuleIndex, name: str, format: Format | None = None) -> pl.DataFrame:
    """What the rules go by, of a table's records or, with no `format`, of flows."""
    if "answered" in index.fields:
        frame = frame.with_columns(answered=~(flows_of(frame, format) if format else frame)["failed"])
    fields = [frame[TIME]]
    for field in sorted(index.fields):
        if not (column := next((each for each in COLUMNS.get(field, [field]) if each in frame), None)):
            raise UserError(f"{name} has no {field}, which the label table goes by. Use --label-all.")
        text = frame[column].cast(pl.String).rename(field)
        if field.endswith("_ip"):
            fields.append(address_numbers(text))
        elif field.endswith("_port"):
            fields.append(
                pl.select(port(pl.lit(text)).cast(pl.UInt128, strict=False).alias(field)).to_series()
            )
        else:
            fields.append(
                text.str.to_lowercase().str.strip_suffix(".0").replace(PROTOCOLS)
                if field == "protocol"
                else text
            )
    return pl.DataFrame(fields)


def first_rules(index: RuleIndex, records: pl.DataFrame, times: TimeParser, name: str) -> np.ndarray:
    """Stops if the answer depends on what the file leaves unsaid about its times."""
    found, time = index.first(records), pl.col(TIME)

    def differs(other: pl.Expr) -> bool:
        return bool((index.first(records.with_columns(other)) != found).any())

    if times.order_unknown and index.timed.any() and differs(swap_day_and_month(time)):
        raise UserError(
            f"The dates in {name} can be read day first or month first, and the labels depend on it. "
            "Give --date-order day-first or month-first."
        )
    zoned = times.zone_unknown and any(rule.zoned for rule in index.rules)
    if zoned and any(differs(time - timedelta(minutes=offset)) for offset in range(-720, 841, 30)):
        raise UserError(
            f"The times in {name} have no zone, but those of a label rule do, and the labels depend on it. "
            "Give the sensor's zone, such as --timezone UTC or --timezone Europe/Lisbon."
        )
    return found
