"""Reading lineage backwards, to the raw files, and checking that they are still what it says."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from nidsline.digests import combined, digests, file_digest
from nidsline.errors import UserError
from nidsline.lineage.recording import content_digest
from nidsline.lineage.snapshots import Snapshot
from nidsline.lineage.steps import FILE, Lineage, TrainStep, TuneStep
from nidsline.project.folder import PACKAGE

# "removed" is intact in `.removed`. "rebuilt" is the intact output of a later run of the same stage.
State = Literal["intact", "removed", "rebuilt", "changed", "missing", "unchecked"]


@dataclass(frozen=True)
class Link:
    path: str
    state: State
    step: str  # the first to write or read it


def chain(snapshot: Snapshot | None, model: Path) -> Lineage:
    """The steps that made a model, with its tuning and its evaluation if the project has them."""
    try:
        steps = Lineage.read(model)
        trained = steps.training
    except FileNotFoundError, ValueError, LookupError, TypeError:
        raise UserError(f"{model} has no readable {FILE}. Copy the whole folder again.") from None
    if snapshot and (tuned := next((step for step in steps.all(TrainStep) if step.tuned_from), None)):
        found = snapshot.tuning(str(tuned.tuned_from))
        if found and (tuning := TuneStep(**found["step"])).chose(tuned):
            steps.insert(steps.index(tuned), tuning)
    evaluated = snapshot.lineage(trained.name) if snapshot else None
    if evaluated and trained.output.items() <= evaluated[-1].inputs.items():
        steps.append(evaluated[-1])
    return steps


def verify(snapshot: Snapshot | None, model: Path, steps: Lineage) -> list[Link]:
    """Rehash every file and folder of the chain. Away from its project, a model can only check itself."""
    own = steps.training.output
    claims: dict[str, list[tuple[str, str]]] = {}
    for step in steps:
        for path, digest in (step.inputs | step.output).items():
            claims.setdefault(path, []).append((step.title, digest))
    outputs, links = {path for step in steps for path in step.output}, []
    for path, claimed in claims.items():
        digests, is_output = {digest for _, digest in claimed}, path in outputs
        state: State = "unchecked"
        if path in own:
            state = _state(model, digests, is_output)
        elif snapshot:
            state = _state_in_project(snapshot, path, digests, is_output)
        links.append(Link(path, state, claimed[0][0]))
    return links


def _state(place: Path, digests: set[str], is_output: bool) -> State:
    if not place.exists():
        return "missing"
    found = content_digest(place) if is_output or place.is_dir() else file_digest(place)
    return "intact" if digests == {found} else "changed"


def _state_in_project(snapshot: Snapshot, path: str, digests: set[str], is_output: bool) -> State:
    project = snapshot.project
    if (state := _state(place := project.root / path, digests, is_output)) == "intact":
        return state
    if snapshot.commit and not path.startswith("../"):
        with TemporaryDirectory(dir=project.scratch) as folder:
            snapshot.copy(place, copy := Path(folder, place.name))
            return _state(copy, digests, is_output)
    if any(_state(root / path, digests, is_output) == "intact" for root in project.removed.glob("*")):
        return "removed"
    if not path.startswith("data/batches/") and (place / FILE).is_file():
        with suppress(ValueError, LookupError, TypeError):
            if content_digest(place) == Lineage.read(place)[-1].output[path]:
                return "rebuilt"
    return state


def changed_code(steps: Lineage) -> Iterator[str]:
    """The parts of nidsline that differ from those that ran. An upgrade breaks no link."""
    for path, digest in sorted({item for step in steps for item in step.code.items()}):
        if not (PACKAGE / path).exists() or combined(digests(PACKAGE / path)) != digest:
            yield path
