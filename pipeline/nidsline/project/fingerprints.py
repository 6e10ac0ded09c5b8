"""Which of nidsline's files a stage runs, found by following its imports, and their hashes."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from nidsline.digests import combined, digests
from nidsline.files import atomic_folder
from nidsline.project import plugin_links
from nidsline.project.folder import PACKAGE, Project

STAGE = "fingerprint"
# An import statement, or a name that is imported when it is needed, such as "nidsline.detectors.hrc:Hrc".
IMPORT = re.compile(r'from nidsline([\w.]*) import (\([^)]*\)|.*)|"nidsline([\w.]+):')
# These read settings and keep records, and compute no result. Nor do the modules outside any package.
BOOKKEEPING = ("project", "lineage")


def code_digests(module: str) -> dict[str, str]:
    """Of a module and all that it imports, by path within the package."""
    files, pending = set(), [PACKAGE / module]
    while pending:
        if (file := pending.pop()) not in files:
            files.add(file)
            pending += _imports(file)
    return {
        path.relative_to(PACKAGE).as_posix(): combined(digests(path))
        for path in sorted(files.union(*map(_data, files)))
    }


def write(project: Project) -> None:
    """A file for each stage, which dvc.yaml names as its dependency, and the links to the user's code."""
    plugin_links.write(project)
    stages = [path.stem for path in PACKAGE.glob("stages/[a-z]*.py") if path.stem != STAGE]
    wanted = {stage: f"{combined(code_digests(f'stages/{stage}.py'))}\n" for stage in stages}
    if wanted != {path.name: path.read_text() for path in project.fingerprints.glob("[a-z]*")}:
        with atomic_folder(project.fingerprints) as folder:
            for stage, fingerprint in wanted.items():
                (folder / stage).write_text(fingerprint)


@cache
def _imports(file: Path) -> list[Path]:
    names = []
    for module, listed, lazy in IMPORT.findall(file.read_text(encoding="utf-8")):
        names += [f"{module or lazy}.{name}" for name in re.split(r"\W+", listed)]
    return [path for name in names for path in _modules(name.strip(".").split("."))]


def _modules(parts: list[str]) -> Iterator[Path]:
    """The files that run when a dotted name is imported."""
    if parts[0] and parts[0] not in BOOKKEEPING and (PACKAGE / parts[0]).is_dir():
        for path in (PACKAGE.joinpath(*parts[:depth]) for depth in range(1, len(parts) + 1)):
            yield from filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py")))


def _data(file: Path) -> list[Path]:
    """The tables or templates beside a module that names them."""
    text = file.read_text(encoding="utf-8")
    return [path for kind in (".toml", "templates") if kind in text for path in file.parent.glob(f"*{kind}")]
