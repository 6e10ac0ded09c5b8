"""Text to times, as UTC where a zone is given."""

import polars as pl

YEAR_FIRST = (
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y/%m/%d %H:%M:%S%.f",
    "%Y-%m-%d %H:%M",
    "%Y-%m-%d",
)
WITH_ZONE = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f%#z")


def parse_time(text: pl.Expr, *patterns: str) -> pl.Expr:
    """A time that is written year first, or as one of `patterns`; else null."""
    bare = (text.str.to_datetime(p, time_unit="us", strict=False) for p in (*patterns, *YEAR_FIRST))
    zoned = (
        text.str.to_datetime(p, time_unit="us", strict=False).dt.replace_time_zone(None) for p in WITH_ZONE
    )
    return pl.coalesce(*bare, *zoned)


def any_time(text: pl.Expr) -> pl.Expr:
    """Also seconds since 1970, or milli-, micro- or nanoseconds: today's dates differ in size."""
    number = text.cast(pl.Float64, strict=False)
    scale = (
        pl.when(number > 1e17)
        .then(1e-3)
        .when(number > 1e14)
        .then(1)
        .when(number > 1e11)
        .then(1e3)
        .otherwise(1e6)
    )
    since_1970 = (number * scale).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
    return pl.coalesce(since_1970, parse_time(text))
