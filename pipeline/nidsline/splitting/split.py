"""Cleaned rows to training, validation and test rows."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from nidsline.accounting import RowCounts
from nidsline.data import parts
from nidsline.data.merge import check_files
from nidsline.data.summary import DataSummary, FileSummary, SplitSummary
from nidsline.errors import UserError
from nidsline.features.selection import FeatureExtractor, FeatureSet
from nidsline.features.windows import CONTEXT
from nidsline.formats import BENIGN, Format
from nidsline.formats.base import TIME
from nidsline.formats.common import COMMON
from nidsline.formats.flows import FLOW, FLOW_COLUMNS
from nidsline.formats.timestamps import swap_day_and_month
from nidsline.splitting import protocols, subsets
from nidsline.splitting.hashing import number_copies, stable_hashes
from nidsline.splitting.protocols import PARTS, TRAIN
from nidsline.splitting.settings import Splitting

MAX_CLASSES = 200
EXCLUDED = len(PARTS)


def split(cleaned: Path, summary: DataSummary, settings: Splitting, folder: Path) -> SplitSummary:
    """Write `rows.parquet`, and a folder per part of `file`, `line`, labels, flow columns and features."""
    format = summary.row_format()
    features = FeatureSet.choose(format, settings.features, settings.include, settings.context)
    check_files(features, summary)
    label = subsets.label(settings, format, [*summary.labels, *summary.families]).alias("label")

    def frames(features: FeatureSet, context: bool = False) -> Iterator[pl.DataFrame]:
        extract = FeatureExtractor(features)
        flow = [*(FLOW_COLUMNS if format is COMMON else [TIME, *FLOW]), *(CONTEXT if context else ())]
        for frame in parts.read(
            cleaned / "rows", ["file", "line", "attack", "family", *flow, *features.needs(format)]
        ):
            yield frame.select("file", "line", label, "attack").hstack(extract(frame, format))

    hashed = features.names if settings.protocol in ("strict", "official") or settings.drop_duplicates else []
    index = _index(frames(replace(features, names=hashed)), list(summary.files), hashed, settings)
    names = subsets.in_class_order(index["label"].unique())
    classes = index["label"].cast(pl.Enum(names)).to_physical().to_numpy()

    by_row = settings.protocol == "random" or settings.caps or settings.max_rows
    keys = _keys(frames(FeatureSet.choose(format))) if by_row else np.empty(0, np.uint64)
    keep, excluded = subsets.choose(classes, keys, names, settings, format)
    part = np.full(len(index), EXCLUDED, np.uint8)
    kept = (index.with_columns(hash=keys) if settings.protocol == "random" else index).filter(keep)
    part[keep] = _assign(kept, classes[keep], settings, format, summary.files)
    if settings.drop_duplicates:
        train = np.flatnonzero(part == TRAIN)
        first = index[train].select(pl.struct("hash", "label").is_first_distinct()).to_series().to_numpy()
        part[train[~first]] = EXCLUDED
        excluded["duplicate"] = int((~first).sum())

    counts = {
        p: np.bincount(classes[part == at], minlength=len(names)).tolist() for at, p in enumerate(PARTS)
    }
    sizes = {p: {name: n for name, n in zip(names, counts[p], strict=True) if n} for p in PARTS}
    _check(sizes)
    _write(frames(features, _has_flows(summary.files)), part, folder)
    members = index.select("file", "line", part=pl.Series(part)).lazy().filter(pl.col("part") != EXCLUDED)
    spelled = pl.lit(pl.Series(PARTS)).gather(pl.col("part")).alias("part")
    members.select(pl.col("file").cast(pl.String), "line", spelled).sink_parquet(folder / "rows.parquet")
    return SplitSummary(
        **features.format.record(),
        rows=RowCounts(kept=int((part != EXCLUDED).sum()), excluded=excluded),
        features=list(features.names),
        identifiers_as_features=[name for name in features.names if features[name].role == "identifier"],
        classes=sizes,
        trained_attacks=sorted(index["attack"].filter(part == TRAIN).unique().cast(pl.String)),
        untested=[name for name in sizes["train"] if name not in sizes["test"]],
        unseen=[name for name in sizes["test"] if name not in sizes["train"]],
    )


def read_split(folder: Path) -> list[pl.DataFrame]:
    """The training, validation and test rows."""
    return [parts.scan(folder / part).collect(engine="in-memory") for part in PARTS]


def _index(
    frames: Iterator[pl.DataFrame], files: list[str], hashed: Sequence[str], settings: Splitting
) -> pl.DataFrame:
    """The few bytes per row that assigning it needs."""
    columns = [
        pl.col("file").cast(pl.Enum(files)),
        pl.col("line"),
        pl.col("attack", "label").cast(pl.Categorical),
    ]
    if settings.protocol == "temporal":
        columns.append(pl.col(TIME))
    return pl.concat(
        frame.select(*columns, hash=stable_hashes(frame[list(hashed)]) if hashed else None)
        for frame in frames
    )


def _keys(frames: Iterator[pl.DataFrame]) -> np.ndarray:
    """A hash for each row that no other has, and that neither its place nor the settings change."""
    ignored = ("file", "line", "label", "flow src_ip", "flow dst_ip")  # addresses are slow to hash
    return number_copies(np.concatenate([stable_hashes(frame.drop(ignored)) for frame in frames]))


def _assign(
    index: pl.DataFrame,
    classes: np.ndarray,
    settings: Splitting,
    format: Format,
    files: dict[str, FileSummary],
) -> np.ndarray:
    if settings.protocol == "temporal":
        return _assign_in_time(index, settings, format, files)
    hashes = index["hash"].to_numpy()
    if settings.protocol == "official":
        is_test = np.array([facts.test for facts in files.values()])
        if is_test.all() or not is_test.any():
            raise UserError(
                f"The official protocol needs test files and others; {'all' if is_test.any() else 'none'} "
                "of these are test files. Add the dataset again with --test PATH, or use --protocol strict."
            )
        test = is_test[index["file"].to_physical().to_numpy()]
    else:
        test = protocols.hold_out(classes, hashes, settings.test_size, settings.split_seed)
        if _has_flows(files):
            test = protocols.without_routine(test, (index["label"] == BENIGN).to_numpy(), hashes)
    return protocols.stratified(classes, hashes, test, settings.validation_size, settings.split_seed)


def _has_flows(files: dict[str, FileSummary]) -> bool:
    return any(file.has_flows for file in files.values())


def _assign_in_time(
    index: pl.DataFrame, settings: Splitting, format: Format, files: dict[str, FileSummary]
) -> np.ndarray:
    remedy = "Use --protocol strict, or --set file_order=true if the rows are known to be in time order."
    if format.order is None and not settings.file_order:
        raise UserError(f"The rows of {format.title} have no order in time to be split by. {remedy}")
    timed = format.order == "time" and not settings.file_order
    if timed and index[TIME].has_nulls():
        file = index.filter(pl.col(TIME).is_null())["file"][0]
        raise UserError(f"{file} has rows whose time is absent or unreadable. {remedy}")
    in_test_file = index["file"].is_in([name for name, file in files.items() if file.test]).to_numpy()
    times = index[TIME].to_numpy() if timed else np.arange(len(index)) + len(index) * in_test_file
    if timed and (undecided := [name for name, file in files.items() if file.date_order_unknown]):
        swapped = (
            pl.when(pl.col("file").is_in(undecided)).then(swap_day_and_month(pl.col(TIME))).otherwise(TIME)
        )
        sizes, other = (
            (settings.test_size, settings.validation_size),
            index.select(swapped).to_series().to_numpy(),
        )
        if (protocols.temporal(times, *sizes) != protocols.temporal(other, *sizes)).any():
            raise UserError(
                f"The dates in {undecided[0]} can be read day first or month first, which splits the rows "
                "differently. Say which: nids data add NAME --date-order day-first, or month-first."
            )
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


def _write(frames: Iterator[pl.DataFrame], part: np.ndarray, folder: Path) -> None:
    start = 0
    with ExitStack() as stack:
        writers = [stack.enter_context(parts.Writer(folder / name)) for name in PARTS]
        for frame in frames:
            here, start = part[start : start + len(frame)], start + len(frame)
            for at, writer in enumerate(writers):
                writer.add(frame.filter(here == at))
