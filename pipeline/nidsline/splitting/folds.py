"""Other splits of the same data: k-fold cross-validation, and the split with other seeds."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from nidsline.data.summary import DataSummary
from nidsline.errors import UserError
from nidsline.splitting import protocols
from nidsline.splitting.hashing import number_copies, stable_hashes
from nidsline.splitting.settings import Splitting
from nidsline.splitting.split import read_split, split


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


def reseeded(
    cleaned: Path, summary: DataSummary, settings: Splitting, count: int, scratch: Path
) -> Iterator[list[pl.DataFrame]]:
    """Training, validation and test rows, for the split's own seed and then each next one."""
    scratch.mkdir(parents=True, exist_ok=True)
    for seed in range(settings.split_seed, settings.split_seed + count):
        with TemporaryDirectory(dir=scratch) as folder:
            split(cleaned, summary, settings.model_copy(update={"split_seed": seed}), Path(folder))
            frames = read_split(Path(folder))
        yield frames
