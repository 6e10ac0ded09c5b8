"""What a request may say."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

from fastapi import Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError

Severity = Literal["low", "medium", "high"]


class Options(BaseModel, extra="forbid"):
    pass


class ScoreOptions(Options):
    to: Literal["csv", "jsonl", "parquet"] = Field("csv", description="csv, jsonl or parquet.")
    alerts_only: bool = Field(False, description="Leave out the other records.")
    explain: bool = Field(False, description="Name the features behind each alert, with their usual values.")


class IncidentOptions(Options):
    to: Literal["json", "jsonl", "csv", "ecs"] = Field(
        "json", description="json has all that the page shows. jsonl, csv and ecs are as in `nids incidents`."
    )
    severity: Severity = Field("low", description="The least: low, medium or high.")
    kind: str | None = Field(None, description="Only this kind, such as scan.")
    host: str | None = Field(None, description="Only this host's.")
    sort: Literal["score", "flows", "first_seen", "last_seen"] = Field(
        "score", description="score, flows, first_seen or last_seen. The highest or latest comes first."
    )
    progress: bool = Field(
        False, description='With json: lines of {"records": N}, and then {"result": ...} or {"detail": ...}.'
    )

    def select(self, incidents: list[dict[str, Any]]) -> list[dict[str, Any]]:
        rank = ["low", "medium", "high"].index
        wanted = (
            each
            for each in incidents
            if rank(each["severity"]) >= rank(self.severity)
            and self.kind in (None, each["kind"])
            and self.host in (None, each["host"])
        )
        return sorted(wanted, key=lambda each: each[self.sort], reverse=True)


class Export(Options):
    upload: str = Field(description="The `upload` of a recent answer of /incidents.", examples=["5c0f9e21"])
    incidents: list[str] = Field(description="Their ids, in the order wanted.", examples=[["3f2a9c01de"]])
    to: Literal["jsonl", "csv", "ecs"] = Field("csv", description="jsonl, csv or ecs.")


class Verdict(Options):
    incident: str = Field(description="Its id.", examples=["3f2a9c01de"])
    label: str = Field(max_length=200, description="Benign, or the attack's name.", examples=["Benign"])


def from_query_or_form(kind: type[Options]) -> Callable[..., Awaitable[Options]]:
    """A dependency, so that `curl -F to=jsonl` works as `?to=jsonl` does."""

    async def options(request: Request, _: Annotated[kind, Query()]) -> Options:  # type: ignore[valid-type]
        fields = {name: value for name, value in (await request.form()).items() if name != "file"}
        try:
            return kind.model_validate({**request.query_params, **fields})
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None

    return options
