"""Cleaned rows to training, validation and test rows."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nidsline import formats
from nidsline.accounting import Rows
from nidsline.data import parts
from nidsline.errors import UserError
from nidsline.formats import BENIGN, Format
from nidsline.splitting import features, protocols, subsets
from nidsline.splitting.protocols import PARTS, TEST, TRAIN
from nidsline.splitting.settings import Splitting

MAX_CLASSES = 200
SET_ASIDE = len(PARTS)


def split(cleaned: Path, summary: dict[str, Any], settings: Splitting, folder: Path) -> dict[str, Any]:
    """Write `rows.parquet`, and a folder per part of `file`, `line`, `label`, `attack` and the features."""
    format = formats.restore(summary)
    columns = features.chosen(settings, format)
    identifiers = [name for name in columns if format[name].role == "identifier"]
    for file, facts in summary["files"].items():
        if lacking := [name for name in identifiers if name not in facts["identifiers"]]:
            raise UserError(f"{file} lacks {', '.join(lacking)}. Leave it out of the split's features.")
    label = subsets.label(settings, format, [*summary["labels"], *summary["families"]])
    index = _index(cleaned, summary, settings, format, columns, label)
    names = subsets.in_class_order(index["label"].unique())
    classes = index["label"].cast(pl.Enum(names)).to_physical().to_numpy()

    keep, set_aside = subsets.choose(classes, names, settings, format)
    part = np.full(len(index), SET_ASIDE, np.uint8)
    part[keep] = _deal(index.filter(keep), classes[keep], settings, format, summary)
    if settings.drop_duplicates:
        train = np.flatnonzero(part == TRAIN)
        repeated = (
            ~index[train].select(pl.struct("twins", "label").is_first_distinct()).to_series().to_numpy()
        )
        part[train[repeated]] = SET_ASIDE
        set_aside["duplicate"] = int(repeated.sum())

    counts = {
        p: np.bincount(classes[part == at], minlength=len(names)).tolist() for at, p in enumerate(PARTS)
    }
    sizes = {p: {name: n for name, n in zip(names, counts[p], strict=True) if n} for p in PARTS}
    _check(sizes)
    trained_attacks = index["attack"].filter(part == TRAIN).unique().cast(pl.String)
    _write(cleaned, folder, part, ["file", "line", label.alias("label"), "attack"], format, columns)
    return {
        **format.record(),
        "rows": Rows(int((part != SET_ASIDE).sum()), set_aside).record(),
        "features": columns,
        "identifiers_as_features": identifiers,
        "classes": sizes,
        "trained_attacks": sorted(trained_attacks),
        "untested": [name for name in sizes["train"] if name not in sizes["test"]],
        "unseen": [name for name in sizes["test"] if name not in sizes["train"]],
    }


def _index(
    cleaned: Path,
    summary: dict[str, Any],
    settings: Splitting,
    format: Format,
    columns: list[str],
    label: pl.Expr,
) -> pl.DataFrame:
    """The few bytes per row that dealing needs."""
    clock = format.clock if settings.protocol == "temporal" and not settings.file_order else None
    needs_twins = settings.protocol in ("strict", "official") or settings.drop_duplicates
    needed = ["file", "attack", "family", *(columns if needs_twins else ())]
    needed += [] if clock is None else clock.meta.root_names()
    pieces = []
    for frame in parts.read(cleaned / "rows", needed):
        piece = frame.select(
            pl.col("file").cast(pl.Enum(list(summary["files"]))),
            pl.col("attack").cast(pl.Categorical),
            label.cast(pl.Categorical).alias("label"),
            *([] if clock is None else [clock.alias("time")]),
        )
        if needs_twins:
            piece = piece.with_columns(
                twins=features.twin_hashes(frame.select(features.values(format, columns)))
            )
        pieces.append(piece)
    return pl.concat(pieces)


def _deal(
    index: pl.DataFrame, classes: np.ndarray, settings: Splitting, format: Format, summary: dict[str, Any]
) -> np.ndarray:
    if settings.protocol == "temporal":
        return _deal_in_time(index, settings, format)
    twins = None if settings.protocol == "random" else index["twins"].to_numpy()
    if settings.protocol == "official":
        is_test = np.array([facts["test"] for facts in summary["files"].values()])
        if is_test.all() or not is_test.any():
            raise UserError(
                f"The official protocol needs test files and others, and {'all' if is_test.any() else 'none'} of "
                "these are test files. Add the dataset again with --test PATH, or use --protocol strict."
            )
        test = is_test[index["file"].to_physical().to_numpy()]
    else:
        test = protocols.hold_out(classes, twins, settings.test_size, settings.split_seed)
    return protocols.stratified(classes, twins, test, settings.validation_size, settings.split_seed)


def _deal_in_time(index: pl.DataFrame, settings: Splitting, format: Format) -> np.ndarray:
    remedy = "Use --protocol strict, or --set file_order=true if the rows are known to be in time order."
    if format.order is None and not settings.file_order:
        raise UserError(f"{format.title} rows have no order in time, so they cannot be split by it. {remedy}")
    if "time" in index and index["time"].has_nulls():
        file = index.filter(pl.col("time").is_null())["file"][0]
        raise UserError(
            f"{file} has rows whose time is absent, or neither day first nor year first. {remedy}"
        )
    times = index["time"].to_numpy() if "time" in index else np.arange(len(index))
    captures = np.zeros(len(index), np.uint8)
    if format.order == "capture":
        folders = [format.capture(file) for file in index["file"].dtype.categories]  # type: ignore[attr-defined]
        captures = np.unique(folders, return_inverse=True)[1][index["file"].to_physical().to_numpy()]
    part = np.empty(len(index), np.uint8)
    for rows in (captures == capture for capture in np.unique(captures)):
        part[rows] = protocols.temporal(times[rows], settings.test_size, settings.validation_size)
    return part


def _check(sizes: dict[str, dict[str, int]]) -> None:
    train = sizes["train"]
    if len(train) < 2:
        raise UserError(
            f"The training rows hold only one class ({', '.join(train) or 'none'}). "
            "A detector needs benign and attack rows: add files that have the other."
        )
    if BENIGN not in train:
        raise UserError("No training row is benign. Add benign traffic, or name its label with --benign.")
    if len(train) > MAX_CLASSES:
        raise UserError(
            f"There are {len(train)} classes, and the limit is {MAX_CLASSES}. Group or select some."
        )
    if not sizes[PARTS[TEST]]:
        raise UserError("There are too few distinct rows to hold any out for testing. Add more data.")


def _write(
    cleaned: Path,
    folder: Path,
    part: np.ndarray,
    front: list[str | pl.Expr],
    format: Format,
    columns: list[str],
) -> None:
    members, start = [], 0
    with ExitStack() as stack:
        writers = [stack.enter_context(parts.Writer(folder / name)) for name in PARTS]
        for frame in parts.read(cleaned / "rows", ["file", "line", "attack", "family", *columns]):
            here, start = part[start : start + len(frame)], start + len(frame)
            frame = frame.select(*front, *features.values(format, columns))
            for at, writer in enumerate(writers):
                writer.add(frame.filter(here == at))
            kept = here != SET_ASIDE
            names = pl.Series(PARTS, dtype=pl.Enum(PARTS)).gather(here[kept])
            members.append(
                frame.select(pl.col("file").cast(pl.Categorical), "line")
                .filter(kept)
                .with_columns(part=names)
            )
    pl.concat(members).lazy().cast({"file": pl.String, "part": pl.String}).sink_parquet(
        folder / "rows.parquet"
    )
