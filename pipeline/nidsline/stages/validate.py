from collections import deque

from nidsline import formats
from nidsline.accounting import Rows
from nidsline.data import leaks, parts, profile
from nidsline.data.validate import validate
from nidsline.errors import UserError
from nidsline.files import write_json
from nidsline.formats import table
from nidsline.project import lineage
from nidsline.project.folder import Project

SHOWN = 4


def run(project: Project, name: str) -> None:
    with lineage.output(project, "validate", name, {}, [project.clean(name)], project.validated(name)) as out:
        summary = out.earlier[-1]
        format, rows = formats.restore(summary), project.clean(name) / "rows"
        if summary["stage"] == "clean" and (names := profile.categories(format, summary["settings"]["keep"])):
            deque(profile.within_limit(parts.read(rows, names), format, names), maxlen=0)
        result = validate(project.clean(name), summary)
        if failures := result["failures"]:
            more = [f"...and {len(failures) - SHOWN} more."] * (len(failures) > SHOWN)
            raise UserError("\n".join([f"The dataset '{name}' failed validation.", *failures[:SHOWN], *more]))
        if summary["format"] == table.NAME and summary["stage"] == "clean":
            leaks.refuse_second_labels(parts.read(rows), format, summary["settings"]["keep"])
        write_json(out.folder / "validation.json", result)
        out.step["rows"] = Rows(summary["rows"]["kept"]).record()
