"""The commands that have a time limit and no peer."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from measure import HERE, Row, in_turns, measure, real_data, write_repeated

CHECKOUT = (
    "Makefile",
    ".python-version",
    "pyproject.toml",
    "constraints.txt",
    "dvc.yaml",
    "params.yaml",
    ".dvcignore",
    ".gitignore",
)


def rows(root: Path) -> Iterator[Row]:
    shutil.copytree(HERE.parent / "pipeline", root / "pipeline")
    (root / ".dvc").mkdir()
    for name in (*CHECKOUT, ".dvc/config", ".dvc/.gitignore"):
        shutil.copy2(HERE.parent / name, root / name)
    (root / ".venv").symlink_to(HERE.parent / ".venv")
    write_repeated(real_data() / "cicids2017/week_sample.csv.gz", 5_000, root / "small.csv", header=True)
    yield Row("`make run` after installation", "simulations", measure("make", "run", cwd=root), goal=90)
    for command, given, goal in (
        ("nids --help", "", 0.4),
        ("nids inspect small.csv", "5,000 rows", 1),
        ("dvc repro", "nothing to do", 5),
    ):
        [cost] = in_turns(lambda command=command: measure(*command.split(), cwd=root))
        yield Row(f"`{command}`", given, cost, goal=goal)
