"""Finding single columns that give the label away."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import polars as pl

from nidsline.errors import UserError
from nidsline.formats import BENIGN, Format

BINS = 64
ROWS_A_SIDE = 20_000
FEWEST_A_SIDE = 20
SUSPECT = 0.97  # the balanced accuracy at which one feature makes a model needless
CERTAIN = 0.99


def sample(frames: Iterable[pl.DataFrame], features: Sequence[str]) -> pl.DataFrame:
    """`is attack` and the features, for a uniform sample of the benign rows and another of the attacks."""
    random, kept = np.random.default_rng(0), pl.DataFrame()
    for frame in frames:
        rows = frame.select(
            *(n for n in features if n in frame),
            (pl.col("attack") != BENIGN).alias("is attack"),
            pl.col("attack").alias("its attack"),
        )
        rows = rows.with_columns(pl.Series("sort key", random.random(len(rows)))).drop_nulls("is attack")
        lowest = pl.col("sort key").rank("ordinal").over("is attack") <= ROWS_A_SIDE
        kept = pl.concat([kept, rows], how="diagonal").filter(lowest)
    return kept


def _bins(column: pl.Series) -> np.ndarray:
    rank = column.rank("dense").fill_null(0).to_numpy()
    if column.dtype == pl.String or rank.max() <= BINS:
        return rank
    return (column.rank("min").fill_null(0).to_numpy().astype(np.int64) * BINS) // len(column)


def separation(column: pl.Series, is_attack: np.ndarray) -> float:
    """The balanced accuracy of this column alone at telling attack from benign, on rows it was not fitted on.

    The rule is the commoner side in each of the column's values or bins; for numbers, also one threshold.
    """
    half = np.where(is_attack, is_attack.cumsum(), (~is_attack).cumsum()) % 2 == 0  # half of each side
    rules = [(_bins(column), False)]
    if column.dtype.is_numeric():
        rules.append((column.rank("dense").fill_null(0).to_numpy(), True))
    return max(_cross_fitted(bins, is_attack, half, ordered) for bins, ordered in rules)


def _cross_fitted(bins: np.ndarray, is_attack: np.ndarray, half: np.ndarray, ordered: bool) -> float:
    called = np.zeros(len(bins), bool)
    for fold in (half, ~half):
        attack, benign = (
            np.bincount(bins[fold & s], minlength=bins.max() + 1) for s in (is_attack, ~is_attack)
        )
        excess = attack / attack.sum() - benign / benign.sum()
        if ordered:
            below = excess.cumsum()
            cut = np.abs(below).argmax()
            excess = np.where(np.arange(len(excess)) <= cut, below[cut], -below[cut])
        called[~fold] = excess[bins[~fold]] > 0
    return float((called[is_attack].mean() + (~called[~is_attack]).mean()) / 2)


def separations(rows: pl.DataFrame, features: Sequence[str]) -> dict[str, float]:
    """Highest first, for rows from `sample`. Empty if either side has too few rows to tell."""
    is_attack = rows["is attack"].to_numpy() if len(rows) else np.zeros(0, bool)
    if min(is_attack.sum(), (~is_attack).sum()) < FEWEST_A_SIDE:
        return {}
    rows = rows.sort("sort key")
    found = {name: separation(rows[name], rows["is attack"].to_numpy()) for name in features if name in rows}
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def refuse_label_leakage(frames: Iterable[pl.DataFrame], format: Format, keep: Collection[str]) -> None:
    """Stop at label leakage: text, or a code with one value for benign rows."""
    features = [name for name in format.names("feature") if name not in map(format.match, keep)]
    rows = sample(frames, features)
    scores = separations(rows, features)
    for name in sorted(filter(rows.__contains__, features), key=lambda name: -scores.get(name, 0)):
        benign, cause = rows.filter(~pl.col("is attack"))[name], None
        if scores.get(name, 0) >= CERTAIN and (
            not format[name].numeric or benign.unique_counts().to_numpy().max() >= CERTAIN * len(benign)
        ):
            cause = f"alone, it tells attack from benign in {scores[name]:.1%} of rows"
        elif _follows_from_label(rows, name):
            cause = "each label has one value of it"
        if cause:
            column = format[name].aliases[0]
            raise UserError(
                f"The column '{column}' gives the label away: {cause}. Add the data with --ignore '{column}' "
                f"or, if it is a real measurement, --keep '{column}'."
            )


def _follows_from_label(rows: pl.DataFrame, name: str) -> bool:
    """As a coarser label does, such as a family or 0 and 1, though it may not set the benign rows apart."""
    counts = rows.group_by("its attack", name).len()
    usual = counts.sort("len").group_by("its attack").last()
    common = usual.group_by(name).agg(pl.col("len").sum()).filter(pl.col("len") >= FEWEST_A_SIDE)
    return len(common) > 1 and usual["len"].sum() == len(rows)
