"""The API and Python beside the command, on data that no speed was tuned on.

The server and this process have their libraries loaded, as they would for any call but the first.
"""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import pandas as pd
import requests
from measure import Row, in_turns, measure, new_project, real_data, timed, write_repeated

import nidsline
from nidsline.project.dvc import environment


@contextmanager
def serving(root: Path, *model: str) -> Iterator[str]:
    command = ["nids", "serve", *model, "--port", "0"]
    with subprocess.Popen(command, cwd=root, env=environment(), stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def upload(url: str, path: Path) -> None:
    requests.post(url, files={"file": (path.name, path.read_bytes())}).raise_for_status()


def rows(root: Path) -> Iterator[Row]:
    new_project(root)
    nids, file, seeds = partial(measure, "nids", cwd=root), root / "in.csv", count()
    unsw, project = real_data() / "unsw-nb15/UNSW_NB15_testing-set.csv.gz", nidsline.open_project(root)
    nids("data", "add", "unsw-nb15", unsw)
    nids("train", "trees", "--dataset", "unsw-nb15")

    for size in (2_000, 80_000):
        nids("train", "net", "--dataset", "unsw-nb15", "--model", "dnn", "--set", f"max_rows={size}")
        command, python = in_turns(
            lambda: nids("train", "net", "--set", f"seed={next(seeds) + 1}"),
            partial(timed, lambda: project.train("net", seed=next(seeds) + 1)),
        )
        yield Row("Training `dnn`, in Python", f"{size:,} rows", python, command)

    model = nidsline.load(root / "models/trees")
    with serving(root, "trees") as url:
        for size in (1_000, 300_000):
            write_repeated(unsw, size, file, header=True)
            command, api, python = in_turns(
                partial(nids, "score", "trees", file, "--output", "out.csv"),
                partial(timed, partial(upload, f"{url}score", file)),
                partial(timed, partial(model.score, pd.read_csv(file))),
            )
            yield Row("Scoring, by the API", f"{size:,} rows", api, command)
            yield Row("Scoring a pandas frame", f"{size:,} rows", python, command)

    with serving(root) as url:
        for size in (5_000, 550_000):
            write_repeated(real_data() / "ctu-13/capture20110816.binetflow.gz", size, file, header=True)
            command, api = in_turns(
                partial(nids, "incidents", file, "--to", "jsonl"),
                partial(timed, partial(upload, f"{url}incidents", file)),
            )
            yield Row("Incidents, by the API", f"{size:,} flows", api, command)
