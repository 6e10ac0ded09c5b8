"""JSON objects, one a line or spread over several. Nested keys are joined with dots."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from nidsline.formats import table
from nidsline.formats.base import Column
from nidsline.formats.zeek import ZEEK
from nidsline.reading.blocks import split_lines
from nidsline.reading.hints import Hints
from nidsline.reading.jsonarrays import SPREAD, ObjectSplitter
from nidsline.reading.layout import (
    SAMPLED_LINES,
    Layout,
    NoTraffic,
    Unrecognised,
    by_header,
    candidates,
    check_width,
    wants_own_table,
    with_numbers,
)
from nidsline.reading.sources import Source

LONGEST_PREFIX = 1_000  # each key under it holds a copy
LONGEST_IN_BULK = 4_000  # Polars has no limit on nesting, and would overflow its stack

type KeyPath = tuple[str, ...]
type JsonRecord = dict[KeyPath, str | None]


def is_json(head: bytes) -> bool:
    return head.lstrip().startswith(b"{") or bool(SPREAD.match(head))


def sample(head: bytes) -> list[JsonRecord]:
    texts = ObjectSplitter().split(head)["text"] if SPREAD.match(head) else split_lines(head)
    return [record for text in texts[:SAMPLED_LINES] if (record := parse_record(text))]


def recognise(source: Source, records: list[JsonRecord], hints: Hints) -> Layout:
    if not records:
        raise Unrecognised(
            f"{source.name} starts like JSON, but with no whole record. Check that it is a log."
        )
    named = [{".".join(path): value for path, value in record.items()} for record in records]
    header = list(dict.fromkeys(key for record in named for key in record))
    marked = [f for f in candidates(hints) if any(keys <= set(header) for keys in f.marks)]
    if not marked:
        check_width(source.name, len(header))
    layout = by_header(header, [[record.get(key) or "" for key in header] for record in named], hints)
    if (layout is None or layout.format.name == table.NAME) and not wants_own_table(hints):
        path = source.zeek_path
        if path and path != "conn" and "ts" in header and (source.found or marked == [ZEEK]):
            raise NoTraffic.zeek_log(source.name, path)
        layout = Layout(marked[0], (), hints.label) if marked else layout
    if layout is None:
        raise Unrecognised.columns(source.name, hints)
    # Writers leave out keys that have no value, so one that is not in the sample may yet come. In a log of
    # many kinds of entry, any may.
    format, any_may = layout.format, not layout.header or "event_type" in layout.positions
    later = [c for c in format.columns if c.name not in layout.positions and not _is_label(c)]
    keys = [layout.header[at] for at in layout.positions.values()]
    return replace(layout, header=(*keys, *(c.name for c in later if c.sparse or any_may)))


def parse_record(text: str) -> JsonRecord | None:
    try:
        found = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
        return _flat(found) if isinstance(found, dict) else None
    except ValueError, RecursionError:
        return None


def _flat(record: dict[str, Any], prefix: KeyPath = ()) -> JsonRecord:
    flat: JsonRecord = {}
    for key, value in record.items():
        path = (*prefix, key if key.isascii() else _encodable(key))
        if isinstance(value, dict) and len(".".join(path)) < LONGEST_PREFIX:
            flat |= _flat(value, path)
        else:
            flat[path] = None if value is None else _encodable(str(value))
    return flat


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _is_label(column: Column) -> bool:
    return column.role in ("label", "detail")


class JsonParser:
    """Turns successive blocks into frames of `line`, `error` and the layout's columns.

    Polars parses the lines that look like objects. Python parses the others, and all if Polars fails.
    """

    def __init__(
        self, layout: Layout, head: bytes, records: list[JsonRecord], excluded: Counter[str]
    ) -> None:
        self.layout = layout
        self.excluded = excluded
        self.line = 1
        self._splitter = ObjectSplitter() if SPREAD.match(head) else None
        self._paths: dict[str, list[KeyPath]] = {
            name: [] for name in layout.positions
        }  # the first that is filled
        self._learn(records)
        for name, paths in self._paths.items():
            for spelling in (*layout.format[name].aliases, name):
                usual = [(spelling,)] if paths else [(spelling,), tuple(spelling.split("."))]
                paths += [path for path in dict.fromkeys(usual) if path not in paths]

    def parse(self, block: bytes) -> Iterator[pl.DataFrame]:
        if self._splitter:
            yield self._frame(self._splitter.split(block))
            return
        texts = split_lines(block).to_frame("text").with_row_index("line").cast({"line": pl.Int64})
        texts = texts.with_columns(pl.col("line") + self.line)
        self.line += len(texts)
        yield self._frame(texts)

    def finish(self) -> Iterator[pl.DataFrame]:
        if self._splitter:
            yield self._frame(self._splitter.finish())

    def _learn(self, records: list[JsonRecord]) -> None:
        """Note where these records have each column."""
        paths = list(dict.fromkeys(path for record in records for path in record))
        names = replace(self.layout, header=tuple(map(".".join, paths))).matches
        for path, name in zip(paths, names, strict=True):
            wanted = name and (name in self._paths or _is_label(self.layout.format[name]))
            if name and wanted and path not in self._paths.setdefault(name, []):
                self._paths[name].append(path)

    def _learn_labels(self, texts: pl.Series) -> None:
        """A log may be labelled only from some line on."""
        for column in filter(_is_label, self.layout.format.columns):
            if column.name not in self._paths:
                spellings = filter(None, (column.name, *column.aliases, self.layout.label))
                pattern = "|".join("[-_. ]?".join(re.findall(r"[^\W_]+", each)) for each in spellings)
                found = texts.filter(texts.str.contains(rf'(?i)"(?:{pattern})"\s*:'))[:SAMPLED_LINES]
                self._learn([record for text in found if (record := parse_record(text))])

    def _frame(self, texts: pl.DataFrame) -> pl.DataFrame:
        text = texts["text"]
        self._learn_labels(text)
        regular = (
            text.str.starts_with("{") & text.str.ends_with("}") & (text.str.len_bytes() <= LONGEST_IN_BULK)
        )
        rest = self._one_by_one(texts.filter(~regular))
        if (bulk := self._in_bulk(texts.filter(regular))) is None:
            bulk = self._one_by_one(texts.filter(regular))
        return with_numbers(pl.concat([bulk, rest]).sort("line") if len(rest) else bulk, self.layout)

    def _in_bulk(self, texts: pl.DataFrame) -> pl.DataFrame | None:
        tree: dict[str, Any] = {}
        for paths in self._paths.values():
            for *parents, last in paths:
                branch = tree
                for parent in parents:
                    if not isinstance(branch := branch.setdefault(parent, {}), dict):
                        return None
                branch.setdefault(last, pl.String)
        try:
            content = texts["text"].str.join("\n").cast(pl.Binary).item()
            parsed = pl.read_ndjson(content, schema=_struct(tree).to_schema())
            cells = {name: _first_filled(parsed, paths) for name, paths in self._paths.items()}
        except pl.exceptions.PolarsError:
            return None
        if len(parsed) != len(texts):
            return None
        return pl.DataFrame(cells).with_columns(texts["line"], error=pl.lit(None, pl.String))

    def _one_by_one(self, texts: pl.DataFrame) -> pl.DataFrame:
        rows: list[list[Any]] = []
        for line, text in texts.select("line", "text").iter_rows():
            if not text.strip():
                self.excluded["blank"] += 1
            elif (record := parse_record(text)) is None:
                rows.append([None] * len(self._paths) + [line, "not a JSON object"])
            else:
                cells = (next(filter(None, map(record.get, paths)), None) for paths in self._paths.values())
                rows.append([*cells, line, None])
        schema = dict.fromkeys(self._paths, pl.String) | {"line": pl.Int64, "error": pl.String}
        return pl.DataFrame(rows, schema=schema, orient="row")


def _struct(tree: dict[str, Any]) -> pl.Struct:
    return pl.Struct({key: _struct(each) if isinstance(each, dict) else each for key, each in tree.items()})


def _first_filled(parsed: pl.DataFrame, paths: list[KeyPath]) -> pl.Series:
    columns = []
    for first, *rest in paths:
        column = parsed[first]
        for key in rest:
            column = next(field for field in column.struct.unnest() if field.name == key)
        columns.append(column)
    filled = [column for column in columns if column.count()] or columns[:1]
    return pl.select(pl.coalesce(*map(pl.lit, filled))).to_series()
