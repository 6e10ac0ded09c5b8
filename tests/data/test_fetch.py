import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from nidsline.data import catalog
from nidsline.data.fetch import fetch
from nidsline.errors import UserError
from nidsline.project import datasets
from nidsline.project.folder import Project
from support import simulated


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        asked = int(self.headers.get("Range", "bytes=0-")[6:-1])
        start = asked if self.server.ranges else 0
        self.server.asked.append(asked)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(self.server.content) - start)
        self.end_headers()
        self.wfile.write(self.server.content[start : self.server.cut])


@pytest.fixture
def mirror(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.content, server.cut = simulated(tmp_path / "raw", rows=2000).read_bytes(), None
        server.asked, server.ranges, server.url = [], True, f"http://127.0.0.1:{server.server_port}/"
        file = catalog.File("KDDTest+.txt", hashlib.sha256(server.content).hexdigest(), test=True)
        server.publication = replace(catalog.CATALOG["nsl-kdd"], files=[file], url=server.url)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_resumes(mirror, tmp_path, ranges):
    mirror.cut, mirror.ranges = 150_000, ranges
    with pytest.raises(UserError, match="again to resume"):
        fetch(mirror.publication, tmp_path / "got")
    assert not (tmp_path / "got/KDDTest+.txt").exists()
    mirror.cut = None
    for _ in range(2):
        [path] = fetch(mirror.publication, tmp_path / "got")
    assert path.read_bytes() == mirror.content
    assert len(mirror.asked) == 2 and mirror.asked[1] > 100_000


def test_a_wrong_checksum_is_discarded(mirror, empty):
    done = empty.nids("data", "fetch", "nsl-kdd", "--mirror", mirror.url, ok=False)
    assert "does not have its published sha256" in done.stderr
    assert not list((empty.root / "data/raw/nsl-kdd").iterdir())


def test_a_gated_set_says_where_to_ask(empty):
    message = empty.nids("data", "fetch", "cicids2017", ok=False).stderr
    assert "unb.ca" in message and "nids data add cicids2017 PATH" in message


def test_a_fetched_file_is_versioned_and_known_by_its_checksum_under_any_name(
    mirror, empty, monkeypatch, capfd
):
    monkeypatch.setitem(catalog.CATALOG, "nsl-kdd", mirror.publication)
    project = Project(empty.root)
    [path] = fetch(mirror.publication, project.raw("mine"))
    added = datasets.add(project, "mine", [path.rename(path.with_name("renamed.csv"))])
    assert added.official == {"renamed.csv": "NSL-KDD, KDDTest+.txt"}
    assert project.params().datasets["mine"].test == ["renamed.csv"]
    assert (empty.root / "data/raw/mine.dvc").exists()
