"""New rows in the preparation of a split's, and which of them train, validate and compare the models."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from nidsline.features.ordering import LogWindows
from nidsline.features.selection import FeatureExtractor, FeatureSet, row_hashes
from nidsline.features.windows import WINDOWS, WindowSource, with_windows
from nidsline.formats.base import TIME
from nidsline.formats.flows import has_flows
from nidsline.incidents.baseline import as_flows
from nidsline.incidents.feedback import Feedback
from nidsline.reading.table import Table
from nidsline.retraining.review import INCIDENT
from nidsline.splitting import protocols, subsets
from nidsline.splitting.hashing import stable_hashes
from nidsline.splitting.settings import Splitting

COMPARED = "judged"
HELD_FOR_REVIEW = "set aside: held for review"


@dataclass(frozen=True)
class RowPreparation:
    """What an experiment makes of a record."""

    features: FeatureSet
    splitting: Splitting
    labels: Collection[str]  # the dataset's attacks and families
    merged: bool
    sequential: bool

    def rows(
        self, tables: Iterable[Table], windows: WindowSource | None = None, after_line: int = 0
    ) -> pl.DataFrame:
        """The labelled rows, with a split's columns. `windows` may have seen the traffic before them."""
        extract, pieces, windows = FeatureExtractor(self.features), [], windows or LogWindows()
        for table in tables:
            self.features.check(table.name, table.columns, table.format)
            label = subsets.label(self.splitting, table.format, self.labels).alias("label")
            for frame in (frame.filter(pl.col("line") > after_line) for frame in table):
                if has_flows(table.format, table.columns):
                    frame = with_windows(frame, table.format, windows)
                frame = frame.drop_nulls("attack")
                named = frame.with_columns(
                    pl.col("attack").replace(dict(table.format.merged) if self.merged else {})
                )
                pieces.append(
                    named.select("file", "line", "attack", label).hstack(extract(frame, table.format))
                )
        return pl.concat(pieces, how="diagonal")

    def relabelled(self, rows: pl.DataFrame, feedback: Feedback) -> pl.DataFrame:
        """A split's rows, with the labels that verdicts have given them since."""
        if WINDOWS[0] not in rows or not (verdicts := feedback.labels(as_flows(rows))).count():
            return rows
        names = {*self.labels, *verdicts.drop_nulls()}
        label = subsets.label(self.splitting, self.features.format, names)
        labels = pl.DataFrame({"attack": verdicts, "family": verdicts}).select(label).to_series()
        rows = rows.with_columns(
            attack=pl.coalesce(verdicts, "attack"),
            label=pl.when(verdicts.is_not_null()).then(labels).otherwise("label"),
        )
        wanted = subsets.selected(self.splitting, self.features.format, {*names, *rows["label"].unique()})
        return rows.filter(pl.col("label").is_in(wanted))


def assign_parts(
    new: pl.DataFrame,
    accepted: pl.DataFrame,
    split: Sequence[pl.DataFrame],
    preparation: RowPreparation,
    holdout: float,
) -> pl.DataFrame:
    """The accepted rows, then the new ones, each with its `part`, and whether it is `new` and `held` out.

    The last `holdout` of the new rows compare the models, unless they duplicate a row that one learns from.
    No duplicate of a test row is learned from. A forecaster's rows differ by their place, so it has none.
    A row under `review` does neither.
    """
    settings, features = preparation.splitting, preparation.features
    timed = TIME in new and not settings.file_order and not new[TIME].has_nulls()
    last = protocols.temporal(new[TIME].to_numpy() if timed else np.arange(len(new)), holdout, 0)
    rows = pl.concat([accepted, new, pl.DataFrame(schema={"review": pl.String})], how="diagonal")
    held = np.r_[np.zeros(len(accepted), bool), last == protocols.TEST]
    wanted = subsets.selected(settings, features.format, {*preparation.labels, *rows["label"].unique()})
    unwanted = ~rows["label"].is_in(wanted).to_numpy()
    in_review = rows["review"].is_not_null().to_numpy()
    tested = learned = np.zeros(len(rows), bool)
    if preparation.sequential:
        part = protocols.temporal(held, 0, 0)
        part[~held] = protocols.temporal(np.arange((~held).sum()), 0, settings.validation_size)
    else:
        own, train, validation, test = (stable_hashes(f[list(features.names)]) for f in (rows, *split))
        tested = ~held & np.isin(own, test)
        learned = held & np.isin(own, np.r_[train, validation, own[~held & ~tested & ~unwanted & ~in_review]])
        classes, apart = rows["label"].rank("dense").to_numpy(), held | tested | in_review
        part = protocols.stratified(classes, own, apart, settings.validation_size, settings.split_seed)
    # A file that has lost its alerts to review would set too low a threshold.
    whole = (
        rows.select((pl.col("review").fill_null(INCIDENT) == INCIDENT).all().over("file"))
        .to_series()
        .to_numpy()
    )
    parts = {
        HELD_FOR_REVIEW: in_review,
        "set aside: class not selected": unwanted,
        "set aside: twin of a test row": tested,
        "set aside: twin of a training row": learned,
        COMPARED: held,
        "validation": (part == protocols.VALIDATION) & (whole | preparation.sequential),
        "train": np.ones(len(rows), bool),
    }
    return rows.with_columns(
        part=pl.Series(list(parts)).gather(np.argmax(list(parts.values()), axis=0)),
        new=pl.int_range(pl.len()) >= len(accepted),
        held=pl.Series(held),
    )


def extended(
    split: Sequence[pl.DataFrame], assigned: pl.DataFrame, preparation: RowPreparation
) -> list[pl.DataFrame]:
    """The split's training and validation rows, each with the new ones assigned to it."""
    train, validation = (
        pl.concat([frame, assigned.filter(part=pl.lit(part))], how="diagonal_relaxed")[frame.columns]
        for frame, part in zip(split, ("train", "validation"), strict=False)
    )
    if preparation.splitting.drop_duplicates:
        hashes = train.select("label", hash=row_hashes(train[list(preparation.features.names)]))
        train = train.filter(hashes.to_struct().is_first_distinct())
    return [train, validation]
