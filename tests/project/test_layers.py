"""Imports between the packages point down the table in docs/architecture.md."""

import ast
import re

from nidsline.project.folder import PACKAGE, SHIPPED


def test_no_package_imports_one_listed_before_it():
    table = (SHIPPED / "docs/architecture.md").read_text().split("| Layer |")[1].split("\n\n")[0]
    order = re.findall(r"`(\w+)`", table.partition("\n")[2])
    assert set(order) == {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    upward = [
        f"{path.relative_to(PACKAGE)} imports {target}"
        for at, package in enumerate(order)
        for path in (PACKAGE / package).glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("nidsline")
        for name in node.names
        if (target := f"{node.module}.{name.name}".split(".")[1]) in order[:at]
    ]
    assert upward == []
