"""Which columns a model sees, and which rows it therefore cannot tell apart."""

import polars as pl

from nidsline.errors import UserError
from nidsline.formats import Format
from nidsline.formats.common import COMMON
from nidsline.splitting.settings import Splitting


def chosen(settings: Splitting, format: Format) -> tuple[Format, list[str]]:
    """The format that the features belong to, and their names."""
    wanted, own = (COMMON, None) if settings.features == "common" else (format, settings.features)
    names = []
    for spelling in (*(own or wanted.names("feature")), *settings.include):
        name = wanted.match(spelling)
        if name is None or wanted[name].role not in ("feature", "identifier"):
            raise UserError(
                f"There is no feature '{spelling}' in {wanted.title}. Beside its own features, a split can "
                f"include: {', '.join(wanted.names('identifier')) or 'nothing'}."
            )
        names.append(name)
    return wanted, list(dict.fromkeys(names))


def twin_hashes(features: pl.DataFrame) -> pl.Series:
    """Equal for rows that a model cannot tell apart: to it, whatever is not finite is missing."""
    odd = [column.name for column in features if column.dtype.is_float() and not column.is_finite().all()]
    return features.with_columns(pl.when(pl.col(name).is_finite()).then(name) for name in odd).hash_rows()
