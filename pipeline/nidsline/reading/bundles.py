"""Small files with one header, joined in memory: 100 rows cost about as much to read as 10,000."""

import re
from collections.abc import Hashable, Iterable, Iterator

import polars as pl

from nidsline.errors import UserError
from nidsline.formats.zeek import REPEATING_LOGS
from nidsline.reading import jsonlines
from nidsline.reading.blocks import BLOCK, BOM, FIRST_BLOCK
from nidsline.reading.hints import Hints
from nidsline.reading.recognise import recognise
from nidsline.reading.sources import Source

ZEEK_HEADER = re.compile(rb"(?:#.*\n)*?(#path\t.*\n)?(?:#open.*\n)?(#fields\t.*\n)")
DAY_OR_MONTH_FIRST = re.compile(rb"(?<![\d./-])\d\d?([./-])\d\d?\1(\d\d){1,2}(?![\d./-])")


def bundled(sources: Iterable[Source], hints: Hints) -> Iterator[Source]:
    """The sources in order, each run of like small files as one. The hints must be the same for all."""
    headers, run = _Headers(hints), list[tuple[Source, bytes]]()
    last, size = None, 0
    for source in sources:
        content = _content(source)
        header = headers.of(source, content) if content else None
        if run and (header != last or size > BLOCK):
            yield _joined(run)
            run, size = [], 0
        if (last := header) is None:
            yield source
        else:
            run.append((source, content))
            size += len(content)
    if run:
        yield _joined(run)


def located(frame: pl.DataFrame, source: Source) -> pl.DataFrame:
    """With each record of a bundle at its own `file` and `line`."""
    if not source.parts:
        return frame
    names, before = map(pl.Series, zip(*source.parts, strict=True))
    part = before.search_sorted(frame["line"]) - 1
    return frame.with_columns(file=names.gather(part), line=frame["line"] - before.gather(part))


def _content(source: Source) -> bytes:
    """That of a small file of whole lines; else nothing."""
    if source.is_pipe or source.zeek_path in REPEATING_LOGS:
        return b""
    with source.open() as stream:
        content = stream.read(FIRST_BLOCK)
    source.check_size(len(content))
    return content.removeprefix(BOM) if len(content) < FIRST_BLOCK and content.endswith(b"\n") else b""


def _joined(run: list[tuple[Source, bytes]]) -> Source:
    if len(run) == 1:
        return run[0][0]
    parts, lines = [], 0
    for source, content in run:
        parts.append((source.name, lines))
        lines += content.count(b"\n")
    return Source(run[0][0].name, content=b"".join(content for _, content in run), parts=tuple(parts))


class _Headers:
    """Gives equal values for files that may be joined, and None for one that must be read alone."""

    def __init__(self, hints: Hints) -> None:
        self.hints = hints
        self._known: dict[Hashable, Hashable] = {}

    def of(self, source: Source, content: bytes) -> Hashable:
        first = content[: content.index(b"\n") + 1]
        if DAY_OR_MONTH_FIRST.search(content, content.rfind(b"\n", 0, -1) + 1):
            return None  # which it is, each file decides for itself
        if first.startswith(b"{"):
            return self._of_json(source, first)
        if zeek := ZEEK_HEADER.match(content):
            return self._of_text(source, (zeek[1] or b"") + zeek[2])
        # With semicolons, each file has its own decimal mark. An open quote would run into the next file.
        return None if b";" in first or content.count(b'"') % 2 else self._of_text(source, first)

    def _of_text(self, source: Source, header: bytes) -> Hashable:
        if header not in self._known:
            try:
                is_header = recognise(source.name, header, self.hints).skip == header.count(b"\n")
            except UserError:
                is_header = False
            self._known[header] = header if is_header else None
        return self._known[header]

    def _of_json(self, source: Source, line: bytes) -> Hashable:
        """The format, and the columns that each of its records has."""
        record = jsonlines.parse_record(line.decode(errors="replace")) or {}
        if (keys := tuple(record)) not in self._known:
            try:
                layout = jsonlines.recognise(source, [record], self.hints)
            except UserError:
                self._known[keys] = None
            else:
                format, spelled = layout.format, set(map(".".join, keys))
                usual = frozenset(key for key in spelled if (n := format.match(key)) and not format[n].sparse)
                self._known[keys] = (format, usual)
        return self._known[keys]
