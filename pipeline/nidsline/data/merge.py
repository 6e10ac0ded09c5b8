"""Two cleaned datasets as one."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from nidsline.accounting import RowCounts, by_count
from nidsline.data import parts
from nidsline.data.summary import DataSummary
from nidsline.features.selection import FeatureExtractor, FeatureSet
from nidsline.formats.common import COMMON


def merge(
    parents: Mapping[str, tuple[Path, DataSummary]], folder: Path, test: str | None = None
) -> DataSummary:
    """Join cleaned folders, given by name with their summaries. A row's `file` gains its parent's name.

    Parents in different formats keep only the common features. `test` names a parent whose files, and no
    others, are the test files.
    """
    own = {name: summary.row_format() for name, (_, summary) in parents.items()}
    alike = len({(format.measures, *format.names("feature")) for format in own.values()}) == 1
    features = FeatureSet.choose(next(iter(own.values())) if alike else COMMON)
    merged = DataSummary(**features.format.record())
    with parts.Writer(folder / "rows") as writer:
        for name, (source, summary) in parents.items():
            check_files(features, summary)
            extract, labels = FeatureExtractor(features), Counter[str]()
            for frame in parts.read(source / "rows"):
                if not alike:
                    frame = frame.select("file", "line", "attack", "family").hstack(extract(frame, own[name]))
                attack = pl.col("attack").replace(dict(features.format.merged))
                frame = frame.with_columns(attack, file=pl.lit(f"{name}/") + pl.col("file"))
                labels.update(dict(frame["attack"].value_counts().rows()))
                writer.add(frame)
            merged.labels_by_parent[name] = by_count(labels)
            merged.labels = by_count(merged.labels + labels)
            merged.families = by_count(merged.families + summary.families)
            merged.unknown_labels = sorted({*merged.unknown_labels, *summary.unknown_labels})
            for file, facts in summary.files.items():
                merged.files[f"{name}/{file}"] = facts.model_copy(
                    update={"test": name == test} if test else {}
                )
    merged.rows = RowCounts(kept=merged.labels.total())
    return merged


def check_files(features: FeatureSet, cleaned: DataSummary) -> None:
    format = cleaned.row_format()
    for name, file in cleaned.files.items():
        have = [*format.names("feature"), *file.identifiers]
        features.check(name, [*have, str(format.time)] if file.has_flows else have, format)
