"""Incidents and scores over HTTP."""

import secrets
from collections import deque
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, StreamingResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from nidsline.errors import UserError
from nidsline.incidents.outputs import HEADERS, WRITERS
from nidsline.incidents.store import give_verdict
from nidsline.model import outputs
from nidsline.model.scoring import Scorer
from nidsline.model.trained import Model
from nidsline.reading.sources import Source
from nidsline.server import answers
from nidsline.server.description import describe
from nidsline.server.findings import Site, find_incidents, find_scores, scored, shows_hosts
from nidsline.server.guard import Guard
from nidsline.server.options import (
    Export,
    IncidentOptions,
    Options,
    ScoreOptions,
    Verdict,
    from_query_or_form,
)
from nidsline.server.uploads import MAX_RECORDS, Job, Progress, Work

STATIC = Path(__file__).with_name("static")
LINES = "application/x-ndjson"
MEDIA = {"csv": "text/csv", "jsonl": LINES, "ecs": LINES, "parquet": "application/vnd.apache.parquet"}
KEPT_UPLOADS = 16
NO_MODEL = "This server has no model. Use /incidents, or start it as `nids serve MODEL`."
NO_PROJECT = (
    "Verdicts are kept in a project, and this server was started outside one. "
    "Make one with `nids init`, and run `nids serve` in it."
)

type Record = dict[str, Any]


