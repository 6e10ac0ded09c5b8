"""Bringing the files that an earlier release put in a project up to date, and keeping the user's edits."""

from typing import Any

from nidsline.files import finished
from nidsline.project.folder import IGNORE_FILES, SHIPPED, Project, dump_yaml, load_yaml
from nidsline.terminal import say

FIRST_RUN = 'env PATH="$PATH:.venv/bin" nids stage'


def upgrade(project: Project) -> None:
    """dvc.yaml is written last, as its revision says whether this has been done."""
    for name in IGNORE_FILES:
        own = (project.root / name).read_text() if (project.root / name).exists() else ""
        patterns = (line for line in (SHIPPED / name).read_text().splitlines() if not line.startswith("#"))
        if missing := [line for line in patterns if line and line not in own.splitlines()]:
            _write(project, name, "\n".join([own, *missing, ""]))
    own, shipped = (
        load_yaml((folder / "dvc.yaml").read_text(encoding="utf-8"), "dvc.yaml", comments=True)
        for folder in (project.root, SHIPPED)
    )
    _upgrade_variables(own["vars"], shipped["vars"])
    _upgrade_stages(own["stages"], shipped["stages"])
    _write(project, "dvc.yaml", dump_yaml(own))
    say("Brought dvc.yaml up to date with this release of nidsline. Commit it.")


def _upgrade_variables(own: list[Any], shipped: list[Any]) -> None:
    """A variable that the user has set to something else stays so."""
    for entry in shipped:
        [(name, value)] = entry.items()
        present = next((each for each in own if isinstance(each, dict) and name in each), None)
        if present is None:
            own.append({name: value})
        elif present[name] == FIRST_RUN:
            present[name] = value


def _upgrade_stages(own: Any, shipped: Any) -> None:
    """The lists of source files give way to fingerprints."""
    own.insert(0, "fingerprint", shipped["fingerprint"])
    for name in own.keys() & shipped.keys():
        stage, model = (each[name].get("do", each[name]) for each in (own, shipped))
        if "deps" in stage:
            added = [path for path in stage["deps"] if not path.startswith("${src}/")]
            stage["deps"] = list(dict.fromkeys([*model["deps"], *added]))


def _write(project: Project, name: str, text: str) -> None:
    with finished(project.root / name) as partial:
        partial.write_text(text, encoding="utf-8")
