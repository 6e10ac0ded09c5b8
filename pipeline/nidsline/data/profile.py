"""Counting, over every row, what validation judges."""

from pathlib import Path

import polars as pl

from nidsline.data import parts
from nidsline.formats.base import Column, Format

COUNTS = ("missing", "infinite", "negative", "out_of_range", "misplaced")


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
    cells = []
    for part in parts.read(folder):
        absent = {n: pl.Float32 if format[n].numeric else pl.String for n in features if n not in part}
        part = part.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in absent.items())
        sums = [
            condition.sum().alias(f"{name} {count}")
            for name in features
            for count, condition in _counts(
                format[name], [b for a, b in format.ascending if a == name]
            ).items()
        ]
        start = 0
        for rows, file in part["file"].rle().struct.unnest().rows():
            found = part.slice(start, rows).select(sums).row(0, named=True)
            cells += [(file, n, rows, *(found.get(f"{n} {count}", 0) for count in COUNTS)) for n in features]
            start += rows
    schema = {"file": pl.String, "column": pl.String} | dict.fromkeys(("rows", *COUNTS), pl.Int64)
    return (
        pl.DataFrame(cells, schema=schema, orient="row").group_by("file", "column", maintain_order=True).sum()
    )
