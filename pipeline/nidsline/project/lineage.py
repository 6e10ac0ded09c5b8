"""Each stage's output carries `lineage.json`: every step that led to it, its own last.

A step has `stage`, `name`, `settings`, `inputs` and `output` (paths with their SHA-256), `code`, `versions`,
`simulated`, `rows`, and what the stage found.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from nidsline.digests import combined, digests
from nidsline.files import finished_folder, read_json, write_json
from nidsline.project.fingerprints import code_digests
from nidsline.project.folder import Project

FILE = "lineage.json"
RECORDS = (FILE, "run.json", "seal.sha256")  # they describe an output, and are not part of its hash
LIBRARIES = {
    "great_expectations": "great-expectations",
    "imblearn": "imbalanced-learn",
    "nidsline": "nidsline",
    "numpy": "numpy",
    "polars": "polars",
    "sklearn": "scikit-learn",
}

Step = dict[str, Any]


def read(folder: Path) -> list[Step]:
    return read_json(folder / FILE)


def latest(steps: Sequence[Step], *stages: str) -> Step:
    return next(step for step in reversed(steps) if step["stage"] in stages)


def content_digest(path: Path) -> str:
    return combined({name: digest for name, digest in digests(path).items() if name not in RECORDS})


def versions() -> dict[str, str]:
    """Of the libraries that this process has used."""
    found = {package: version(package) for module, package in LIBRARIES.items() if module in sys.modules}
    builds: dict[str, str] = {
        name: str(sys.modules[name].__version__) for name in ("torch", "xgboost") if name in sys.modules
    }
    return {"python": sys.version.split()[0], **found, **builds}


@dataclass
class Output:
    """A stage's output in the making. The stage writes into `folder`, and adds what it finds to `step`."""

    folder: Path
    step: Step
    earlier: list[Step] = field(default_factory=list)


def begin(
    stage: str,
    name: str,
    settings: BaseModel | Mapping[str, Any],
    parents: Iterable[Sequence[Step]],
) -> tuple[list[Step], Step]:
    """The steps so far, and the start of this stage's own."""
    parents = list(parents)
    earlier = list({(step["stage"], step["name"]): step for steps in parents for step in steps}.values())
    return earlier, {
        "stage": stage,
        "name": name,
        "settings": settings.model_dump() if isinstance(settings, BaseModel) else dict(settings),
        "simulated": any(step["simulated"] for step in earlier),
        "inputs": {path: digest for steps in parents for path, digest in steps[-1]["output"].items()},
        "code": code_digests(stage),
    }


@contextmanager
def output(
    project: Project,
    stage: str,
    name: str,
    settings: BaseModel | Mapping[str, Any],
    parents: Iterable[Path],
    path: Path,
    finish: Callable[[Path], None] = lambda folder: None,
) -> Iterator[Output]:
    """Build the folder `path` from the outputs `parents`. It appears whole, with lineage, or not at all."""
    earlier, step = begin(stage, name, settings, map(read, parents))
    with finished_folder(path) as folder:
        made = Output(folder, step, earlier)
        yield made
        step["output"] = {path.relative_to(project.root).as_posix(): content_digest(folder)}
        step["versions"] = versions()
        write_json(folder / FILE, [*made.earlier, step])
        finish(folder)
