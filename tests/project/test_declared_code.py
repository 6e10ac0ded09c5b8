"""A stage reruns when its code changes only if dvc.yaml lists that code."""

import ast

import pytest

from nidsline.project.create import SHIPPED
from nidsline.project.folder import PACKAGE, load_yaml

STAGES = load_yaml((SHIPPED / "dvc.yaml").read_text())["stages"]
# They keep the books and check settings. Listing them would clean every dataset again after any such edit.
BOOKKEEPING = (
    "project/",
    "accounting.py",
    "digests.py",
    "errors.py",
    "files.py",
    "parallel.py",
    "process.py",
    "terminal.py",
)


def imported(path):
    """The files of the package that this one imports, wherever in it the import stands."""
    for node in ast.walk(ast.parse((PACKAGE / path).read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("nidsline"):
            for name in node.names:
                parts = [*node.module.split(".")[1:], name.name]
                stems = ("/".join(parts), "/".join(parts[:-1]))
                files = (f"{stem}{ending}" for stem in stems for ending in (".py", "/__init__.py"))
                yield next(file for file in files if (PACKAGE / file).is_file())


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_lists_what_its_module_imports(stage):
    definition = STAGES[stage].get("do", STAGES[stage])
    declared = tuple(dep.removeprefix("${src}/") for dep in definition["deps"])
    module = f"stages/{definition['cmd'].split()[1]}.py"
    assert [file for file in (module, *imported(module)) if not file.startswith(declared + BOOKKEEPING)] == []
