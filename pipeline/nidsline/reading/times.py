"""The start times of a file's records, however it writes them."""

import re
from collections.abc import Callable, Iterable
from datetime import timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import polars as pl

from nidsline.errors import UserError
from nidsline.formats import Format
from nidsline.formats.timestamps import WITH_ZONE, YEAR_FIRST, since_1970, written_as
from nidsline.reading.hints import Hints

YEAR_LAST = (
    r"^(?<first>\d\d?)(?<mark>[-/.])(?<second>\d\d?)[-/.](?<year>\d\d|\d{4})"
    r"(?:[ T,]+(?<hour>\d\d?):(?<minute>\d\d)(?<seconds>:\d\d(?:\.\d+)?)? ?(?<half>(?i:[ap]m))?)?$"
)
HALF_A_DAY = timedelta(hours=12)
TEXT, TIME = pl.col("text"), pl.col("time")


class TimeParser:
    """Call it with each run of a file's times, in order. Times with a zone, or given one, become UTC.

    `whole` reads all the file's times afresh. It is called only if the first dates leave a doubt.
    """

    def __init__(
        self, format: Format, hints: Hints, whole: Callable[[], Iterable[pl.Series]] | None = None
    ) -> None:
        self.format, self.hints, self.whole = format, hints, whole
        self.unreadable = 0
        self.zone_unknown = False
        self.order_unknown = False  # the dates are then read day first
        self._day_first: bool | None = None
        self._twelve_hours = False  # whether its hours are all from 1 to 12, with no AM or PM
        self._latest = pl.DataFrame(schema={"time": pl.Datetime("us"), "afternoon": pl.Boolean})

    def __call__(self, text: pl.Series) -> pl.Series:
        frame = text.rename("text").to_frame().with_columns(time=since_1970(TEXT))
        frame = _fill(
            frame,
            [written_as(TEXT.str.replace(r" ?(UTC|GMT)$", "Z"), p) for p in WITH_ZONE],
            r"[ T]\d.*[-+ZCT]",
        )
        if len(rest := frame.filter(TIME.is_null() & TEXT.is_not_null())):
            local = _fill(rest, [written_as(TEXT, pattern) for pattern in YEAR_FIRST], r"^\d{4}")["time"]
            if local.has_nulls():
                local = local.fill_null(self._year_last(rest["text"]))
            self.zone_unknown |= self.hints.timezone is None and local.null_count() < len(local)
            local = in_utc(local, self.hints.timezone)
            self.unreadable += local.null_count()
            return frame["time"].scatter(
                (frame["time"].is_null() & frame["text"].is_not_null()).arg_true(), local
            )
        return frame["time"]

    def _year_last(self, text: pl.Series) -> pl.Series:
        parts = _parts(text)
        if self._day_first is None and len(parts):
            self._decide(parts)
        times = text.replace_strict(parts["text"], _joined(parts, bool(self._day_first)), default=None)
        times = times.cast(pl.Datetime("us"))
        if self._in_office_days(times) and parts["half"].is_null().all():
            return pl.select(
                pl.when(times.dt.hour().is_between(1, 7)).then(times + HALF_A_DAY).otherwise(times)
            ).to_series()
        return self._afternoons(times) if self._twelve_hours else times

    def _decide(self, parts: pl.DataFrame) -> None:
        """By the user's word, the publisher's days, a number above 12 anywhere in the file, or full stops."""
        given = self.hints.date_order
        orders = [given == "day-first"] if given else [True, False]
        if published := [order for order in orders if self._in_office_days(_joined(parts, order))]:
            self._day_first = published[0]
            return
        if self.whole and (_may_be_twelve_hours(parts) or not (given or _is_decisive(parts))):
            rest = self.whole()
            parts = pl.concat(
                [parts, *(_parts(text).unique(["first", "second", "hour", "half"]) for text in rest)]
            )
        self._twelve_hours = bool(self.whole) and _may_be_twelve_hours(parts)
        day_first, month_first = (bool((parts[name] > 12).any()) for name in ("first", "second"))
        if day_first and month_first and not given:
            raise UserError("Some dates have the day first, and others the month. Save them all year first.")
        self._day_first = orders[0] if given else not month_first
        self.order_unknown = not (given or _is_decisive(parts) or (parts["first"] == parts["second"]).all())

    def _in_office_days(self, times: pl.Series) -> bool:
        days = times.dt.date().drop_nulls()
        return any(len(days) and days.is_between(*period).mean() > 0.5 for period in self.format.office_days)  # type: ignore[operator]

    def _afternoons(self, times: pl.Series) -> pl.Series:
        """Once a day's times have run backwards by about half a day, noon has passed."""
        rows = pl.concat([self._latest, times.rename("time").to_frame().with_columns(afternoon=False)])
        day = TIME.dt.date()
        wrapped = (pl.col("afternoon") | (TIME.cum_max() - TIME > HALF_A_DAY * 0.75)).cum_max().over(day)
        rows = rows.with_columns(afternoon=wrapped.fill_null(False))
        earlier, self._latest = (
            len(self._latest),
            rows.drop_nulls().group_by(day.alias("day")).max().drop("day"),
        )
        later = pl.when(pl.col("afternoon") & (TIME.dt.hour() < 12)).then(TIME + HALF_A_DAY).otherwise(TIME)
        return rows.slice(earlier).select(later).to_series()


