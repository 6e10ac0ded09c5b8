"""Making a project from the installed package."""

import shutil
import subprocess
import sys
from pathlib import Path

from nidsline.errors import UserError
from nidsline.files import write_file
from nidsline.project.dvc import environment
from nidsline.project.folder import IGNORE_FILES, SECTIONS, SHIPPED, Project

FILES = ("dvc.yaml", *IGNORE_FILES)
HEADING = "# `dvc repro` runs what this file describes. `nids data add` and `nids train` add to it.\n"


def create(root: Path, empty: bool) -> Project:
    if taken := [name for name in (*FILES, "flows", "params.yaml") if (root / name).exists()]:
        raise UserError(f"{root} already has {taken[0]}. Choose a new folder.")
    if not shutil.which("git"):
        raise UserError("A project needs git, which is not on the PATH. Install it.")
    root.mkdir(parents=True, exist_ok=True)
    project = Project(root.resolve())
    subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
    subprocess.run([sys.executable, "-m", "dvc", "init", "--quiet"], cwd=root, env=environment(), check=True)
    (root / ".dvc/config").write_text("[core]\n    analytics = false\n    check_update = false\n")
    for name in FILES:
        shutil.copyfile(SHIPPED / name, root / name)
    shutil.copytree(SHIPPED / "flows", root / "flows", ignore=shutil.ignore_patterns("__pycache__"))
    with (root / ".gitignore").open("a") as ignored:
        ignored.write("\n# A link to the installed package, which `dvc repro` makes.\n/pipeline/nidsline\n")
    sections = "".join(f"{section}: {{}}\n" for section in SECTIONS)
    example = Path(__file__).with_name("params.yaml").read_text()
    write_file(project.params_file, HEADING + (sections if empty else example))
    project.restore()
    subprocess.run(["git", "add", *FILES, "flows", "params.yaml", ".dvc/config"], cwd=root, check=True)
    return project
