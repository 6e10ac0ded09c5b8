"""New rows in the shape of a split's, and which of them train, validate and judge."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from nidsline.formats import Format, features
from nidsline.reading.table import Table
from nidsline.splitting import protocols, subsets
from nidsline.splitting.features import twin_hashes
from nidsline.splitting.settings import Splitting

JUDGED = "judged"
HELD_FOR_REVIEW = "set aside: held for review"
TIME = "in time"


@dataclass(frozen=True)
class Shape:
    """What an experiment makes of a row."""

    format: Format
    features: Sequence[str]
    splitting: Splitting
    labels: Collection[str]  # the dataset's attacks and families
    merged: bool
    sequential: bool

    def rows(self, tables: Iterable[Table]) -> pl.DataFrame:
        """The labelled rows: `file`, `line`, `attack`, `label`, any time, and the features."""
        pieces = []
        for table in tables:
            table.require(self.format, self.features)
            pieces += [self._piece(frame.drop_nulls("attack"), table.format) for frame in table]
        return pl.concat(pieces, how="diagonal")

    def _piece(self, frame: pl.DataFrame, format: Format) -> pl.DataFrame:
        if self.merged:
            frame = frame.with_columns(pl.col("attack").replace(dict(format.merged)))
        columns = [
            "file",
            "line",
            "attack",
            subsets.label(self.splitting, format, self.labels).alias("label"),
        ]
        clock = None if self.splitting.file_order else format.clock
        if clock is not None and set(clock.meta.root_names()) <= set(frame.columns):
            columns.append(clock.alias(TIME))
        return frame.select(columns).hstack(features.select(frame, format, self.format, self.features))


def deal(
    new: pl.DataFrame, accepted: pl.DataFrame, split: Sequence[pl.DataFrame], shape: Shape, holdout: float
) -> pl.DataFrame:
    """The accepted rows, then the new ones, each with its `part`, and whether it is `new` and `held` out.

    The last `holdout` of the new rows judge, unless they have a twin that a model learns from. No twin of a
    frozen test row is learned from. A forecaster's rows are told apart by their place, so it has no twins.
    A row under `review` neither trains nor judges.
    """
    timed = TIME in new and not new[TIME].has_nulls()
    last = protocols.temporal(new[TIME].to_numpy() if timed else np.arange(len(new)), holdout, 0)
    rows = pl.concat([accepted, new, pl.DataFrame(schema={"review": pl.String})], how="diagonal")
    held = np.r_[np.zeros(len(accepted), bool), last == protocols.TEST]
    wanted = subsets.selected(shape.splitting, shape.format, {*shape.labels, *rows["label"].unique()})
    unwanted = ~rows["label"].is_in(wanted).to_numpy()
    in_review = rows["review"].is_not_null().to_numpy()
    tested = learned = np.zeros(len(rows), bool)
    if shape.sequential:
        part = protocols.temporal(held, 0, 0)
        part[~held] = protocols.temporal(np.arange((~held).sum()), 0, shape.splitting.validation_size)
    else:
        own, train, validation, test = (
            twin_hashes(f[list(shape.features)]).to_numpy() for f in (rows, *split)
        )
        tested = ~held & np.isin(own, test)
        learned = held & np.isin(own, np.r_[train, validation, own[~held & ~tested & ~unwanted & ~in_review]])
        classes, settings = rows["label"].rank("dense").to_numpy(), shape.splitting
        part = protocols.stratified(
            classes, own, held | tested | in_review, settings.validation_size, settings.split_seed
        )
    # A file that has lost its alerts to review would set too low a threshold.
    whole = rows.select(pl.col("review").is_null().all().over("file")).to_series().to_numpy()
    parts = {
        HELD_FOR_REVIEW: in_review,
        "set aside: class not selected": unwanted,
        "set aside: twin of a test row": tested,
        "set aside: twin of a training row": learned,
        JUDGED: held,
        "validation": (part == protocols.VALIDATION) & (whole | shape.sequential),
        "train": np.ones(len(rows), bool),
    }
    return rows.with_columns(
        part=pl.Series(list(parts)).gather(np.argmax(list(parts.values()), axis=0)),
        new=pl.int_range(pl.len()) >= len(accepted),
        held=pl.Series(held),
    )


def extended(split: Sequence[pl.DataFrame], dealt: pl.DataFrame, shape: Shape) -> list[pl.DataFrame]:
    """The split's training and validation rows, each with those dealt to it."""
    train, validation = (
        pl.concat([frame, dealt.filter(part=pl.lit(part))[frame.columns]], how="vertical_relaxed")
        for frame, part in zip(split, ("train", "validation"), strict=False)
    )
    if shape.splitting.drop_duplicates:
        twins = train.select("label", twins=twin_hashes(train[list(shape.features)]))
        train = train.filter(twins.to_struct().is_first_distinct())
    return [train, validation]
