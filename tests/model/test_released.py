import json

import pytest

import nidsline
from nidsline.digests import digests
from nidsline.model.storage import seal
from support import fitted

LATER = {1: ("cuda_graph", "pool_edges"), 2: ("pool_edges",)}  # the settings that each version lacks


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    "settings", [{"model": "dnn"}, {"model": "cbf-ids", "convolutions": 2, "pool_edges": False}]
)
def test_a_folder_of_an_earlier_format_scores_as_before(version, settings, tmp_path):
    expected = fitted(tmp_path, **settings, epochs=1).score(tmp_path / "raw").drop("model")
    folder = tmp_path / "model"
    stored = json.loads((folder / "model.json").read_text()) | {"format_version": version}
    stored["settings"] = {
        key: value for key, value in stored["settings"].items() if key not in LATER[version]
    }
    (folder / "model.json").write_text(json.dumps(stored))
    for name in ("seal.sha256", "checksums.json"):
        (folder / name).unlink()
    (folder / "checksums.json").write_text(json.dumps(digests(folder)))
    if version == 2:
        seal(folder)
    assert nidsline.load(folder).score(tmp_path / "raw").drop("model").equals(expected)
