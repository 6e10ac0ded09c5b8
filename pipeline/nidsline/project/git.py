"""What nidsline asks of git."""

import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from nidsline.project.folder import Project


def git(project: Project, *arguments: str) -> bytes | None:
    """Its output, or None if it fails."""
    done = subprocess.run(["git", *arguments], cwd=project.root, capture_output=True)
    return None if done.returncode else done.stdout


def words(project: Project, *arguments: str) -> list[str]:
    return (git(project, *arguments) or b"").decode().split()


def commit_of(project: Project, revision: str) -> str | None:
    found = words(project, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return found[0] if found else None


def keep_out_of_git(project: Project, paths: Iterable[Path]) -> None:
    """So that `git add --all` leaves out traffic that the user keeps in the working tree."""
    found = git(project, "rev-parse", "--show-toplevel", "--git-path", "info/exclude")
    if found is None:
        return
    top, exclude = (project.root / line for line in found.decode().splitlines())
    absolute = (path.parent.resolve() / path.name for path in paths)
    names = (path.relative_to(top).as_posix() for path in absolute if top in path.parents)
    patterns = ["/" + re.sub(r"([][*?\\ ])", r"\\\1", name).replace("\n", "?") for name in names]
    present = exclude.read_text(errors="surrogateescape").splitlines() if exclude.exists() else []
    if new := sorted(set(patterns) - set(present)):
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("a", errors="surrogateescape") as file:
            file.write("\n".join(["", *new, ""]))
