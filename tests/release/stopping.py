"""Running `nids` with an accident waiting for it.

Each run is forked from a process that has the libraries imported, as they take longer than the stages.
A run that reaches for the network fails.
"""

import multiprocessing
import os
import resource
import signal
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    "polars pyarrow.parquet torch xgboost imblearn great_expectations typer ruamel.yaml".split()
)
WRITING = os.O_WRONLY | os.O_RDWR


@dataclass
class Ended:
    status: int
    said: str


def nids(root, *arguments, room=None, send=None, at=0):
    """`room` is the most bytes that a file can take. The signal `send` comes before change number `at`."""
    reader, writer = PROCESSES.Pipe(duplex=False)
    process = PROCESSES.Process(target=_main, args=(root, arguments, room, send, at, writer))
    process.start()
    writer.close()
    with reader, os.fdopen(reader.fileno(), closefd=False) as messages:
        said = messages.read()
    process.join()
    return Ended(process.exitcode, said)


def _main(root, arguments, room, send, at, writer):
    from nidsline.cli import main

    os.chdir(root)
    os.dup2(writer.fileno(), 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
    sys.argv, sys.dont_write_bytecode = ["nids", *map(str, arguments)], True
    tempfile.gettempdir()
    if room is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    sys.addaudithook(_offline)
    if send:
        sys.addaudithook(_trap(Path(root), send, at))
    main()


def _offline(event, details):
    """End at once, as a library could swallow an exception."""
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        print(f"It used the network: {event}{details}", file=sys.stderr, flush=True)
        os._exit(99)


def _trap(root, send, at):
    def hook(event, details):
        nonlocal at
        changes = event in ("os.rename", "shutil.rmtree") or (event == "open" and details[2] & WRITING)
        if changes and Path(str(details[0])).is_relative_to(root) and (at := at - 1) == -1:
            os.kill(os.getpid(), send)

    return hook
