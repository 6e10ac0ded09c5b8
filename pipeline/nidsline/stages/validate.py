from collections import deque
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nidsline.accounting import RowCounts
from nidsline.data import leaks, parts, profile
from nidsline.data.validate import validate, write_rejected
from nidsline.digests import file_digest
from nidsline.errors import UserError
from nidsline.files import atomic_folder, remove, write_json
from nidsline.formats import table
from nidsline.lineage.recording import recording
from nidsline.lineage.steps import FILE, DataStep, Lineage, Step
from nidsline.project.folder import Project
from nidsline.project.stamps import stamps

SHOWN = 4


def run(project: Project, name: str) -> None:
    clean, suites = project.clean(name), project.suites(name)
    lineage = Lineage.read(clean)
    data = lineage.latest(DataStep)
    result = _checked(clean, data, suites)
    if failures := result["failures"]:
        with atomic_folder(project.failed(name)) as folder:
            _save(result | {"stamps": stamps(project.root, [*lineage.sources, *suites])}, clean, folder)
            write_json(folder / FILE, lineage.dump())
        opening = f"The dataset '{name}' failed validation. For its page in the report, run `nids results`."
        more = [f"...and {len(failures) - SHOWN} more."] if failures[SHOWN:] else []
        raise UserError("\n".join([opening, *failures[:SHOWN], *more]))
    step = Step(stage="validate", name=name, rows=RowCounts(kept=data.rows.kept))
    step.versions = {"great-expectations": version("great-expectations")}
    step.settings = {path.name: file_digest(path) for path in suites}
    with recording(project, project.validated(name), step, [lineage]) as folder:
        _save(result, clean, folder)
    remove(project.failed(name))


def _checked(clean: Path, data: DataStep, suites: list[Path]) -> dict[str, Any]:
    """A refusal is a failure like any other."""
    format, keep, rows = data.row_format(), data.settings.get("keep", ()), clean / "rows"
    result: dict[str, Any] = {"checks": [], "oddities": []}
    try:
        if data.stage == "clean" and (names := profile.categories(format, keep)):
            deque(profile.within_limit(parts.read(rows, names), format, names), maxlen=0)
        result = validate(clean, data, suites)
        if data.stage == "clean" and data.format == table.NAME and not result["failures"]:
            leaks.refuse_label_leakage(parts.read(rows), format, keep)
    except UserError as error:
        result["failures"] = [str(error)]
    return result


def _save(result: dict[str, Any], clean: Path, folder: Path) -> None:
    examples = write_rejected(clean, folder / "rejected.csv")
    write_json(folder / "validation.json", result | {"rejected": examples})
