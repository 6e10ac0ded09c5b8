"""Time and memory at the size of CICIDS-17-18, on simulated rows.

python benchmarks/scale.py preparation [ROWS]   19 million raw rows, from clean to encode
python benchmarks/scale.py training [ROWS]      15 million encoded rows, under a limit of 8 GB; Linux only
"""

import resource
import sys
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measure import Cost, new_project, stages, total

from nidsline.features import arrays
from nidsline.project.folder import Project
from nidsline.project.settings import BUILT_IN_CODE

LIMIT = 8 * 10**9
MODELS = {"dnn": {"epochs": 1}, "boosted": {"rounds": 2, "ratio_features": 0}}


def prepared(root: Path, rows: int) -> tuple[Project, dict[str, Cost]]:
    years = {"cicids2017": round(0.15 * rows), "cicids2018": round(0.85 * rows)}
    wiring = {"split": "both", "train_on": "both", "code": BUILT_IN_CODE}
    project = new_project(
        root,
        simulated={year: {"rows": count} for year, count in years.items()},
        datasets={year: {"source": f"data/simulated/{year}"} for year in years},
        merges={"both": {"first": "cicids2017", "second": "cicids2018"}},
        splits={"both": {"dataset": "both", "labels": "attack", "include": ["dst_port"]}},
        experiments={model: {"model": model, **wiring, **settings} for model, settings in MODELS.items()},
    )
    stages(root, *(f"simulate {year}" for year in years))
    names = [f"{kind} {year}" for year in years for kind in ("clean", "validate")]
    names += [f"{kind} both" for kind in ("merge", "validate", "split", "encode")]
    return project, {name: stages(root, name) for name in names}


def preparation(root: Path, rows: int = 19_000_000) -> None:
    _, costs = prepared(root, rows)
    for name, cost in (costs | {"all": total(costs.values())}).items():
        print(f"{name:<22}{cost}")


def training(root: Path, rows: int = 15_000_000) -> None:
    """A small simulation's encoded rows are repeated. A peak counts mapped pages, which can be dropped."""
    project, _ = prepared(root, 50_000)
    few = arrays.read(folder := project.encoded("both") / "train")
    x, copies = np.array(few.x), -(-rows // len(few.y))
    arrays.gather(repeat(x, copies), x.shape[1], np.tile(few.y, copies), (0,), folder)
    print(f"{copies * len(x):,} rows of {x.shape[1]} columns in {few.y.max() + 1} classes")
    resource.setrlimit(resource.RLIMIT_DATA, (LIMIT, LIMIT))  # all that is allocated, but not mapped files
    for model in MODELS:
        print(f"{model:<10}{stages(root, f'train {model}')}", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        {"preparation": preparation, "training": training}[sys.argv[1]](
            Path(scratch), *map(int, sys.argv[2:])
        )
