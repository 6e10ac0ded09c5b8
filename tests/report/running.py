"""Running a project's stages in this process, which spares each its start-up, and reading the report."""

import csv
from importlib import import_module

from nidsline.stages import report
from support import simulated

HOSTILE = ("<script>alert(1)</script>", "=1+1", r"\input{x}&50%_[$]")
LONG, CYRILLIC = "0123456789" * 9 + "abcdefghij", "Сканирование"


def run_stages(project):
    params = project.params()
    for stages, names in (
        (["simulate"], params.simulated),
        (["clean", "validate"], params.datasets),
        (["merge", "validate"], params.merges),
        (["split", "encode"], params.splits),
        (["resample"], params.resamples),
        (["train", "evaluate"], params.experiments),
        (["repeat"], params.repeats),
    ):
        for name in names:
            for stage in stages:
                import_module(f"nidsline.stages.{stage}").run(project, name)
    report.write(project)


def exported(project, path):
    """A table's CSV export, as rows by their first cell."""
    with (project.root / "reports/pages" / path).open(encoding="utf-8", newline="") as file:
        return {next(iter(row.values())): row for row in csv.DictReader(file)}


def page(project, path):
    return (project.root / "reports" / path).read_text(encoding="utf-8")


def add_damaged(project, name, lines):
    """A dataset of one file, in which these lines have a word for their first number."""
    file = simulated(project.raw(name), "nsl-kdd", 300)
    (project.raw(name) / "KDDTest+.txt").unlink()
    rows = enumerate(file.read_text().splitlines(keepends=True), 1)
    file.write_text("".join(f"oops{row}" if at in lines else row for at, row in rows))
    with project.edit() as document:
        document["datasets"][name] = {"source": f"data/raw/{name}", "format": "nsl-kdd"}
