"""python -m study DATA     run or resume the study, then rewrite reports/real/ and docs/results.md
python -m study --page   rewrite docs/results.md alone"""

import sys
from pathlib import Path

from nidsline.errors import UserError
from study import PAGE, RECORDS, ROOT, page, project, records

if len(sys.argv) != 2 or not sys.argv[1]:
    sys.exit(f"Name the folder of raw files: make results NIDSLINE_DATA=DIR\n\n{__doc__}")
try:
    if sys.argv[1] != "--page":
        project.run(study := project.prepare(ROOT / ".study", Path(sys.argv[1])))
        records.save(study, RECORDS)
    PAGE.write_text(page.render(records.load(RECORDS)), encoding="utf-8")
except UserError as error:
    sys.exit(str(error))
