"""`nids data fetch`, in this process, so that the catalog can have a made-up publication."""

import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import pytest
from typer.testing import CliRunner

from nidsline.cli import application
from nidsline.data import catalog
from nidsline.errors import UserError
from nidsline.project.folder import Project
from support import simulated

TRAIN, TEST = "KDDTrain+.txt", "KDDTest+.txt"


class Mirror(BaseHTTPRequestHandler):
    """Each of the server's `faults` spoils one answer: a status, a length to stop at, or another body."""

    def do_GET(self):
        fault = self.server.faults.pop(0) if self.server.faults else None
        content, asked = (
            self.server.files[unquote(self.path[1:])],
            int(self.headers.get("Range", "bytes=0-")[6:-1]),
        )
        start = asked if self.server.ranges and not isinstance(fault, bytes) else 0
        content = fault if isinstance(fault, bytes) else content[start:]
        self.server.asked.append(asked)
        self.send_response(503 if fault == "busy" else 206 if start else 200)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content[: fault if isinstance(fault, int) else None])


@pytest.fixture
def mirror(tmp_path, empty, monkeypatch):
    simulated(tmp_path / "raw", rows=3000)
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files = {name: (tmp_path / "raw" / name).read_bytes() for name in (TRAIN, TEST)}
        server.asked, server.faults, server.ranges = [], [], True
        files = [
            catalog.File(n, hashlib.sha256(c).hexdigest(), test=n == TEST) for n, c in server.files.items()
        ]
        url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setitem(
            catalog.CATALOG, "nsl-kdd", replace(catalog.CATALOG["nsl-kdd"], files=files, url=url)
        )
        monkeypatch.setattr("nidsline.data.fetch.PAUSES", (0, 0, None))
        monkeypatch.chdir(empty.root)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def nids(*arguments):
    return CliRunner().invoke(application(), list(map(str, arguments)), catch_exceptions=False).stdout


def fetch(*options):
    nids("data", "fetch", "nsl-kdd", *options)
    return {path.name: path.read_bytes() for path in Project.find().raw("nsl-kdd").iterdir()}


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_is_retried_and_resumes(mirror, ranges):
    mirror.faults, mirror.ranges = [150_000, "busy"], ranges
    assert fetch() == fetch() == mirror.files
    assert len(mirror.asked) == 4 and mirror.asked[2] > 100_000
    assert Project.find().params().datasets["nsl-kdd"].test == [TEST]


@pytest.mark.parametrize("body", [b"\n<!DOCTYPE html><p>Log in", b"Quota exceeded"])
def test_a_page_in_place_of_the_file_leaves_the_partial_download(mirror, body):
    mirror.faults = [150_000, "busy", "busy", body]
    with pytest.raises(UserError, match="again to resume"):
        fetch()
    with pytest.raises(UserError, match=r"a web page|published sha256"):
        fetch()
    assert fetch() == mirror.files
    assert mirror.asked[4] > 100_000


def test_a_file_that_exists_is_checked(mirror, empty):
    fetch()
    (empty.root / "data/raw/nsl-kdd" / TEST).write_bytes(mirror.files[TEST][:5000])
    assert fetch() == mirror.files
    assert len(mirror.asked) == 3


def test_each_file_needs_its_own_checksum(mirror):
    right = dict(mirror.files)
    mirror.files[TEST] = right[TRAIN]
    with pytest.raises(UserError, match=r"KDDTest\+.txt does not have its published sha256"):
        fetch()
    assert not Project.find().params().datasets
    mirror.files[TRAIN] = right[TEST]  # the names are swapped
    assert fetch() == right


@pytest.mark.parametrize("spelled", [str, lambda path: path.as_uri()])
def test_a_mirror_can_be_a_folder(mirror, tmp_path, spelled):
    assert fetch("--mirror", spelled(tmp_path / "raw")) == mirror.files
    assert not mirror.asked


def test_a_gated_set_says_where_to_ask(empty):
    message = empty.nids("data", "fetch", "cicids2017", ok=False).stderr
    assert "unb.ca" in message and "nids data add cicids2017 PATH" in message


def test_an_official_file_is_known_by_its_checksum_under_any_name(mirror, tmp_path):
    renamed = (tmp_path / "raw" / TEST).rename(tmp_path / "renamed.csv")
    assert "renamed.csv: the official NSL-KDD, KDDTest+.txt" in nids("data", "add", "mine", renamed)
    assert Project.find().params().datasets["mine"].test == ["renamed.csv"]
