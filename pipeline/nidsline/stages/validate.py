from nidsline import formats
from nidsline.accounting import Rows
from nidsline.data import leaks, parts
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
        result = validate(project.clean(name), summary)
        if failures := result["failures"]:
            more = [f"...and {len(failures) - SHOWN} more."] * (len(failures) > SHOWN)
            raise UserError("\n".join([f"The dataset '{name}' failed validation.", *failures[:SHOWN], *more]))
        if summary["format"] == table.NAME and summary["stage"] == "clean":
            rows = parts.read(project.clean(name) / "rows")
            leaks.refuse_second_labels(rows, formats.restore(summary), summary["settings"]["keep"])
        write_json(out.folder / "validation.json", result)
        out.step["rows"] = Rows(summary["rows"]["kept"]).record()
