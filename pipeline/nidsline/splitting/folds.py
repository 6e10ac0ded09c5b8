"""K-fold cross-validation over a split's rows."""

from collections.abc import Iterator, Sequence

import polars as pl

from nidsline.errors import UserError
from nidsline.splitting import protocols
from nidsline.splitting.hashing import number_copies, stable_hashes
from nidsline.splitting.settings import Splitting


def cross_validation(
    rows: pl.DataFrame, features: Sequence[str], settings: Splitting, folds: int
) -> Iterator[list[pl.DataFrame]]:
    """Training, validation and test rows, with each fold as the test rows in turn."""
    classes = rows["label"].rank("dense").to_numpy()
    hashes = stable_hashes(rows.select(features))
    if settings.protocol == "random":
        hashes = number_copies(hashes)
    fold = protocols.folds(classes, hashes, folds, settings.split_seed)
    if len(set(fold)) < folds:
        raise UserError(f"There are too few distinct rows for {folds} folds. Ask for fewer.")
    for turn in range(folds):
        test = fold == turn
        part = protocols.stratified(classes, hashes, test, settings.validation_size, settings.split_seed)
        yield [rows.filter(part == at) for at in range(len(protocols.PARTS))]
