"""Which features a model has, and taking them from records."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import polars as pl

from nidsline.errors import UserError
from nidsline.formats import Format
from nidsline.formats.base import TIME
from nidsline.formats.common import COMMON, port
from nidsline.terminal import listed

# Each row carries these beside its features, which may have the same names. A record that lacks one has null.
FLOW: dict[str, Any] = {"timestamp": pl.Datetime("us"), "src_ip": pl.String, "dst_ip": pl.String}
FLOW |= {"src_port": pl.Int32, "dst_port": pl.Int32}
FLOW_COLUMNS = {f"flow {name}": name for name in FLOW}


@dataclass(frozen=True)
class FeatureSet:
    format: (
        Format  # that the features belong to. Another that measures them in the same way can give them too
    )
    names: Sequence[str]

    @classmethod
    def choose(
        cls,
        format: Format,
        features: Sequence[str] | Literal["common"] | None = None,
        include: Sequence[str] = (),
    ) -> Self:
        """By default, the format's own."""
        wanted, own = (COMMON, None) if features == "common" else (format, features)
        names = []
        for spelling in (*(own or wanted.names("feature")), *include):
            name = wanted.match(spelling)
            if name is None or wanted[name].role not in ("feature", "identifier"):
                raise UserError(
                    f"There is no feature '{spelling}' in {wanted.title}. Beside its own features, a split "
                    f"can include: {', '.join(wanted.names('identifier')) or 'nothing'}."
                )
            names.append(name)
        return cls(wanted, list(dict.fromkeys(names)))

    def needs(self, source: Format) -> list[str]:
        """The columns of `source` that the features are made from."""
        recipes = self.recipes(source)
        return list(dict.fromkeys(root for name in self.names for root in recipes[name].meta.root_names()))

    def check(self, file: str, have: Collection[str], source: Format) -> None:
        """Refuse a file whose columns, `have`, cannot give the features. They are never made up."""
        lacking = [name for name in self.names if name not in self.recipes(source)]
        cause = f" It is {source.title}, and these are features of {self.format.title}." if lacking else ""
        if lacking := lacking or [column for column in self.needs(source) if column not in have]:
            raise UserError(f"{file} lacks features that the model needs: {listed(lacking, 12)}.{cause}")

    def recipes(self, source: Format) -> dict[str, pl.Expr]:
        if source.measures == self.format.measures:
            return {column.name: pl.col(column.name) for column in source.columns}
        return dict(source.common) if self.format is COMMON else {}


class FeatureExtractor:
    """One pass over records, given in order, batch after batch and file after file.

    Whatever a feature must remember of earlier records belongs here, so that every caller computes it alike.
    """

    def __init__(self, features: FeatureSet) -> None:
        self.features = features
        self._plans: dict[tuple[Format, tuple[str, ...]], list[pl.Expr]] = {}

    def __call__(self, records: pl.DataFrame, source: Format) -> pl.DataFrame:
        """The `FLOW_COLUMNS`, then the features as float32 or text."""
        if (layout := (source, tuple(records.columns))) not in self._plans:
            self._plans[layout] = self._plan(*layout)
        return records.with_columns(self._plans[layout]).select(*FLOW_COLUMNS, *self.features.names)

    def _plan(self, source: Format, have: Collection[str]) -> list[pl.Expr]:
        recipes, wanted, plan = self.features.recipes(source), self.features.format, []
        for column, name in FLOW_COLUMNS.items():
            value = pl.lit(None, FLOW[name])
            if column in have:
                value = pl.col(column)
            elif name in have and column != TIME:
                value = port(pl.col(name)) if name.endswith("port") else pl.col(name).cast(pl.String)
            plan.append(value.alias(column))
        for name in self.features.names:  # identifiers are stored as text, even those that are numbers
            plan.append(
                recipes[name]
                .cast(pl.Float32 if wanted[name].numeric else pl.String, strict=False)
                .alias(name)
            )
        return plan


def row_hashes(features: pl.DataFrame) -> pl.Series:
    """Equal for rows that a model cannot tell apart: to it, whatever is not finite is missing."""
    odd = [column.name for column in features if column.dtype.is_float() and not column.is_finite().all()]
    return features.with_columns(pl.when(pl.col(name).is_finite()).then(name) for name in odd).hash_rows()
