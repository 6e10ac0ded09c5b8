from collections import deque

from nidsline.accounting import RowCounts
from nidsline.data import leaks, parts, profile
from nidsline.data.validate import validate
from nidsline.digests import file_digest
from nidsline.errors import UserError
from nidsline.files import write_json
from nidsline.formats import table
from nidsline.lineage.recording import recording
from nidsline.lineage.steps import DataStep, Lineage, Step
from nidsline.project.folder import Project

SHOWN = 4


def run(project: Project, name: str) -> None:
    lineage, rows = Lineage.read(project.clean(name)), project.clean(name) / "rows"
    data = lineage.latest(DataStep)
    format, keep = data.row_format(), data.settings.get("keep", ())
    if data.stage == "clean" and (names := profile.categories(format, keep)):
        deque(profile.within_limit(parts.read(rows, names), format, names), maxlen=0)
    result = validate(project.clean(name), data, suites := project.suites(name))
    if failures := result["failures"]:
        more = [f"...and {len(failures) - SHOWN} more."] if failures[SHOWN:] else []
        raise UserError("\n".join([f"The dataset '{name}' failed validation.", *failures[:SHOWN], *more]))
    if data.stage == "clean" and data.format == table.NAME:
        leaks.refuse_label_leakage(parts.read(rows), format, keep)
    step = Step(stage="validate", name=name, rows=RowCounts(kept=data.rows.kept))
    step.settings = {path.name: file_digest(path) for path in suites}
    with recording(project, project.validated(name), step, [lineage]) as folder:
        write_json(folder / "validation.json", result)
