"""Two cleaned datasets as one."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from nidsline import formats
from nidsline.accounting import Rows, by_count
from nidsline.data import parts
from nidsline.errors import UserError


def merge(parents: Mapping[str, tuple[Path, dict[str, Any]]], folder: Path) -> dict[str, Any]:
    """Join cleaned folders, given by name with their summaries. A row's `file` gains its parent's name."""
    summaries = {name: summary for name, (_, summary) in parents.items()}
    format, *others = (formats.restore(summary) for summary in summaries.values())
    if any(other.measures != format.measures for other in others):
        raise UserError(f"{' and '.join(parents)} have different formats, so they cannot be merged.")
    by_parent: dict[str, Counter[str]] = {name: Counter() for name in parents}
    with parts.Writer(folder / "rows") as writer:
        for name, (source, _) in parents.items():
            for frame in parts.read(source / "rows"):
                frame = frame.with_columns(
                    pl.col("attack").replace(dict(format.merged)), file=pl.lit(f"{name}/") + pl.col("file")
                )
                by_parent[name].update(dict(frame["attack"].value_counts().rows()))
                writer.add(frame)
    labels = sum(by_parent.values(), Counter())
    return {
        **format.record(),
        "rows": Rows(labels.total()).record(),
        "labels": by_count(labels),
        "families": by_count(
            sum((Counter(summary["families"]) for summary in summaries.values()), Counter())
        ),
        "labels_by_parent": {name: by_count(counts) for name, counts in by_parent.items()},
        "unknown_labels": sorted(
            {label for summary in summaries.values() for label in summary["unknown_labels"]}
        ),
        "files": {
            f"{name}/{file}": facts
            for name, summary in summaries.items()
            for file, facts in summary["files"].items()
        },
    }
