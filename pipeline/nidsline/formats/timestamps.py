"""Text to times, as UTC where a zone is given."""

import polars as pl

YEAR_FIRST = tuple(
    f"{day}{time}"
    for day in ("%Y-%m-%d", "%Y/%m/%d")
    for time in (" %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M:%S%.f %p", " %I:%M %p", "")
)
WITH_ZONE = tuple(f"%Y-%m-%d{mark}%H:%M{rest}%#z" for rest in (":%S%.f", ":%S%.f ", "") for mark in "T ")


def since_1970(text: pl.Expr) -> pl.Expr:
    """From seconds, or milli-, micro- or nanoseconds: today's dates differ in size."""
    number = text.cast(pl.Float64, strict=False)
    scale = pl.when(number > 1e17).then(1e-3).when(number > 1e14).then(1).when(number > 1e11).then(1e3)
    return (number * scale.otherwise(1e6)).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))


def written_as(text: pl.Expr, pattern: str) -> pl.Expr:
    return text.str.to_datetime(pattern, time_unit="us", strict=False).dt.replace_time_zone(None)


def any_time(text: pl.Expr) -> pl.Expr:
    """For the times that a sensor itself writes: since 1970, or year first."""
    return pl.coalesce(since_1970(text), *(written_as(text, p) for p in (*WITH_ZONE[:2], *YEAR_FIRST[:2])))


def swap_day_and_month(time: pl.Expr) -> pl.Expr:
    """The other reading of a date such as 03/04/2024."""
    return written_as(time.dt.to_string("%Y-%d-%m %H:%M:%S%.f"), YEAR_FIRST[0]).fill_null(time)
