"""Scoring over HTTP."""

import secrets
import shutil
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from threading import Lock
from typing import Annotated, Any, Literal

import polars as pl
from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response, UploadFile
from fastapi.responses import FileResponse, JSONResponse, StreamingResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from nidsline.errors import UserError
from nidsline.model import outputs
from nidsline.model.scoring import Scorer
from nidsline.model.trained import Model
from nidsline.reading.sources import Source, find
from nidsline.server.view import view

STATIC = Path(__file__).with_name("static")
UNPACKS_BY = 20
MAX_RECORDS = 5_000_000
MAX_FILES = 1_000
MEDIA = {"csv": "text/csv", "jsonl": "application/x-ndjson", "parquet": "application/vnd.apache.parquet"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:",
    "X-Content-Type-Options": "nosniff",
}


class Options(BaseModel, extra="forbid"):
    to: Literal["csv", "jsonl", "parquet"] = Field("csv", description="csv, jsonl or parquet.")
    alerts_only: bool = Field(False, description="Leave out the other records.")
    explain: bool = Field(False, description="Name the features behind each alert.")


def create_app(
    deployed: Callable[[], Model], upload_mb: int, token: str | None = None, hosts: tuple[str, ...] = ()
) -> FastAPI:
    """With no token, only requests addressed to `hosts` are answered, which stops DNS rebinding."""
    app = FastAPI(
        title="nidsline",
        version=version("nidsline"),
        description=f"Scores traffic files of up to {upload_mb} MB and {MAX_RECORDS:,} records.",
        docs_url=None,  # FastAPI's own pages load scripts from the network
        redoc_url=None,
    )
    api = APIRouter(dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [])
    one_at_a_time = Lock()

    def refusal(request: Request) -> tuple[int, str] | None:
        """Decided before any of the body is read."""
        given, path = request.headers.get("authorization", ""), request.url.path
        public = request.method == "GET" and path != "/model"
        if token and not public and not secrets.compare_digest(given.encode(), f"Bearer {token}".encode()):
            return 401, "This server needs its token, as the header `Authorization: Bearer TOKEN`."
        if not token and request.url.hostname not in hosts:
            return 400, f"Without a token, this server answers only at {', '.join(hosts)}."
        own = f"{request.url.scheme}://{request.url.netloc}"
        if not token and request.method != "GET" and request.headers.get("origin", own) != own:
            return 403, "Without a token, this server takes no requests from the pages of other sites."
        size = request.headers.get("content-length", "")
        if request.method == "POST" and (not size.isdigit() or "transfer-encoding" in request.headers):
            return 411, "An upload needs a Content-Length header."
        if request.method == "POST" and int(size) > upload_mb << 20:
            return 413, f"The upload limit is {upload_mb} MB. Compress the file, or use `nids score`."
        return None

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        refused = refusal(request)
        response = JSONResponse({"detail": refused[1]}, refused[0]) if refused else await answer(request)
        response.headers.update(HEADERS)
        return response

    @app.exception_handler(UserError)
    def refuse(_: Request, error: UserError) -> Response:
        return JSONResponse({"detail": str(error)}, 422)

    @contextmanager
    def scoring(uploads: list[UploadFile], explain: bool) -> Iterator[tuple[Scorer, Iterator[pl.DataFrame]]]:
        with one_at_a_time, TemporaryDirectory() as folder:
            model, limit = deployed(), UNPACKS_BY * upload_mb << 20
            scorer = Scorer(model, _sources(uploads, Path(folder), limit), explain)
            yield scorer, _bounded(scorer)

    @api.get("/model", summary="Describe the model")
    def describe() -> dict[str, Any]:
        """Its name and hash, its classes, the features that it needs, and the upload limit."""
        model = deployed()
        return {
            "model": model.id,
            "format": model.features.format.title,
            "classes": model.classes,
            "features": model.features.names,
            "threshold": model.threshold,
            "simulated": model.simulated,
            "upload_limit_mb": upload_mb,
        }

    @api.post("/score", summary="Score a traffic file", response_class=StreamingResponse)
    def score(file: list[UploadFile], options: Annotated[Options, Query()]) -> StreamingResponse:
        """Send each file as the form field `file`. The answer has the rows that `nids score` writes."""
        result = TemporaryFile()  # noqa: SIM115 (the response reads it, then closes it)
        with scoring(file, options.explain) as (_, frames):
            wanted = (frame.filter("alert") if options.alerts_only else frame for frame in frames)
            outputs.write(wanted, result, options.to)
        return StreamingResponse(_drain(result), media_type=MEDIA[options.to])

    @api.post("/summary", summary="Summarise a traffic file")
    def summary(file: list[UploadFile]) -> dict[str, Any]:
        """Send each file as the form field `file`. The answer has counts, a timeline and top alerts."""
        with scoring(file, explain=True) as (scorer, frames):
            return view(scorer, frames)

    @app.get("/health", summary="Check that the server is up")
    def health() -> dict[str, str]:
        return {"status": "ok"}

    app.include_router(api)
    app.add_api_route("/", lambda: FileResponse(STATIC / "index.html"), include_in_schema=False)
    app.add_api_route("/docs", lambda: FileResponse(STATIC / "docs.html"), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    return app


def _sources(uploads: list[UploadFile], folder: Path, limit: int) -> list[Source]:
    """The files share the limit on their unpacked size."""
    sources = []
    for number, upload in enumerate(uploads):
        name = upload.filename or "upload"
        path = folder / f"{number}{'.zip' if name.lower().endswith('.zip') else ''}"
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        found = [replace(source, limit=limit // len(uploads)) for source in find(path, name)]
        for first in found[:1]:
            first.check_size(sum(source.size for source in found))
        sources += found
        if len(sources) > MAX_FILES:
            raise UserError(f"The upload holds over {MAX_FILES:,} files. Send it in parts.")
    return sources


def _bounded(scorer: Scorer) -> Iterator[pl.DataFrame]:
    for frame in scorer:
        if scorer.records > MAX_RECORDS:
            raise UserError(
                f"The upload has over {MAX_RECORDS:,} records. Send it in parts, or use `nids score`."
            )
        yield frame


def _drain(file: Any) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")
