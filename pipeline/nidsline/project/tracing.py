"""Reading lineage backwards, to the raw files, and checking that they are still what it says."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nidsline.digests import combined, digests, file_digest
from nidsline.errors import UserError
from nidsline.files import read_json
from nidsline.project import lineage
from nidsline.project.folder import PACKAGE, Project
from nidsline.project.lineage import Step

State = Literal["intact", "changed", "missing", "unchecked"]


@dataclass(frozen=True)
class Link:
    path: str
    state: State
    step: str  # the first to write or read it


def title(step: Step) -> str:
    return f"{step['stage']}@{step['name']}"


def chain(project: Project | None, model: Path) -> list[Step]:
    """The steps that made a model, and then its evaluation if the project has that."""
    try:
        steps = lineage.read(model)
        name, made = steps[-1]["name"], steps[-1]["output"]
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        raise UserError(f"{model} has no readable {lineage.FILE}. Copy the whole folder again.") from None
    if project and project.details(name).exists():
        evaluation = read_json(project.details(name))["lineage"][-1]
        if made.items() <= evaluation["inputs"].items():
            steps.append(evaluation)
    return steps


def verify(project: Project | None, model: Path, steps: list[Step]) -> list[Link]:
    """Rehash every file and folder of the chain. Away from its project, a model can only check itself."""
    own = lineage.latest(steps, "train", "retrain")["output"]
    outputs = {path for step in steps for path in step["output"]}
    claims: dict[str, list[tuple[str, str]]] = {}
    for step in steps:
        for path, digest in (step["inputs"] | step["output"]).items():
            claims.setdefault(path, []).append((title(step), digest))
    links = []
    for path, claimed in claims.items():
        place = model if path in own else project.root / path if project else None
        state: State = "unchecked" if place is None else "missing"
        if place and place.exists():
            found = lineage.content_digest(place) if path in outputs or place.is_dir() else file_digest(place)
            state = "intact" if all(found == digest for _, digest in claimed) else "changed"
        links.append(Link(path, state, claimed[0][0]))
    return links


def changed_code(steps: list[Step]) -> Iterator[str]:
    """The parts of nidsline that differ from those that ran. An upgrade breaks no link."""
    for path, digest in sorted({item for step in steps for item in step["code"].items()}):
        if not (PACKAGE / path).exists() or combined(digests(PACKAGE / path)) != digest:
            yield path