def in_utc(times: pl.Series, zone: str | None) -> pl.Series:
    """`zone` is a name or an offset. An hour that comes twice is taken for the first."""
    if zone is None:
        return times
    if offset := re.fullmatch(r"(?:UTC)?([-+])(\d\d?):?(\d\d)?", zone):
        return times - int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
    try:
        ZoneInfo(zone)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise UserError(
            f"There is no time zone '{zone}'. Give one such as Europe/Lisbon or +01:00."
        ) from None
    zoned = times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    return zoned.dt.convert_time_zone("UTC").dt.replace_time_zone(None)


def _fill(frame: pl.DataFrame, readings: list[pl.Expr], shape: str) -> pl.DataFrame:
    """Try each reading in turn, while any text of that shape has no time."""
    for reading in readings:
        if not frame.filter(TIME.is_null())["text"].str.contains(shape).any():
            break
        frame = frame.with_columns(
            time=pl.coalesce(TIME, pl.when(TEXT.str.contains(r"^\d{4}")).then(reading))
        )
    return frame


def _parts(text: pl.Series) -> pl.DataFrame:
    """Of each distinct date that has its year last."""
    parts = (
        text.unique()
        .rename("text")
        .to_frame()
        .with_columns(found=TEXT.str.extract_groups(YEAR_LAST))
        .unnest("found")
    )
    return parts.drop_nulls("year").with_columns(
        pl.col("first", "second", "year", "hour").cast(pl.Int32, strict=False)
    )


def _joined(parts: pl.DataFrame, day_first: bool) -> pl.Series:
    day, month = ("first", "second") if day_first else ("second", "first")
    year, hour, half = pl.col("year"), pl.col("hour").fill_null(0), pl.col("half").str.to_lowercase()
    hour = (
        pl.when(half.is_null()).then(hour).otherwise(hour % 12 + pl.when(half == "pm").then(12).otherwise(0))
    )
    minute, seconds = pl.col("minute").fill_null("00"), pl.col("seconds").fill_null(":00")
    text = pl.format(
        "{}-{}-{} {}:{}{}",
        pl.when(year < 100).then(year + 2000).otherwise(year),
        month,
        day,
        hour,
        minute,
        seconds,
    )
    return parts.select(written_as(text, YEAR_FIRST[0])).to_series()


def _is_decisive(parts: pl.DataFrame) -> bool:
    return bool(((parts["first"] > 12) | (parts["second"] > 12) | (parts["mark"] == ".")).any())


def _may_be_twelve_hours(parts: pl.DataFrame) -> bool:
    return bool(parts["half"].is_null().all() and parts["hour"].fill_null(0).is_between(1, 12).all())
