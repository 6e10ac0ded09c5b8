"""Which features a model has, and taking them from records."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import polars as pl

from nidsline.errors import UserError
from nidsline.features.windows import CONTEXT, WINDOWS
from nidsline.formats.base import Column, Format
from nidsline.formats.common import COMMON
from nidsline.formats.flows import FLOW_COLUMNS, endpoints, require_flows
from nidsline.terminal import listed


@dataclass(frozen=True)
class FeatureSet:
    format: Format  # another that measures its features in the same way can give them too
    names: Sequence[str]

    @classmethod
    def choose(
        cls,
        format: Format,
        features: Sequence[str] | Literal["common"] | None = None,
        include: Sequence[str] = (),
        context: bool = False,
    ) -> Self:
        """By default, the format's own. `context` adds the window features."""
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
        return cls(wanted, [*dict.fromkeys(names), *(WINDOWS if context else ())])

    def __getitem__(self, name: str) -> Column:
        return Column(name) if name in WINDOWS else self.format[name]

    @property
    def context(self) -> bool:
        return any(name in WINDOWS for name in self.names)

    def needs(self, source: Format) -> list[str]:
        """The columns of `source` that the features are made from."""
        recipes = self.recipes(source)
        return list(dict.fromkeys(root for name in self.names for root in recipes[name].meta.root_names()))

    def check(self, file: str, have: Collection[str], source: Format) -> None:
        """Refuse a file whose columns, `have`, cannot give the features. They are never made up."""
        lacking = [name for name in self.names if name not in self.recipes(source)]
        cause = f" It is {source.title}, and these are features of {self.format.title}." if lacking else ""
        if lacking := lacking or [column for column in self.needs(source) if column not in (*have, *WINDOWS)]:
            raise UserError(f"{file} lacks features that the model needs: {listed(lacking, 12)}.{cause}")
        if self.context:
            require_flows(file, source, have)

    def recipes(self, source: Format) -> dict[str, pl.Expr]:
        windows = {name: pl.col(name) for name in WINDOWS}
        if source.measures == self.format.measures:
            return {column.name: pl.col(column.name) for column in source.columns} | windows
        return (dict(source.common) if self.format is COMMON else {}) | windows


class FeatureExtractor:
    """Takes the features from records, in the same way for every caller."""

    def __init__(self, features: FeatureSet) -> None:
        self.features = features
        self._plans: dict[tuple[Format, tuple[str, ...]], dict[str, pl.Expr]] = {}

    def __call__(self, records: pl.DataFrame, source: Format) -> pl.DataFrame:
        """The `FLOW_COLUMNS`, any `CONTEXT` that the records have, and the features as float32 or text."""
        if (layout := (source, tuple(records.columns))) not in self._plans:
            self._plans[layout] = self._plan(*layout)
        return records.with_columns(**self._plans[layout]).select(*self._plans[layout])

    def _plan(self, source: Format, have: Collection[str]) -> dict[str, pl.Expr]:
        plan = dict(zip(FLOW_COLUMNS, endpoints(have), strict=True))
        plan |= {name: pl.col(name).cast(dtype) for name, dtype in CONTEXT.items() if name in have}
        recipes = self.features.recipes(source)
        for name in self.features.names:  # identifiers are stored as text, even those that are numbers
            plan[name] = recipes[name].cast(
                pl.Float32 if self.features[name].numeric else pl.String, strict=False
            )
        return plan


def row_hashes(features: pl.DataFrame) -> pl.Series:
    """Equal for rows that a model cannot tell apart: to it, whatever is not finite is missing."""
    odd = [column.name for column in features if column.dtype.is_float() and not column.is_finite().all()]
    return features.with_columns(pl.when(pl.col(name).is_finite()).then(name) for name in odd).hash_rows()
