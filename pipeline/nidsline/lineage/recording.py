"""Writing a step's output with its lineage."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from nidsline.digests import combined, digests
from nidsline.files import atomic_folder, write_json
from nidsline.lineage.steps import FILE, Lineage, Step
from nidsline.project.fingerprints import code_digests
from nidsline.project.folder import Project

RECORDS = (FILE, "run.json", "seal.sha256")  # they describe an output, and are not part of its hash
LIBRARIES = {
    "imblearn": "imbalanced-learn",
    "nidsline": "nidsline",
    "numpy": "numpy",
    "polars": "polars",
    "sklearn": "scikit-learn",
}
NOT_STAGES = {"batch": "retraining/batches.py", "retrain": "retraining/challenger.py"}


def content_digest(path: Path) -> str:
    return combined({name: digest for name, digest in digests(path).items() if name not in RECORDS})


def versions() -> dict[str, str]:
    """Of the libraries that this process has used."""
    found = {package: version(package) for module, package in LIBRARIES.items() if module in sys.modules}
    found |= {lib: str(sys.modules[lib].__version__) for lib in ("torch", "xgboost") if lib in sys.modules}
    return {"python": sys.version.split()[0], **found}


def begin(step: Step, parents: Iterable[Lineage]) -> Lineage:
    """Enter what the step starts from. Returns the lineage that ends with it."""
    parents = list(parents)
    earlier = {each.title: each for parent in parents for each in parent}.values()
    step.simulated |= any(each.simulated for each in earlier)
    step.inputs = {path: digest for parent in parents for path, digest in parent[-1].output.items()}
    step.code = code_digests(NOT_STAGES.get(step.stage, f"stages/{step.stage}.py"))
    return Lineage([*earlier, step])


def end(project: Project, step: Step, outputs: dict[Path, Path]) -> None:
    """`outputs` maps each path that the step makes to where its content is now."""
    step.output = {p.relative_to(project.root).as_posix(): content_digest(now) for p, now in outputs.items()}
    step.versions = versions() | step.versions


@contextmanager
def recording(
    project: Project,
    path: Path,
    step: Step,
    parents: Iterable[Lineage] = (),
    finish: Callable[[Path], None] = lambda folder: None,
) -> Iterator[Path]:
    """Yield a folder to write in. It becomes `path` whole, with its lineage, or not at all."""
    lineage = begin(step, parents)
    with atomic_folder(path) as folder:
        yield folder
        end(project, step, {path: folder})
        write_json(folder / FILE, lineage.dump())
        finish(folder)
