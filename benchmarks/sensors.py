"""Train `boosted` on one sensor's traffic and test it on another's. NIDSLINE_DATA names the real data."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import measure, new_project

from nidsline.files import read_json

DATASETS = {
    "iot-23": "sensors/iot23-conn.log.labeled.gz",
    "ctu-sme-11": "sensors/ctu-sme-11-conn.log.labeled.gz",
    "nf-bot-iot": "sensors/nf-bot-iot-v2-sample.csv.gz",
    "unsw-nb15": "unsw-nb15",
    "cicids2018": "cicids2018",
}

with TemporaryDirectory() as scratch:
    project = new_project(Path(scratch))
    for name, path in DATASETS.items():
        measure(
            "nids", "data", "add", name, Path(os.environ["NIDSLINE_DATA"], path).resolve(), cwd=project.root
        )
    for trained in DATASETS:
        for tested in DATASETS:
            options = ["--dataset", trained, "--set", "features=common", "--set", "labels=binary"]
            options += [] if tested == trained else ["--test-on", tested]
            measure("nids", "train", f"{trained}-on-{tested}", *options, "--no-run", cwd=project.root)
    measure("nids", "run", cwd=project.root)
    print("| Trained on | Tested on " + " | ".join(DATASETS) + " |\n|---|" + "---:|" * len(DATASETS))
    for trained in DATASETS:
        scores = (read_json(project.metrics(f"{trained}-on-{tested}")) for tested in DATASETS)
        cells = (f"{each['detection_rate']:.1%} / {each['false_positive_rate']:.1%}" for each in scores)
        print(f"| {trained} | {' | '.join(cells)} |")
