"""The command that turns packet captures into a CSV of flows."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from nidsline import process
from nidsline.errors import UserError
from nidsline.project.folder import Project
from nidsline.project.git import keep_out_of_git
from nidsline.terminal import say

if TYPE_CHECKING:
    import polars as pl

    from nidsline.capture.meter import FlowMeter
    from nidsline.reading.sources import Source

app = typer.Typer()

CAPTURE_NAME = re.compile(r"\.p?cap(ng)?\d*(\.gz|\.zst)?$", re.IGNORECASE)


@app.command()
def extract(
    captures: Annotated[
        list[Path], typer.Argument(help="pcap or pcapng files, or folders of them; - is standard input.")
    ],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A .csv file.")] = None,
) -> None:
    """Meter packet captures: one CSV row for each flow, as the corrected CICFlowMeter writes it."""
    from nidsline.capture.meter import FlowMeter
    from nidsline.files import atomic_write
    from nidsline.parallel import prefetch
    from nidsline.reading.sources import find

    process.let_ctrl_c_end_waits()
    sources = [source for path in captures for source in find(path) if not _passed_over(source)]
    if not sources:
        raise UserError(f"There is no capture in {', '.join(map(str, captures))}. Check the path.")
    meter = FlowMeter()
    header = _csv_columns(meter.empty()).write_csv().encode()
    frames = _flows(meter, sources)
    frames = frames if any(source.is_pipe for source in sources) else prefetch(frames)
    if output is None or str(output) == "-":
        _write(header, frames, sys.stdout.buffer)
    elif output.exists() and not output.is_file():  # a pipe or a device
        with output.open("wb") as file:
            _write(header, frames, file)
    else:
        _check_output(output, header)
        with atomic_write(output.resolve()) as partial, partial.open("wb") as file:
            _write(header, frames, file)
        if project := Project.nearest():
            keep_out_of_git(project, [output])
    for line in (*meter.counts.warnings(), meter.counts.summary()):
        say(line)


def _passed_over(source: Source) -> bool:
    """A folder may also hold notes, and the empty file that a rotation has just begun."""
    from nidsline.capture import is_capture

    if not source.found:
        return False
    with source.open() as stream:
        head = stream.read(4)
    if is_capture(head) or (head and CAPTURE_NAME.search(source.name)):
        return False
    say(f"Passed over {source.name}, which is {'not a capture' if head else 'empty'}.")
    return True


def _check_output(output: Path, header: bytes) -> None:
    if output.suffix.lower() in (".gz", ".jsonl", ".parquet", ".zip", ".zst"):
        raise UserError(f"Flows are written as plain CSV, not as {output.suffix}. Give --output a .csv name.")
    if output.is_file():
        with output.open("rb") as file:
            if file.read(len(header)) not in (header, b""):
                raise UserError(
                    f"{output} is not a file of extracted flows, so it is not overwritten. "
                    "Give --output a new name."
                )


def _flows(meter: FlowMeter, sources: list[Source]) -> Iterator[pl.DataFrame]:
    for source in sources:
        with source.open() as stream:
            yield from meter.read(stream, source.name)
    yield from meter.finish()


def _csv_columns(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.drop("file", "line")


def _write(header: bytes, frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """The header waits for the first flow, so that a refused capture leaves no output."""
    for frame in frames:
        file.write(header)
        header = b""
        file.flush()
        _csv_columns(frame).write_csv(file, include_header=False, datetime_format="%Y-%m-%d %H:%M:%S%.6f")
        file.flush()
    file.write(header)
