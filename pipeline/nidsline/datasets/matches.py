"""What each rule of a new label table does. One that matches nothing is a mistake that would go unseen."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from nidsline.errors import UserError
from nidsline.reading import rules
from nidsline.reading.hints import Hints
from nidsline.reading.matching import NONE, RuleIndex, fields_of, first_rules, index_of
from nidsline.reading.sources import Source
from nidsline.reading.table import tables
from nidsline.terminal import listed


def count_matches(path: Path, sources: Sequence[Source], hints: Hints) -> list[str]:
    """Over all the files that the table labels, those of earlier additions too."""
    content = path.read_bytes()
    copies = {each for own in hints.by_file.values() for each in own.label_tables}
    copies = {each for each in copies if each.read_bytes() == content}
    labelled = [source for source in sources if copies.intersection(hints.of(source.name).label_tables)]
    table, records, counts = rules.read(path, hints.of(labelled[-1].name)), [], []
    for found in tables(labelled, hints, []):
        index = index_of(rules.read(path, hints.of(found.name)))
        for frame in found:
            records.append(
                fields_of(frame.filter(pl.col("error").is_null()), index, found.name, found.format)
            )
            counts.append(_counts(first_rules(index, records[-1], found.times, found.name), len(table.rules)))
    won = sum(counts, np.zeros(len(table.rules), int))
    _refuse_idle(path, [rule for rule, count in zip(table.rules, won, strict=True) if not count], records)
    lines = [
        f"Line {rule.line}, {rule.label}: "
        + (f"{count:,} records" if count else "only records of earlier rules")
        for rule, count in zip(table.rules, won, strict=True)
    ]
    return [*lines, f"Columns that are not read: {listed(table.unread)}"] if table.unread else lines


def _counts(first: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(first[first != NONE], minlength=count)


def _refuse_idle(path: Path, idle: list[rules.LabelRule], records: list[pl.DataFrame]) -> None:
    """A rule that labels nothing may only have lost its records to another. Try it without those."""
    while idle:
        index = RuleIndex(idle)
        won = sum((_counts(index.first(frame), len(idle)) for frame in records), np.zeros(len(idle), int))
        if not won.any():
            raise UserError(
                f"{path}: no record matches the rule on line {listed(str(rule.line) for rule in idle)}. "
                "Check its addresses, its times and their zone, or take it out."
            )
        matched = [replace(rule, label="", line=0) for rule, count in zip(idle, won, strict=True) if count]
        idle = [rule for rule in idle if replace(rule, label="", line=0) not in matched]
