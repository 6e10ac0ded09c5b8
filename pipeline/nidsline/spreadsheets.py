"""Keeping text from outside from running as a formula when a CSV file is opened in a spreadsheet."""

import polars as pl

FORMULA = r"^\s*[=+@]|^[\t\r]|^\s*-\D|^\s*-[\d.]+[^\d.]"  # but not "-" or a negative number


def escape_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """With an apostrophe before each cell that a spreadsheet would evaluate."""
    risky = [each.name for each in frame if each.dtype == pl.String and each.str.contains(FORMULA).any()]
    return frame.with_columns(
        pl.when(pl.col(name).str.contains(FORMULA)).then("'" + pl.col(name)).otherwise(name).alias(name)
        for name in risky
    )
