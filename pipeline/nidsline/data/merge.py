"""Two cleaned datasets as one."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from nidsline import formats
from nidsline.accounting import Rows, by_count
from nidsline.data import parts
from nidsline.formats.common import COMMON
from nidsline.formats.features import check_cleaned, select

KEPT = ["file", "line", "attack", "family"]


def merge(
    parents: Mapping[str, tuple[Path, dict[str, Any]]], folder: Path, test: str | None = None
) -> dict[str, Any]:
    """Join cleaned folders, given by name with their summaries. A row's `file` gains its parent's name.

    Parents in different formats keep only the common features. `test` names a parent whose files, and no
    others, are the test files.
    """
    summaries = {name: summary for name, (_, summary) in parents.items()}
    own = {name: formats.restore(summary) for name, summary in summaries.items()}
    alike = len({(format.measures, *format.names("feature")) for format in own.values()}) == 1
    format = next(iter(own.values())) if alike else COMMON
    by_parent: dict[str, Counter[str]] = {name: Counter() for name in parents}
    with parts.Writer(folder / "rows") as writer:
        for name, (source, summary) in parents.items():
            check_cleaned(summary, own[name], format, format.names("feature"))
            for frame in parts.read(source / "rows"):
                if not alike:
                    frame = frame.select(KEPT).hstack(
                        select(frame, own[name], format, format.names("feature"))
                    )
                attack, file = (
                    pl.col("attack").replace(dict(format.merged)),
                    pl.lit(f"{name}/") + pl.col("file"),
                )
                frame = frame.with_columns(attack, file=file)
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
            f"{name}/{file}": facts | ({"test": name == test} if test else {})
            for name, summary in summaries.items()
            for file, facts in summary["files"].items()
        },
    }
