import os
import subprocess
import sys
from dataclasses import dataclass

import httpx
import pytest

from nidsline.orchestration.processes import tethered
from nidsline.project.dvc import environment
from orchestration.watching import until

SERVE = """
from pathlib import Path
from signal import pause
from nidsline.orchestration import server
from nidsline.project.folder import Project

server.configure(project := Project(Path.cwd()))
with server.connected(project) as address:
    print(address, flush=True)
    pause()
"""


@dataclass
class Server:
    address: str

    def find(self, kind, wanted, **filters):
        """The records of a kind, once `wanted` holds of them: Prefect stores them in the background."""

        def found():
            records = httpx.post(
                f"{self.address}/{kind}/filter", json=filters, timeout=60, trust_env=False
            ).json()
            return records if wanted(records) else None

        return until(found)


@pytest.fixture(scope="session")
def server_once(tmp_path_factory):
    variables = {key: value for key, value in environment().items() if not key.startswith("PREFECT")}
    options = {"cwd": tmp_path_factory.mktemp("prefect"), "env": variables, "stdout": subprocess.PIPE}
    with tethered([sys.executable, "-c", SERVE], text=True, **options) as process:
        yield Server(process.stdout.readline().strip())


@pytest.fixture(autouse=True)
def no_server(monkeypatch):
    """Whatever Prefect the developer uses is left alone."""
    for key in [key for key in os.environ if key.startswith("PREFECT")]:
        monkeypatch.delenv(key)


@pytest.fixture
def server(server_once, no_server, monkeypatch):
    """A real Prefect server, which the commands of this test use."""
    monkeypatch.setenv("PREFECT_API_URL", server_once.address)
    return server_once
