"""Raw CSV to validated, split and encoded rows, beside pandas and scikit-learn."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import Row, in_turns, measure, new_project, peer, real_data, stages, write_repeated

STAGES = ("clean cic", "validate cic", "split cic", "encode cic")


def rows(root: Path) -> Iterator[Row]:
    new_project(
        root, datasets={"cic": {"source": "raw"}}, splits={"cic": {"dataset": "cic", "protocol": "random"}}
    )
    for size, goal in ((60_000, None), (2_800_000, 3)):
        write_repeated(real_data() / "cicids2017/week_sample.csv.gz", size, root / "raw/cic.csv", header=True)
        ours, theirs = in_turns(
            partial(stages, root, *STAGES), partial(peer, "pandas_prepare.py", "raw/cic.csv", cwd=root)
        )
        memory = ours.gigabytes / theirs.gigabytes
        remark, holds = f"{memory:.0%} of the memory", not goal or memory <= 0.25
        yield Row("Raw CSV to encoded", f"{size:,} rows", ours, theirs, goal, remark, holds)
    versioned = measure("dvc", "repro", "encode@cic", cwd=root)
    yield Row(
        "The same by `dvc repro`",
        f"{size:,} rows",
        versioned,
        theirs,
        remark="also hashes and caches every file",
    )
