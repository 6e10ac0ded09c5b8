"""A Prefect server for the length of a command."""

import errno
import os
import shutil
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from nidsline.errors import UserError
from nidsline.orchestration.processes import tethered
from nidsline.project.folder import Project

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
SERVER = {
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    "PREFECT_SERVER_UI_API_URL": "/api",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": "http://127.0.0.1",  # by default, any web page may call it
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
}
START_SECONDS = 300
ROOM_TO_START = 10 << 20


def configure(project: Project) -> None:
    """Call this before Prefect is imported. Its logs, which have tracebacks, go only to the server."""
    os.environ.update(NO_TELEMETRY)
    os.environ.setdefault("PREFECT_HOME", str(project.root / ".prefect"))
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")


@contextmanager
def connected(project: Project, dashboard: bool = False, port: int = 0) -> Iterator[str]:
    """Yield the API's address: `PREFECT_API_URL`, or else that of a server started here, on loopback."""
    if address := os.environ.get("PREFECT_API_URL"):
        if error := _health(10):
            raise UserError(
                f"No Prefect server answers at {address} ({error}). Start it, or unset PREFECT_API_URL."
            )
        yield address
        return
    with ExitStack() as stack:
        # One server owns the project's history. Another that runs meanwhile keeps none.
        owner = stack.enter_context(project.lock("prefect", wait=False))
        home = project.root / ".prefect" if owner else Path(stack.enter_context(TemporaryDirectory()))
        yield stack.enter_context(_started(home, dashboard, port, [owner] if owner else []))


@contextmanager
def _started(home: Path, dashboard: bool, port: int, inherited: list[int]) -> Iterator[str]:
    from prefect.settings import PREFECT_API_URL, temporary_settings

    unfinished, log = home / "unfinished", home / "server.log"
    home.mkdir(exist_ok=True)
    if unfinished.exists() or not (home / "prefect.db").exists():
        unfinished.touch()  # a database whose server was killed while making it cannot be opened
        for file in home.glob("prefect.db*"):
            file.unlink()
    settings = SERVER | {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_UI_ENABLED": str(dashboard),
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
    }
    with ExitStack() as stack:
        # The socket is opened here, so no other program can take the port and the first request just waits.
        with socket.create_server(("127.0.0.1", port)) as listener, log.open("w") as output:
            address = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
            os.environ["no_proxy"] = f"127.0.0.1,{os.environ.get('no_proxy', os.environ.get('NO_PROXY', ''))}"
            command = [sys.executable, "-P", "-m", __name__, str(listener.fileno())]
            files = {"pass_fds": [listener.fileno(), *inherited], "stdout": output, "stderr": output}
            stack.enter_context(tethered(command, env=os.environ | settings, **files))
        stack.enter_context(temporary_settings({PREFECT_API_URL: address}))
        if _health(START_SECONDS):
            if shutil.disk_usage(home).free < ROOM_TO_START:  # then its log cannot say so
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(home))
            raise UserError(f"The Prefect server did not start. See {log}, or delete {home} to start afresh.")
        unfinished.unlink(missing_ok=True)
        stack.callback(_deliver)
        yield address


def _health(seconds: float) -> Exception | None:
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True, httpx_settings={"timeout": seconds}) as client:
        return client.api_healthcheck()


def _deliver() -> None:
    """Prefect sends logs and task states in the background, and would retry a stopped server at exit."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all()
    EventsWorker.drain_all()


if __name__ == "__main__":
    import uvicorn
    from prefect.server.api.server import create_app

    config = uvicorn.Config(create_app(final=True), log_level="warning", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
