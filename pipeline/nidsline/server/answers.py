"""Each endpoint's answers and errors, for its OpenAPI description. The examples are made up and abridged."""

from typing import Any

from nidsline.incidents.outputs import HEADERS

type Answers = dict[int | str, dict[str, Any]]

GUARDED = {
    400: "The server has no token, and was addressed by a name other than loopback's.",
    401: "The server has a token, and it is missing or wrong.",
}
POSTED = GUARDED | {
    403: "The server has no token, and the request came from another site's page.",
    411: "There is no Content-Length header.",
    413: "The request is over the upload limit.",
    422: "A file or an option is refused.",
}
NO_MODEL = {404: "The server has no model."}


def _answers(example: Any, errors: dict[int, str]) -> Answers:
    media = "text/csv" if isinstance(example, str) else "application/json"
    success: Answers = {200: {"description": "Success.", "content": {media: {"example": example}}}}
    return success | {status: {"description": errors[status]} for status in sorted(errors)}


_MODEL = {"model": "office@1a2b3c4d", "classes": ["Benign", "Scan"], "features": ["duration", "proto"]}
_INCIDENT = {
    "id": "3f2a9c01de",
    "severity": "high",
    "kind": "scan",
    "host": "10.0.3.17",
    "first_seen": "2024-03-01T14:00:02.000000Z",
    "reason": "tried 1,573 hosts on port 25 in 2 hours, and none answered; ...",
    "details": {"measure": {"name": "unanswered hosts in an hour", "value": 802, "usual": 4}},
}

INCIDENTS = _answers(
    {"upload": "5c0f9e21", "files": {"conn.log": 52_000}, "warnings": [], "incidents": [_INCIDENT]}, POSTED
)
EXPORT = _answers(
    f"{HEADERS['csv']}3f2a9c01de,high,81.5,scan,10.0.3.17,...",
    POSTED | {404: "The upload is no longer kept, or has no such incident."},
)
FEEDBACK = _answers(
    {
        "verdict": "Benign",
        "file": "feedback/office.csv",
        "rules": [{"label": "Benign", "source": "10.0.3.17"}],
    },
    POSTED | {409: "The server runs outside a project.", 422: "The id is unknown, or the label is refused."},
)
SCORE = _answers("file,line,label,attack_score,alert,...\nconn.log,9,Scan,0.98,true,...", POSTED | NO_MODEL)
SUMMARY = _answers(
    {
        "records": 52_000,
        "labels": {"Benign": 50_427, "Scan": 1_573},
        "alerts": [{"line": 9, "label": "Scan"}],
    },
    POSTED | NO_MODEL,
)
MODEL = _answers(_MODEL, GUARDED | NO_MODEL)
SERVER = _answers({"model": _MODEL, "upload_limit_mb": 200, "no_feedback": None}, GUARDED)
HEALTH = _answers({"status": "ok"}, {})
