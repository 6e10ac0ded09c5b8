"""Working on uploads: one at a time, within limits, and only while the client waits."""

import asyncio
import json
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from fastapi import Request, UploadFile
from starlette.requests import ClientDisconnect

from nidsline.errors import UserError
from nidsline.reading.sources import Source, find

UNPACKS_BY = 20
MAX_RECORDS = 5_000_000
MAX_FILES = 1_000
HEARTBEAT = 0.2  # seconds

type Progress = Callable[[int], None]  # takes the records read so far, and raises to stop the work
type Work = Callable[[list[Source], Progress], Any]


class Job:
    """Starts at once, in a thread, and waits there for its `turn`."""

    def __init__(self, uploads: list[UploadFile], work: Work, turn: Lock, upload_mb: int) -> None:
        self._records: int | None = None  # until its turn
        self._abandoned = False

        def run() -> Any:
            with suppress(ClientDisconnect), turn, TemporaryDirectory() as folder:
                self._progress(0)
                return work(_sources(uploads, Path(folder), UNPACKS_BY * upload_mb << 20), self._progress)

        self._task = asyncio.create_task(asyncio.to_thread(run))

    async def result(self, request: Request) -> Any:
        async for _ in self._heartbeats(request):
            pass
        return self._task.result()

    async def events(self, request: Request) -> AsyncIterator[str]:
        """JSON lines of the `records` read so far, and at last a `result` or an error's `detail`."""
        with suppress(ClientDisconnect):
            async for _ in self._heartbeats(request):
                yield json.dumps({"records": self._records}) + "\n"
            try:
                yield json.dumps({"result": self._task.result()}) + "\n"
            except UserError as error:
                yield json.dumps({"detail": str(error)}) + "\n"

    async def _heartbeats(self, request: Request) -> AsyncIterator[None]:
        try:
            while not self._task.done():
                if await request.is_disconnected():
                    raise ClientDisconnect
                yield
                await asyncio.wait([self._task], timeout=HEARTBEAT)
        finally:
            self._abandoned = True
            self._task.cancel()

    def _progress(self, records: int) -> None:
        if self._abandoned:
            raise ClientDisconnect
        if records > MAX_RECORDS:
            raise UserError(
                f"The upload has over {MAX_RECORDS:,} records. Send it in parts, or use `nids score`."
            )
        self._records = records


def _sources(uploads: list[UploadFile], folder: Path, limit: int) -> list[Source]:
    """The files share the limit on their unpacked size. A name with a slash is of a file in a folder."""
    sources, total = [], sum(upload.size or 0 for upload in uploads) or 1
    for number, upload in enumerate(uploads):
        name = upload.filename or "upload"
        path = folder / f"{number}{'.zip' if name.lower().endswith('.zip') else ''}"
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        share = int(limit * (1 / len(uploads) + (upload.size or 0) / total) / 2)  # half of it by size
        found = [
            replace(source, limit=share, found=source.found or "/" in name) for source in find(path, name)
        ]
        for first in found[:1]:
            first.check_size(sum(source.size for source in found))
        sources += found
        if len(sources) > MAX_FILES:
            raise UserError(f"The upload holds over {MAX_FILES:,} files. Send it in parts.")
    return sources
