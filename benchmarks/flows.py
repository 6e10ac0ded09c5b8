"""A flow against `dvc repro`, on copies of one project of small experiments.

    python benchmarks/flows.py [--experiments 24] [--rows 6000]

Both start from nothing, and the flow's time includes starting and stopping its Prefect server.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from itertools import cycle
from pathlib import Path

from nidsline.experiments import plans
from nidsline.project.create import create
from nidsline.project.dvc import environment

MODELS = (
    {"model": "boosted", "rounds": 30},
    {"model": "dnn", "epochs": 3},
    {"model": "random-forest", "trees": 30},
    {"model": "cnn", "epochs": 1},
)


def prepare(root: Path, count: int, rows: int) -> None:
    with create(root, empty=True).edit() as document:
        document["simulated"]["nsl-kdd"] = {"rows": rows}
        document["datasets"]["nsl-kdd"] = {"source": "data/simulated/nsl-kdd"}
        for seed, settings in zip(range(count), cycle(MODELS)):
            plan = plans.plan("nsl-kdd", "nsl-kdd", "fast", settings | {"seed": seed})
            plans.write(document, f"{settings['model']}-{seed}", plan)


def timed(root: Path, *command: str) -> float:
    variables = {key: value for key, value in environment().items() if key != "PREFECT_API_URL"}
    began = time.perf_counter()
    done = subprocess.run(command, cwd=root, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - began


def metrics(root: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in (root / "reports/metrics").iterdir()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, default=24)
    parser.add_argument("--rows", type=int, default=6_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        serial, parallel = Path(folder, "serial"), Path(folder, "parallel")
        prepare(serial, options.experiments, options.rows)
        shutil.copytree(serial, parallel, symlinks=True)
        flow, repro = timed(parallel, "nids", "run"), timed(serial, "dvc", "repro")
        timed(parallel, "dvc", "status", "--quiet")
        if len(metrics(serial)) != options.experiments or metrics(serial) != metrics(parallel):
            raise SystemExit("The flow's metrics differ from those of `dvc repro`.")
    print(f"{options.experiments} experiments on {options.rows:,} simulated rows, {os.cpu_count()} cores")
    print(f"dvc repro {repro:.1f} s, nids run {flow:.1f} s: {repro / flow:.2f} times as fast")
    print("The metrics are equal, and `dvc status` is clean.")


if __name__ == "__main__":
    main()
