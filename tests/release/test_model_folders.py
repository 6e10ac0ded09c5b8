"""A model folder is used only as it was written."""

import re
import shutil

import pytest

import nidsline
from nidsline.digests import file_digest
from nidsline.errors import UserError
from nidsline.files import read_json, write_json
from release.stopping import nids
from support import fitted


def flipped(content):
    at = len(content) // 2
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


DAMAGE = {
    "emptied": lambda content: b"",
    "halved": lambda content: content[: len(content) // 2],
    "a byte short": lambda content: content[:-1],
    "a line short": lambda content: content[content.find(b"\n") + 1 or 1 :],
    "a bit flipped": flipped,
    "added to": lambda content: content + b"\n",
}


@pytest.fixture(params=["trees", "net", "naive-bayes", "hrc"])
def folder(request, every_stage_once, tmp_path):
    if request.param == "hrc":
        settings = {"epochs": 1, "look_back": 5, "classifier_epochs": 1}
        fitted(tmp_path, "kdd99", 400, "hrc", {"protocol": "temporal"}, **settings)
    elif request.param == "naive-bayes":
        fitted(tmp_path, rows=300, model="naive-bayes")
    else:
        shutil.copytree(every_stage_once.root / "models" / request.param, tmp_path / "model")
    return tmp_path / "model"


def test_damage_to_any_file_is_named(folder):
    for file in [path for path in folder.rglob("*") if path.is_file()]:
        whole, name = file.read_bytes(), re.escape(file.relative_to(folder).as_posix())
        for damage in DAMAGE.values():
            file.write_bytes(damage(whole))
            with pytest.raises(UserError, match=f"not a whole model: {name} (has changed|is damaged)"):
                nidsline.load(folder)
        file.unlink()
        with pytest.raises(UserError, match=f"not a whole model: {name} is missing"):
            nidsline.load(folder)
        file.write_bytes(whole)
    (folder / ".DS_Store").touch()
    assert nidsline.load(folder).classes[0] == "Benign"
    (folder / "extra.pkl").touch()
    with pytest.raises(UserError, match=r"no part of the model: extra\.pkl"):
        nidsline.load(folder)


def edit(folder, **changes):
    """Change model.json, and its checksum to match."""
    write_json(folder / "model.json", read_json(folder / "model.json") | changes)
    checksums = read_json(folder / "checksums.json") | {"model.json": file_digest(folder / "model.json")}
    write_json(folder / "checksums.json", checksums)


def test_score_refuses_an_edit_that_the_checksums_were_made_to_match(every_stage):
    edit(every_stage.root / "models/trees", threshold=1.0)
    ended = nids(every_stage.root, "score", "trees", "data/simulated/a", "-o", "out.csv")
    assert ended.status == 1 and not (every_stage.root / "out.csv").exists()
    assert re.fullmatch(r"nids: .* checksums\.json has changed since training\. .*\n", ended.said)
