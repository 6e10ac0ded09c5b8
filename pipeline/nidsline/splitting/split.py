"""Cleaned rows to training, validation and test rows."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nidsline import formats
from nidsline.accounting import Rows
from nidsline.data import parts
from nidsline.errors import UserError
from nidsline.formats import BENIGN, Format
from nidsline.formats.features import check_cleaned, needs, select
from nidsline.splitting import features, protocols, subsets
from nidsline.splitting.protocols import PARTS, TRAIN
from nidsline.splitting.settings import Splitting

MAX_CLASSES = 200
SET_ASIDE = len(PARTS)


@dataclass(frozen=True)
class View:
    """Cleaned rows as a split sees them."""

    folder: Path
    format: Format
    wanted: Format
    features: list[str]
    label: pl.Expr

    def frames(self, with_features: bool, *more: pl.Expr) -> Iterator[pl.DataFrame]:
        names = self.features if with_features else []
        columns = ["file", "line", "attack", "family", *needs(self.format, self.wanted, names)]
        for frame in parts.read(self.folder, columns + [root for e in more for root in e.meta.root_names()]):
            front = frame.select("file", "line", self.label.alias("label"), "attack", *more)
            yield front.hstack(select(frame, self.format, self.wanted, names)) if names else front


def split(cleaned: Path, summary: dict[str, Any], settings: Splitting, folder: Path) -> dict[str, Any]:
    """Write `rows.parquet`, and a folder per part of `file`, `line`, `label`, `attack` and the features."""
    format = formats.restore(summary)
    wanted, columns = features.chosen(settings, format)
    check_cleaned(summary, format, wanted, columns)
    label = subsets.label(settings, format, [*summary["labels"], *summary["families"]])
    view = View(cleaned / "rows", format, wanted, columns, label)
    index = _index(view, list(summary["files"]), settings)
    names = subsets.in_class_order(index["label"].unique())
    classes = index["label"].cast(pl.Enum(names)).to_physical().to_numpy()

    keep, set_aside = subsets.choose(classes, names, settings, format)
    part = np.full(len(index), SET_ASIDE, np.uint8)
    part[keep] = _deal(index.filter(keep), classes[keep], settings, format, summary["files"])
    if settings.drop_duplicates:
        train = np.flatnonzero(part == TRAIN)
        first = index[train].select(pl.struct("twins", "label").is_first_distinct()).to_series().to_numpy()
        part[train[~first]] = SET_ASIDE
        set_aside["duplicate"] = int((~first).sum())

    counts = {
        p: np.bincount(classes[part == at], minlength=len(names)).tolist() for at, p in enumerate(PARTS)
    }
    sizes = {p: {name: n for name, n in zip(names, counts[p], strict=True) if n} for p in PARTS}
    _check(sizes)
    _write(view, part, folder)
    members = index.select("file", "line", part=pl.Series(part)).lazy().filter(pl.col("part") != SET_ASIDE)
    spelled = pl.lit(pl.Series(PARTS)).gather(pl.col("part")).alias("part")
    members.select(pl.col("file").cast(pl.String), "line", spelled).sink_parquet(folder / "rows.parquet")
    return {
        **wanted.record(),
        "rows": Rows(int((part != SET_ASIDE).sum()), set_aside).record(),
        "features": columns,
        "identifiers_as_features": [name for name in columns if wanted[name].role == "identifier"],
        "classes": sizes,
        "trained_attacks": sorted(index["attack"].filter(part == TRAIN).unique().cast(pl.String)),
        "untested": [name for name in sizes["train"] if name not in sizes["test"]],
        "unseen": [name for name in sizes["test"] if name not in sizes["train"]],
    }


def _index(view: View, files: list[str], settings: Splitting) -> pl.DataFrame:
    """The few bytes per row that dealing needs."""
    clock = view.format.clock if settings.protocol == "temporal" and not settings.file_order else None
    times = [] if clock is None else [clock.alias("in time")]
    needs_twins = settings.protocol in ("strict", "official") or settings.drop_duplicates
    pieces = []
    for frame in view.frames(needs_twins, *times):
        piece = frame.drop(view.features, strict=False).with_columns(
            pl.col("file").cast(pl.Enum(files)), pl.col("attack", "label").cast(pl.Categorical)
        )
        pieces.append(
            piece.with_columns(twins=features.twin_hashes(frame[view.features])) if needs_twins else piece
        )
    return pl.concat(pieces)


def _deal(
    index: pl.DataFrame, classes: np.ndarray, settings: Splitting, format: Format, files: dict[str, Any]
) -> np.ndarray:
    if settings.protocol == "temporal":
        return _deal_in_time(index, settings, format, list(files))
    twins = None if settings.protocol == "random" else index["twins"].to_numpy()
    if settings.protocol == "official":
        is_test = np.array([facts["test"] for facts in files.values()])
        if is_test.all() or not is_test.any():
            raise UserError(
                f"The official protocol needs test files and others; {'all' if is_test.any() else 'none'} "
                "of these are test files. Add the dataset again with --test PATH, or use --protocol strict."
            )
        test = is_test[index["file"].to_physical().to_numpy()]
    else:
        test = protocols.hold_out(classes, twins, settings.test_size, settings.split_seed)
    return protocols.stratified(classes, twins, test, settings.validation_size, settings.split_seed)


def _deal_in_time(index: pl.DataFrame, settings: Splitting, format: Format, files: list[str]) -> np.ndarray:
    remedy = "Use --protocol strict, or --set file_order=true if the rows are known to be in time order."
    if format.order is None and not settings.file_order:
        raise UserError(f"The rows of {format.title} have no order in time to be split by. {remedy}")
    if "in time" in index and index["in time"].has_nulls():
        file = index.filter(pl.col("in time").is_null())["file"][0]
        raise UserError(f"{file} has rows whose time is absent or ambiguous; year first is safe. {remedy}")
    times = index["in time"].to_numpy() if "in time" in index else np.arange(len(index))
    folders = [format.capture(file) if format.order == "capture" else "" for file in files]
    captures = np.unique(folders, return_inverse=True)[1][index["file"].to_physical().to_numpy()]
    part = np.empty(len(index), np.uint8)
    for rows in (captures == capture for capture in np.unique(captures)):
        part[rows] = protocols.temporal(times[rows], settings.test_size, settings.validation_size)
    return part


def _check(sizes: dict[str, dict[str, int]]) -> None:
    train = sizes["train"]
    if BENIGN not in train:
        held = f"only one class ({', '.join(train)})" if len(train) == 1 else "no benign class"
        raise UserError(
            f"The training rows hold {held}. Add benign traffic, or name its label with --benign."
        )
    if len(classes := train | sizes["test"]) > MAX_CLASSES:
        raise UserError(
            f"There are {len(classes)} classes, and the limit is {MAX_CLASSES}. Group or select some."
        )
    if not sizes["test"]:
        raise UserError("There are too few distinct rows to hold any out for testing. Add more data.")


def _write(view: View, part: np.ndarray, folder: Path) -> None:
    start = 0
    with ExitStack() as stack:
        writers = [stack.enter_context(parts.Writer(folder / name)) for name in PARTS]
        for frame in view.frames(with_features=True):
            here, start = part[start : start + len(frame)], start + len(frame)
            for at, writer in enumerate(writers):
                writer.add(frame.filter(here == at))
