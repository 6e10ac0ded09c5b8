"""Which requests are answered. That is decided before any of the body is read."""

import secrets
from dataclasses import dataclass

from fastapi import Request
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

PUBLIC = ("/", "/docs", "/health", "/openapi.json")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@dataclass
class Guard:
    """With no token, only requests addressed to `hosts` are answered, which stops DNS rebinding."""

    app: ASGIApp
    token: str | None
    hosts: tuple[str, ...]
    upload_mb: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refused = self._refusal(Request(scope)) if scope["type"] == "http" else None
        answer = JSONResponse({"detail": refused[1]}, refused[0]) if refused else self.app
        await answer(scope, receive, with_headers)

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        token, given, path = self.token, request.headers.get("authorization", ""), request.scope["path"]
        public = request.method == "GET" and (path in PUBLIC or path.startswith("/static/"))
        if token and not public and not secrets.compare_digest(given.encode(), f"Bearer {token}".encode()):
            need = "This server needs its token, as the header `Authorization: Bearer TOKEN`."
            return 401, f"The token is wrong. {need}" if given else need
        if not token and request.url.hostname not in self.hosts:
            return 400, f"Without a token, this server answers only at {', '.join(self.hosts)}."
        own = f"{request.url.scheme}://{request.url.netloc}"
        if not token and request.method != "GET" and request.headers.get("origin", own) != own:
            return 403, "Without a token, this server takes no requests from the pages of other sites."
        size = request.headers.get("content-length", "")
        if request.method == "POST" and (not size.isdigit() or "transfer-encoding" in request.headers):
            return 411, "An upload needs a Content-Length header."
        if request.method == "POST" and int(size) > self.upload_mb << 20:
            return 413, f"The upload limit is {self.upload_mb} MB. Compress the file, or use `nids score`."
        return None
