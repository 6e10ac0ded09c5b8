"""What a notebook hands over, as the types that settings and the encoder take."""

from typing import Any

import numpy as np
import polars as pl

from nidsline.errors import UserError


def plain(value: Any) -> Any:
    """NumPy's numbers and tuples, which grids of settings are made of, as YAML has them."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def feature_frame(table: Any) -> pl.DataFrame:
    """A pandas or Polars frame's columns as float32 or text, named by their positions."""
    if isinstance(table, pl.DataFrame):
        columns = table.get_columns()
    else:
        columns = [_from_pandas(column.infer_objects()).alias(str(name)) for name, column in table.items()]
    return pl.DataFrame({str(at): _feature(column) for at, column in enumerate(columns)})


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype.kind == "O":  # text, categories, or a mixture
        known = column.dropna().infer_objects()
        column = column.astype("Float64" if len(known) and known.dtype.kind in "biuf" else "string")
    return pl.Series(column)


def _feature(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column.cast(pl.Float32)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        raise UserError(f"The column {column.name!r} is {column.dtype}. Drop it, or make it numbers or text.")
    return column.cast(pl.String)
