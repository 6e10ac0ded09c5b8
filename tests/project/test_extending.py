"""The architecture page's toy format, sampler and model, each added by its module and its one line."""

import re
import shutil

import pytest

from nidsline.project.folder import PACKAGE, SHIPPED

EXAMPLE = re.compile(
    r"(?ms)^```python\n# (\S+)\. In (\S+), add (?:to (\w+): (.*?)|(\S+) to (\w+)\.)\n(.*?)^```"
)


@pytest.mark.slow
def test_the_examples_train_and_score(empty, tmp_path, monkeypatch):
    package = shutil.copytree(PACKAGE, tmp_path / "site/nidsline")
    (package / "shipped").mkdir()
    shutil.copy(SHIPPED / "dvc.yaml", package / "shipped")
    examples = EXAMPLE.findall((SHIPPED / "docs/architecture.md").read_text())
    assert len(examples) == 3
    for module, listing, table, entry, name, names, code in examples:
        (package / module).write_text(code)
        text = (package / listing).read_text()
        (package / listing).write_text(
            re.sub(rf"(?m)^({table or names} = .)$", rf"\1\n{entry or name},", text)
        )
    monkeypatch.setenv("PYTHONPATH", str(package.parent))

    rows = (
        f"10.0.0.{at % 9},{at + 900 * (at % 2)},{at % 7},red,{'worm' if at % 2 else 'normal'}\n"
        for at in range(200)
    )
    (tmp_path / "toys.csv").write_text("from,octets,hops,colour,label\n" + "".join(rows))
    assert "a toy log" in empty.nids("data", "add", "toys", tmp_path / "toys.csv").stdout
    empty.nids("train", "toy", "--dataset", "toys", "--sampler", "toy", "--model", "toy")
    assert empty.json("reports/metrics/toy.json")["accuracy"] > 0.9
    assert "undersampled" in empty.nids("lineage", "toy").stdout
    assert empty.nids("score", "toy", tmp_path / "toys.csv").stdout.count("worm") > 90
