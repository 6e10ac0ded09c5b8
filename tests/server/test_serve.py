import gzip
import io
import shutil
import subprocess
from contextlib import contextmanager

import polars as pl
import pytest
import requests
from playwright.sync_api import expect, sync_playwright

import nidsline
from nidsline.project.dvc import environment
from nidsline.project.folder import Project
from nidsline.registry.registry import Registry
from support import fitted, run, simulated

HOSTILE = {"neptune": "<script>window.hacked=1</script>", "smurf": "=1+1"}


@contextmanager
def serving(model, *options):
    command = ["nids", "serve", str(model), "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment()) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    path = simulated(tmp_path_factory.mktemp("serve") / "raw", rows=2000)
    for label, hostile in HOSTILE.items():
        path.write_text(path.read_text().replace(label, hostile))
    fitted(path.parents[1])
    return path


@pytest.fixture(scope="module")
def url(traffic):
    with serving(traffic.parents[1] / "model", "--upload-limit", "1") as url:
        yield url


@pytest.fixture(scope="module")
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        expect.set_options(timeout=60_000)
        yield playwright.chromium.launch(executable_path=chromium).new_page()


def upload(url, content, **options):
    return requests.post(url, files={"file": ("traffic.txt", content)}, **options)


def test_the_api_gives_what_the_command_gives(url, traffic):
    served = pl.read_csv(upload(f"{url}score", gzip.compress(traffic.read_bytes())).content)
    command = pl.read_csv(io.StringIO(run("nids", "score", traffic.parents[1] / "model", traffic).stdout))
    assert served.drop("file").equals(command.drop("file"))
    assert "'=1+1" in served["label"]
    assert {"/score", "/summary", "/model"} <= requests.get(f"{url}openapi.json").json()["paths"].keys()


def test_bad_uploads_are_refused_with_the_cause(url, traffic):
    for content, status, cause in (
        (b"", 422, "traffic.txt is empty"),
        (b"x" * (2 << 20), 413, "limit is 1 MB"),
        (gzip.compress(traffic.read_bytes()[:500] * 60_000), 422, "unpacks to over 20 MB"),
    ):
        response = upload(f"{url}score", content)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True)
    assert requests.get(f"{url}model", headers={"Host": "elsewhere.example"}).status_code == 400


def test_a_page_of_another_site_cannot_post(url, traffic):
    file = {"file": ("flows.csv", traffic.read_bytes())}
    origins = {"http://elsewhere.example": 403, "null": 403, "http://127.0.0.1:1": 403, url.rstrip("/"): 200}
    assert {
        o: requests.post(f"{url}score", files=file, headers={"Origin": o}).status_code for o in origins
    } == origins


def test_beyond_loopback_needs_a_token():
    assert "needs a token" in run("nids", "serve", "no-model", "--host", "0.0.0.0", ok=False).stderr


def test_the_page_shows_alerts_and_keeps_labels_as_text(page, url, traffic):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(url)
    page.set_input_files("#file", traffic)
    expect(page.locator("#status")).to_contain_text("1,600 records")
    for label in HOSTILE.values():
        expect(page.locator("#counts")).to_contain_text(label)
    expect(page.locator("#alerts tr")).to_have_count(201)
    expect(page.locator("#chart .verdict")).to_have_count(400)
    assert page.evaluate("window.hacked") is None
    page.set_input_files("#file", {"name": "empty.csv", "mimeType": "text/csv", "buffer": b""})
    expect(page.locator("#status")).to_contain_text("empty.csv is empty")
    page.goto(f"{url}docs")
    expect(page.locator("main")).to_contain_text("POST /score")
    assert all(each.startswith(url) for each in asked)


def test_a_forecast_is_viewed_behind_a_token(page, tmp_path):
    fitted(
        tmp_path, "kdd99", 2000, "hrc", {"protocol": "temporal"}, epochs=1, look_back=20, classifier_epochs=1
    )
    [traffic] = (tmp_path / "raw").iterdir()
    with serving(tmp_path / "model", "--token", "secret") as url:
        assert upload(f"{url}score", b"x", headers={"Authorization": "Bearer wrong"}).status_code == 401
        page.goto(url)
        page.fill("#token", "secret")
        page.press("#token", "Enter")
        page.set_input_files("#file", traffic)
        expect(page.locator("#legend")).to_contain_text("forecast before the gate")
        expect(page.locator("#chart .score")).to_be_visible()


def test_every_file_of_a_request_is_scored_and_an_unknown_option_is_refused(url, traffic):
    files = [("file", (name, traffic.read_bytes())) for name in ("one.txt", "two.txt")]
    served = pl.read_csv(requests.post(f"{url}score", files=files).content)
    assert dict(served["file"].value_counts().rows()) == {"one.txt": 1600, "two.txt": 1600}
    assert upload(f"{url}score?alerts-only=true", traffic.read_bytes()).status_code == 422


def test_the_summary_has_alerts_of_every_label(url, traffic):
    found = upload(f"{url}summary", traffic.read_bytes()).json()
    assert {alert["label"] for alert in found["alerts"]} == found["labels"].keys() - {"Benign"}


def test_a_promotion_reaches_a_running_server(trained, traffic, monkeypatch):
    monkeypatch.chdir(trained.root)
    registry = Registry(Project(trained.root), "trees")
    with serving("trees") as url:
        before = requests.get(f"{url}model").json()["model"]
        with registry.changing():
            shutil.copytree(traffic.parents[1] / "model", place := registry.next_place())
            registry.decide("promoted", version=int(place.name), reasons=[])
        assert requests.get(f"{url}model").json()["model"] == nidsline.load(place).id != before
