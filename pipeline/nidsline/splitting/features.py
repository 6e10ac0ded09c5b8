"""Which columns a model sees."""

from collections.abc import Sequence

import polars as pl

from nidsline.errors import UserError
from nidsline.formats import Format
from nidsline.reading.layout import Layout
from nidsline.splitting.settings import Splitting


def chosen(settings: Splitting, format: Format) -> list[str]:
    names = []
    for spelling in (*(settings.features or format.names("feature")), *settings.include):
        name = format.match(spelling)
        if name is None or format[name].role == "label":
            raise UserError(
                f"{format.title} has no feature '{spelling}'. Beside its own features, a split can include: "
                f"{', '.join(format.names('identifier')) or 'nothing'}."
            )
        names.append(name)
    return list(dict.fromkeys(names))


def values(format: Format, names: Sequence[str]) -> list[pl.Expr]:
    """The features as float32 or text. Identifiers are stored as text, even those that are numbers."""
    return [
        pl.col(name).cast(pl.Float32, strict=False) if format[name].numeric else pl.col(name)
        for name in names
    ]


def available(layout: Layout, wanted: Format) -> set[str]:
    """The columns of `wanted` that a file can supply."""
    format = layout.format
    return (
        {*layout.positions, *([] if layout.missing else format.derived)}
        if format.measures == wanted.measures
        else set()
    )


def select(frame: pl.DataFrame, format: Format, wanted: Format, names: Sequence[str]) -> pl.DataFrame:
    return frame.select(values(wanted, names))


def twin_hashes(features: pl.DataFrame) -> pl.Series:
    """Equal for rows that a model cannot tell apart: to it, whatever is not finite is missing."""
    odd = [column.name for column in features if column.dtype.is_float() and not column.is_finite().all()]
    return features.with_columns(pl.when(pl.col(name).is_finite()).then(name) for name in odd).hash_rows()
