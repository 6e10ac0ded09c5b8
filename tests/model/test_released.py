import json

import nidsline
from nidsline.digests import digests
from support import fitted


def test_a_folder_of_format_version_1_scores_as_before(tmp_path):
    expected = fitted(tmp_path, model="dnn", epochs=1).score(tmp_path / "raw").drop("model")
    folder = tmp_path / "model"
    stored = json.loads((folder / "model.json").read_text()) | {"format_version": 1}
    del stored["settings"]["cuda_graph"]
    (folder / "model.json").write_text(json.dumps(stored))
    for name in ("seal.sha256", "checksums.json"):
        (folder / name).unlink()
    (folder / "checksums.json").write_text(json.dumps(digests(folder)))
    assert nidsline.load(folder).score(tmp_path / "raw").drop("model").equals(expected)
