"""The simulated CICIDS-17-18, from raw files to trained models, under a memory limit of 8 GB.

    python benchmarks/scale.py [ROWS]

The default of 21 million rows leaves 15 million to train on, and needs 25 GB of disk. Linux only.
"""

import resource
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import new_project, stages

from nidsline.files import read_json
from nidsline.project.settings import BUILT_IN_CODE

LIMIT = 8 * 10**9
MODELS = {"dnn": {"epochs": 1}, "boosted": {"rounds": 2, "ratio_features": 0}}

size = int(sys.argv[1]) if sys.argv[1:] else 21_000_000
years = {"cicids2017": round(0.15 * size), "cicids2018": round(0.85 * size)}
wiring = {"split": "both", "train_on": "both", "code": BUILT_IN_CODE}
with TemporaryDirectory() as scratch:
    project = new_project(
        root := Path(scratch),
        simulated={year: {"rows": count} for year, count in years.items()},
        datasets={year: {"source": f"data/simulated/{year}"} for year in years},
        merges={"both": {"first": "cicids2017", "second": "cicids2018"}},
        splits={"both": {"dataset": "both", "labels": "attack", "include": ["dst_port"]}},
        experiments={model: {"model": model, **wiring, **settings} for model, settings in MODELS.items()},
    )
    stages(root, *(f"simulate {year}" for year in years))
    print(f"{size:,} simulated rows. A peak counts the mapped pages that the system could drop.")
    for stage in (
        *(f"{kind} {year}" for year in years for kind in ("clean", "validate")),
        *(f"{kind} both" for kind in ("merge", "validate", "split", "encode")),
    ):
        print(f"{stage:<22}{stages(root, stage)}", flush=True)
    resource.setrlimit(resource.RLIMIT_DATA, (LIMIT, LIMIT))  # all that is allocated, but not mapped files
    for model in MODELS:
        cost = stages(root, f"train {model}")
        rows = read_json(project.model(model) / "run.json")["train_rows"]
        print(f"{f'train {model}':<22}{cost}, on {rows:,} rows", flush=True)
