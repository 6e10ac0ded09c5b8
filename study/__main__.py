"""python -m study DATA     run or resume the study, then rewrite reports/real/ and docs/results.md
python -m study --page   rewrite docs/results.md alone"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nidsline.errors import UserError
from study import PAGE, RECORDS, ROOT, design, incidents, page, project, records

FOLDER = ROOT / ".study"


def run(data: Path) -> None:
    project.check_folders(data, [*design.DATASETS, *incidents.FOLDERS])
    study = project.prepare(FOLDER, data, design.plans(design.EXPERIMENTS))
    with ThreadPoolExecutor(1) as beside:  # incidents take one core, and would leave the other idle
        found = beside.submit(incidents.record, data, study.scratch / records.INCIDENTS)
        project.run(study)
    records.save(records.take(study, design.EXPERIMENTS, design.COMPARISONS), found.result(), RECORDS)


if len(sys.argv) != 2 or not sys.argv[1]:
    sys.exit(f"Name the folder of raw files: make results NIDSLINE_DATA=DIR\n\n{__doc__}")
try:
    if sys.argv[1] != "--page":
        run(Path(sys.argv[1]).resolve())
    PAGE.write_text(page.render(*records.load(RECORDS)), encoding="utf-8")
except UserError as error:
    sys.exit(str(error))