def create_app(
    deployed: Callable[[], Model] | None,
    upload_mb: int,
    token: str | None = None,
    hosts: tuple[str, ...] = (),
    site: Site = Site(),  # noqa: B008 (it is frozen)
) -> FastAPI:
    app = FastAPI(
        title="nidsline",
        version=version("nidsline"),
        description=f"Takes traffic files of up to {upload_mb} MB and {MAX_RECORDS:,} records.",
        docs_url=None,  # FastAPI's own pages load scripts from the network
        redoc_url=None,
        exception_handlers=dict.fromkeys((UserError, RequestValidationError, ClientDisconnect), _refuse),
    )
    app.add_middleware(Guard, token=token, hosts=hosts, upload_mb=upload_mb)
    api = APIRouter(dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [])
    turn, recent = Lock(), deque[tuple[str, dict[str, Record]]](maxlen=KEPT_UPLOADS)

    def start(files: list[UploadFile], work: Work) -> Job:
        return Job(files, work, turn, upload_mb)

    def needed_model() -> Model:
        if deployed is None:
            raise HTTPException(404, NO_MODEL)
        return deployed()

    @api.post("/incidents", summary="Find the incidents in traffic", responses=answers.INCIDENTS)
    async def incidents(
        request: Request,
        file: list[UploadFile],
        options: Annotated[IncidentOptions, Depends(from_query_or_form(IncidentOptions))],
    ) -> Response:
        """Send each file as the form field `file`. With a model, `scores` is as /summary gives it.
        For records with no time or no addresses, that is all there is, and `incidents` is null."""

        def work(sources: list[Source], progress: Progress) -> Record:
            model, upload = deployed() if deployed else None, secrets.token_hex(8)
            if model and options.to == "json" and not shows_hosts(model, sources, site):
                found = find_scores(model, sources, site, progress)
            else:
                found = find_incidents(model, sources, site, progress)
                recent.append((upload, {each["id"]: _plain(each) for each in found["incidents"]}))
                found["incidents"] = options.select(found["incidents"])
            return {"upload": upload, "model": model and describe(model, site.name), **found}

        if options.progress and options.to != "json":
            raise UserError(f"progress cannot be mixed into {options.to}. Leave out one of them.")
        if options.progress:
            return StreamingResponse(start(file, work).events(request), media_type=LINES)
        found = await start(file, work).result(request)
        if options.to == "json":
            return JSONResponse(found)
        return _written(list(map(_plain, found["incidents"])), options.to)

    @api.post("/export", summary="Download some incidents", responses=answers.EXPORT, response_class=Response)
    def export(wanted: Export) -> Response:
        """Those of a recent upload, without sending it again."""
        records = dict(recent).get(wanted.upload)
        if records is None or not records.keys() >= set(wanted.incidents):
            raise HTTPException(404, "The server does not have these incidents. Send the files again.")
        return _written([records[id] for id in wanted.incidents], wanted.to)

    @api.post("/feedback", summary="Mark an incident as benign or as an attack", responses=answers.FEEDBACK)
    def feedback(verdict: Verdict) -> Record:
        """As `nids feedback` does, it writes rules to a file of the project."""
        if site.project is None:
            raise HTTPException(409, NO_PROJECT)
        experiment = deployed().name if deployed else None
        rules = give_verdict(site.project, experiment, verdict.incident, verdict.label)
        for _, records in list(recent):
            records.get(verdict.incident, {})["verdict"] = rules[0]["label"]
        path = site.project.feedback(experiment).relative_to(site.project.root)
        return {"verdict": rules[0]["label"], "file": path.as_posix(), "rules": rules}

    @api.post("/score", summary="Score each record", responses=answers.SCORE, response_class=Response)
    async def score(
        request: Request,
        file: list[UploadFile],
        options: Annotated[ScoreOptions, Depends(from_query_or_form(ScoreOptions))],
    ) -> Response:
        """Send each file as the form field `file`. The answer has the rows that `nids score` writes."""

        def work(sources: list[Source], progress: Progress) -> IO[bytes]:
            frames = scored(Scorer(needed_model(), sources, options.explain, hints=site.hints), progress)
            result = TemporaryFile()  # noqa: SIM115 (the response reads it, then closes it)
            outputs.write(
                outputs.alerts(frames, False) if options.alerts_only else frames, result, options.to
            )
            return result

        result = await start(file, work).result(request)
        return StreamingResponse(_drain(result), media_type=MEDIA[options.to])

    @api.post("/summary", summary="Summarise the scores", responses=answers.SUMMARY)
    async def summary(
        request: Request, file: list[UploadFile], _: Annotated[Options, Depends(from_query_or_form(Options))]
    ) -> Record:
        """Send each file as the form field `file`. The answer has counts, a timeline and top alerts."""
        job = start(file, lambda sources, progress: find_scores(needed_model(), sources, site, progress))
        return (await job.result(request))["scores"]

    @api.get("/model", summary="Describe the model", responses=answers.MODEL)
    def model() -> Record:
        """Its name and hash, its classes, the features that it needs, its lineage, and the upload limit."""
        return describe(needed_model(), site.name) | {"upload_limit_mb": upload_mb}

    @api.get("/server", summary="Describe the server", responses=answers.SERVER)
    def server() -> Record:
        """Its model, if it has one; its upload limit; and why it takes no verdicts, if it takes none."""
        return {
            "model": describe(deployed(), site.name) if deployed else None,
            "upload_limit_mb": upload_mb,
            "no_feedback": None if site.project else NO_PROJECT,
        }

    app.include_router(api)

    @app.get("/health", summary="Check that the server is up", responses=answers.HEALTH)
    def health() -> dict[str, str]:
        return {"status": "ok"}

    app.add_api_route("/", lambda: FileResponse(STATIC / "index.html"), include_in_schema=False)
    app.add_api_route("/docs", lambda: FileResponse(STATIC / "docs.html"), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    return app


async def _refuse(_: Request, error: Exception) -> Response:
    if not isinstance(error, RequestValidationError):
        return JSONResponse({"detail": str(error)}, 422)
    faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
    return JSONResponse({"detail": f"{'; '.join(faults)}. /docs lists what a request takes."}, 422)


def _plain(incident: Record) -> Record:
    return {name: value for name, value in incident.items() if name != "details"}


def _written(records: list[Record], kind: str) -> Response:
    return Response(HEADERS.get(kind, "") + WRITERS[kind](records), media_type=MEDIA[kind])


def _drain(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")
