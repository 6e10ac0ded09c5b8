"""One JSON object a line. Nested keys are joined with dots."""

import io
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import polars as pl

from nidsline.reading.hints import Hints
from nidsline.reading.layout import SAMPLED_LINES, Layout, Unrecognised, by_header, candidates, check_width

LONGEST_PREFIX = 1_000  # each key under it holds a copy


def recognise(name: str, head: bytes, hints: Hints) -> Layout:
    records = [record for line in islice(io.BytesIO(head), SAMPLED_LINES) if (record := _record(line))]
    header = list(dict.fromkeys(key for record in records for key in record))
    logs = (Layout(f, (), hints.label) for f in candidates(hints) if f.event and f.event[0] in header)
    if (layout := next(logs, None)) is None:
        check_width(name, len(header))
        layout = by_header(header, [[record.get(key) or "" for key in header] for record in records], hints)
    if layout is None:
        raise Unrecognised.columns(name, hints)
    # Writers leave out keys that have no value, so one that is not in the sample may yet come.
    format = layout.format
    later = [c for c in format.columns if c.name not in layout.positions and (c.sparse or format.event)]
    keys = [layout.header[at] for at in layout.positions.values()] + [(c.name, *c.aliases)[-1] for c in later]
    return replace(layout, header=tuple(keys))


def _record(line: bytes) -> dict[str, str | None] | None:
    try:
        found = json.loads(line.decode(errors="replace"), parse_int=str, parse_float=str, parse_constant=str)
        return _flat(found) if isinstance(found, dict) else None
    except (ValueError, RecursionError):
        return None


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, str | None]:
    flat: dict[str, str | None] = {}
    for key, value in record.items():
        if isinstance(value, dict) and len(prefix) + len(key) < LONGEST_PREFIX:
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = None if value is None else str(value).encode(errors="replace").decode()
    return flat


class JsonParser:
    """Turns successive blocks into frames of `line`, `error` and the layout's columns, as text."""

    def __init__(self, layout: Layout, excluded: Counter[str]) -> None:
        self.layout = layout
        self.excluded = excluded
        self.line = 0

    def parse(self, block: bytes) -> Iterator[pl.DataFrame]:
        keys, event = self.layout.header, self.layout.format.event
        rows: list[list[Any]] = []
        for line in io.BytesIO(block):
            self.line += 1
            if not line.strip():
                self.excluded["blank"] += 1
            elif (record := _record(line)) is None:
                rows.append([None] * len(keys) + [self.line, "not a JSON object"])
            elif event and record.get(event[0]) != event[1]:
                self.excluded[f"not a {event[1]}"] += 1
            else:
                rows.append([*map(record.get, keys), self.line, None])
        schema = dict.fromkeys(self.layout.positions, pl.String) | {"line": pl.Int64, "error": pl.String}
        yield pl.DataFrame(rows, schema=schema, orient="row")
