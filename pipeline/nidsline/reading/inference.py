"""What the columns of a user's own table are, going by all its rows: numbers, categories or identifiers."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import polars as pl

from nidsline.errors import UserError
from nidsline.formats import table
from nidsline.formats.base import MISSING, Column, Format, key
from nidsline.reading.hints import Hints

IDENTIFYING_NAME = re.compile(
    r"(^|_)(id|uid|uuid|guid|idx|index|ip|addr|address|mac|host|hostname|port|timestamp|ts|date|datetime|epoch)$"
    r"|^(no|row|seq|time|[sl]time|(start|end|first|last)_?(time|seen)|unnamed.*|row_?num(ber)?|flowid)$"
    r"|^(s|d|src|dst|dest|source|destination)(port|ip|addr|mac)$"
    r"|^(labels?|(is_?)?(attack|malicious|benign|anomaly)|ground_?truth)_?$"  # a second label
)
TIME_NAME = re.compile(r"time|date|seen|stamp|epoch|(^|_)(ts|start|end|first|last|begin)($|_)")
AMOUNT_NAME = re.compile(
    r"byte|byts|octet|bits|size|len|pkts|packets|count|rate|dur|iat|seq|ack|total|sum|volume|bps"
)
ADDRESS = r"(?i)^(\d+\.\d+\.\d+\.\d+|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*)"  # or a time of day
DATE = r"^\d+[-/.]\d+[-/.]\d+($|[ T,])"
MOST = 0.9
FEWEST_ROWS = 50  # to tell a counter or an id by its values
SAMPLED_WORDS = 20_000
LONGEST_CAPTURE = 1e8  # seconds, or three years


def without_digit_groups(text: pl.Expr) -> pl.Expr:
    """As in 1 200 and 1'200, where the mark can be no decimal one."""
    grouped = text.str.contains(r"^[-+]?\d{1,3}([ '\xa0\u202f]\d{3})+([.,]\d+)?$")
    return pl.when(grouped).then(text.str.replace_all(r"[ '\xa0\u202f]", "")).otherwise(text)


@dataclass
class ColumnProfile:
    numbers: int = 0
    zeros: int = 0
    low: float = float("inf")  # of the numbers above zero
    high: float = float("-inf")
    last: float = float("-inf")
    rising: bool = True
    words: int = 0
    addresses: int = 0
    dates: int = 0
    sample: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))  # of the words

    def add(self, cells: pl.Series) -> None:
        numbers = cells.cast(pl.Float64, strict=False)
        if len(words := cells.filter(numbers.is_null()).drop_nulls().cast(pl.String).str.strip_chars()):
            words = words.filter(~words.str.to_lowercase().is_in(MISSING))
            spelled = (
                pl.select(without_digit_groups(pl.lit(words))).to_series().str.replace(",", ".", literal=True)
            )
            spelled = spelled.cast(pl.Float64, strict=False)
            numbers, words = pl.concat([numbers, spelled]), words.filter(spelled.is_null())
            self.words += len(words)
            self.addresses += words.str.contains(ADDRESS).arg_true().len()
            self.dates += words.str.contains(DATE).arg_true().len()
            self.sample = pl.concat([self.sample, words]).head(SAMPLED_WORDS)
        if len(values := numbers.drop_nulls().to_numpy()):
            self.numbers += len(values)
            self.zeros += int((values == 0).sum())
            self.low, self.high = (
                values[values > 0].min(initial=self.low),
                values[values > 0].max(initial=self.high),
            )
            self.rising &= bool(self.last < values[0] and (values[:-1] < values[1:]).all())
            self.last = values[-1]

    @property
    def numeric(self) -> bool:
        """A few words among numbers are damage, unless the only number is a 0 for "absent"."""
        return not self.words or (
            self.numbers >= MOST * (self.numbers + self.words) and self.zeros < self.numbers
        )

    def is_time(self, name: str) -> bool:
        """Counts since 1970 are told from large amounts by their name, or else by their narrow range."""
        if not self.numeric:
            return self.dates > MOST * self.words
        unit = next(
            (unit for unit in (1, 1e3, 1e6, 1e9) if 1e9 * unit <= self.low <= self.high < 2.1e9 * unit), None
        )
        if unit is None or (AMOUNT_NAME.search(name) and not TIME_NAME.search(name)):
            return False
        return bool(TIME_NAME.search(name)) or self.high - self.low < LONGEST_CAPTURE * unit

    def identifies(self, name: str) -> bool:
        if IDENTIFYING_NAME.search(name) or self.is_time(name):
            return True
        if self.numeric:  # a counter
            return self.rising and self.numbers >= FEWEST_ROWS
        distinct = len(self.sample) >= FEWEST_ROWS and self.sample.n_unique() > MOST * len(self.sample)
        return distinct or self.addresses > MOST * self.words

    def endpoint(self, name: str) -> str | None:
        for end, pattern in table.ENDPOINTS.items():
            holds = (
                self.numeric and self.high <= 0xFFFF
                if end.endswith("port")
                else self.addresses > MOST * self.words
            )
            if holds and (pattern.search(name) or (end.endswith("ip") and pattern.search(f"{name}_ip"))):
                return end
        return None


def infer_format(untyped: Format, frames: Iterable[pl.DataFrame], hints: Hints) -> Format:
    """What looks like an address, port, id, time or label is an identifier, unless it is to be kept."""
    for named in filter(None, (hints.time, *hints.keep)):
        if not untyped.match(named):
            raise UserError(f"There is no column '{named}'. Check the spelling given to --time or --keep.")
    profiles: dict[str, ColumnProfile] = defaultdict(ColumnProfile)
    for frame in frames:
        for name in filter(frame.__contains__, untyped.names("feature")):
            profiles[name].add(frame[name])
    times = [name for name in untyped.names("feature") if profiles[name].is_time(name)]
    # Of several, the start is the one that every record has, and that is not named as an end.
    times.sort(key=lambda name: (profiles[name].zeros > 0, bool(re.search("end|last|stop", name))))
    time = untyped.match(hints.time) if hints.time else next(iter(times), None)
    kept, taken, columns = (
        set(map(key, hints.keep)),
        {column.name for column in untyped.columns},
        list[Column](),
    )
    for column in untyped.columns:
        if column.role == "feature":
            name, profile = column.name, profiles[column.name]
            end = profile.endpoint(name)
            identifies = (end or name == time or profile.identifies(name)) and key(
                column.aliases[0]
            ) not in kept
            column = replace(column, role="identifier" if identifies else "feature", numeric=profile.numeric)
            if end and end not in taken:
                taken.add(end)
                column = replace(column, name=end)
        columns.append(replace(column, sparse=True, cased=False))
    if not any(column.role == "feature" for column in columns):
        raise UserError("Every column looks like an address, an id or a time. Name the features with --keep.")
    return table.of_columns(columns, time)
