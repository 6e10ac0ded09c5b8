"""Bringing the files that an earlier release put in a project up to date, and keeping the user's edits."""

import re
from typing import Any

from nidsline.files import write_file
from nidsline.project.folder import IGNORE_FILES, SHIPPED, Project, dump_yaml, load_yaml
from nidsline.terminal import say

FIRST_RUN = 'env PATH="$PATH:.venv/bin" nids stage'
MOVED = {  # modules that a project's flows import
    "nidsline.orchestration.retraining": "nidsline.retraining.run",
    "nidsline.project.registry": "nidsline.registry.registry",
}


def upgrade(project: Project) -> None:
    """dvc.yaml is written last, as its revision says whether this has been done."""
    for name in IGNORE_FILES:
        own = (project.root / name).read_text() if (project.root / name).exists() else ""
        patterns = (line for line in (SHIPPED / name).read_text().splitlines() if not line.startswith("#"))
        if missing := [line for line in patterns if line and line not in own.splitlines()]:
            write_file(project.root / name, "\n".join([own, *missing, ""]))
    for flow in project.root.glob("flows/*.py"):
        text = flow.read_text(encoding="utf-8")
        if any(old in text for old in MOVED):
            write_file(flow, re.sub("|".join(MOVED), lambda found: MOVED[found[0]], text))
    own, shipped = (
        load_yaml((folder / "dvc.yaml").read_text(encoding="utf-8"), "dvc.yaml", comments=True)
        for folder in (project.root, SHIPPED)
    )
    _upgrade_variables(own["vars"], shipped["vars"])
    _upgrade_stages(own["stages"], shipped["stages"])
    write_file(project.root / "dvc.yaml", dump_yaml(own))
    say("Brought dvc.yaml up to date with this release of nidsline. Commit it.")


def _upgrade_variables(own: list[Any], shipped: list[Any]) -> None:
    """A variable that the user has set to something else stays so."""
    entries = [entry for entry in own if isinstance(entry, dict)]
    own.extend(entry for entry in shipped if not any(entry.keys() & other.keys() for other in entries))
    for entry in entries:
        if "experiments" in entry:
            entry.setdefault("tunings", {})
        if entry.get("run") == FIRST_RUN:
            entry["run"] = shipped[0]["run"]
        if "nidsline_revision" in entry:
            entry.update(shipped[-1])


def _upgrade_stages(own: Any, shipped: Any) -> None:
    """The lists of source files give way to fingerprints, and `tune` is new."""
    if "tune" in own and "${run} tune" not in str(own["tune"]):
        own.insert(list(own).index("tune"), "my-tune", own.pop("tune"))
        say("Your stage `tune` in dvc.yaml is now `my-tune`, as nidsline has one of that name.")
    own.insert(0, "tune", shipped["tune"])
    own.insert(0, "fingerprint", shipped["fingerprint"])
    for name in own.keys() & shipped.keys():
        stage, model = (each[name].get("do", each[name]) for each in (own, shipped))
        if name == "report":
            stage["params"] = model["params"]
        if "deps" in stage:
            added = [path for path in stage["deps"] if not path.startswith("${src}/")]
            stage["deps"] = list(dict.fromkeys([*model["deps"], *added]))
