"""Running servers, and traffic to send them."""

import socket
import subprocess
from contextlib import contextmanager
from threading import Thread

import numpy as np
import requests
import uvicorn

from incidents.network import HOST, PEER, office, traffic
from nidsline.data.network import HOUR, workstation
from nidsline.project.dvc import environment
from nidsline.server.app import create_app
from nidsline.server.findings import Site

HOSTILE = {"neptune": "<script>window.hacked=1</script>", "smurf": "=1+1"}
SCANNER = "10.0.1.2"


@contextmanager
def command(*arguments, cwd=None):
    """The URL of `nids serve`."""
    line = ["nids", "serve", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=environment(), cwd=cwd) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


@contextmanager
def serving(deployed=None, token=None, upload_mb=20, **site):
    """The URL of a server in this process, which starts sooner."""
    app = create_app(deployed, upload_mb, token, ("127.0.0.1",), Site(**site))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := Thread(target=server.run, args=([listener],), daemon=True)).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


def upload(url, content, **options):
    return requests.post(url, files={"file": ("traffic.txt", content)}, **options)


def two_infected_hosts(path):
    """`SCANNER` scans for ten minutes from 01:00 on 1 March 2024, and `HOST` calls home all day."""
    t = traffic(1)
    scan = t.flows(t.every(1, HOUR, HOUR + 600), SCANNER, workstation(np.arange(600)), 445)
    return office(path, scan, t.flows(t.every(240), HOST, PEER, 443, 500, 900), rows=1000)
