"""Getting a model's features from rows: of its own format or, for the common features, of any sensor."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import polars as pl

from nidsline.errors import UserError
from nidsline.formats.base import Format
from nidsline.formats.common import COMMON


def _recipes(format: Format, wanted: Format) -> dict[str, pl.Expr]:
    if format.measures == wanted.measures:
        return {column.name: pl.col(column.name) for column in format.columns}
    return dict(format.common) if wanted is COMMON else {}


def needs(format: Format, wanted: Format, names: Iterable[str]) -> list[str]:
    """The columns of `format` that these features of `wanted` are made from."""
    recipes = _recipes(format, wanted)
    return list(dict.fromkeys(root for name in names for root in recipes[name].meta.root_names()))


def select(frame: pl.DataFrame, format: Format, wanted: Format, names: Sequence[str]) -> pl.DataFrame:
    """The features as float32 or text. Identifiers are stored as text, even those that are numbers."""
    recipes = _recipes(format, wanted)
    return frame.select(
        recipes[name].cast(pl.Float32 if wanted[name].numeric else pl.String, strict=False).alias(name)
        for name in names
    )


def check(file: str, have: Collection[str], format: Format, wanted: Format, names: Iterable[str]) -> None:
    """Refuse a file whose columns, `have`, cannot give these features. They are never made up."""
    recipes = _recipes(format, wanted)
    lacking = [name for name in names if name not in recipes]
    cause = f" It is {format.title}, and these are features of {wanted.title}." if lacking else ""
    lacking = lacking or [column for column in needs(format, wanted, names) if column not in have]
    if lacking:
        listed = ", ".join(lacking[:12]) + f" and {len(lacking) - 12} more" * (len(lacking) > 12)
        raise UserError(f"{file} lacks features that the model needs: {listed}.{cause}")


def check_cleaned(summary: dict[str, Any], format: Format, wanted: Format, names: Sequence[str]) -> None:
    for file, facts in summary["files"].items():
        check(file, [*format.names("feature"), *facts["identifiers"]], format, wanted, names)
