"""Counting, over every row, what validation checks."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import polars as pl

from nidsline.data import parts
from nidsline.errors import UserError
from nidsline.formats.base import Column, Format

COUNTS = ("missing", "infinite", "negative", "out_of_range", "misplaced")
MAX_VALUES = 100_000  # of a category


def categories(format: Format, keep: Collection[str]) -> list[str]:
    """The features that are text, but for those that the user vouches for."""
    kept = set(map(format.match, keep))
    return [name for name in format.names("feature") if not format[name].numeric and name not in kept]


def within_limit(frames: Iterable[pl.DataFrame], format: Format, names: list[str]) -> Iterator[pl.DataFrame]:
    """Pass the frames on, until one of these categories has too many values."""
    seen = dict.fromkeys(names, pl.Series(dtype=pl.UInt64))
    for frame in frames:
        for name in filter(frame.__contains__, names):
            seen[name] = pl.concat([seen[name], frame[name].drop_nulls().unique().hash()]).unique()
            if len(seen[name]) > MAX_VALUES:
                column = (*format[name].aliases, name)[0]
                raise UserError(
                    f"The column '{column}' has over {MAX_VALUES:,} different values, too many for a "
                    f"category. Add the data with --ignore '{column}' or, to use its commonest values, "
                    f"--keep '{column}'."
                )
        yield frame


def _counts(column: Column, above: list[str]) -> dict[str, pl.Expr]:
    """Conditions to count. `misplaced` is what shifted columns look like."""
    cell = pl.col(column.name)
    if not column.numeric:
        return {"missing": cell.is_null(), "misplaced": cell.cast(pl.Float32, strict=False).is_not_null()}
    counts = {"missing": cell.is_null() | cell.is_nan(), "infinite": cell.is_infinite(), "negative": cell < 0}
    beyond = [cell < column.low] if column.low is not None else []
    beyond += [(cell > column.high) & cell.is_finite()] if column.high is not None else []
    if beyond:
        counts["out_of_range"] = pl.any_horizontal(beyond)
    if above:
        counts["misplaced"] = pl.any_horizontal((cell > pl.col(name)) & cell.is_finite() for name in above)
    return counts


def profile(folder: Path, format: Format) -> pl.DataFrame:
    """One row per file and feature: `file`, `column`, `rows` and the `COUNTS`."""
    features = format.names("feature")
    sums = [
        condition.sum().alias(f"{name} {count}")
        for name in features
        for count, condition in _counts(format[name], [b for a, b in format.ascending if a == name]).items()
    ]
    cells = []
    for part in parts.read(folder):
        absent = {n: pl.Float32 if format[n].numeric else pl.String for n in features if n not in part}
        part = part.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in absent.items())
        start = 0
        for rows, file in part["file"].rle().struct.unnest().rows():
            found = part.slice(start, rows).select(sums).row(0, named=True)
            cells += [(file, n, rows, *(found.get(f"{n} {count}", 0) for count in COUNTS)) for n in features]
            start += rows
    schema = {"file": pl.String, "column": pl.String} | dict.fromkeys(("rows", *COUNTS), pl.Int64)
    return (
        pl.DataFrame(cells, schema=schema, orient="row").group_by("file", "column", maintain_order=True).sum()
    )
