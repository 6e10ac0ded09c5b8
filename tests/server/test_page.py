"""The page, in a real browser."""

import bz2
import shutil
import time
from itertools import count
from threading import Event

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import nidsline
from incidents import network
from incidents.network import HOST, PEER
from nidsline.project.folder import Project
from nidsline.registry.names import follow
from nidsline.registry.registry import Registry
from nidsline.server import app
from server.servers import HOSTILE, SCANNER, serving
from support import fitted


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        expect.set_options(timeout=60_000)
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """It must raise no error, and load nothing from elsewhere."""
    page, errors, asked = browser.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: asked.append(request.url))
    yield page
    page.close()
    assert errors == [] and all(each.startswith("http://127.0.0.1:") for each in asked)


def drop(page, *paths):
    """As from a file manager."""
    session, data = page.context.new_cdp_session(page), {"items": [], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        event = {"type": kind, "x": 200, "y": 200, "data": data | {"files": list(map(str, paths))}}
        session.send("Input.dispatchDragEvent", event)


def shown(page, url, *paths):
    page.goto(url)
    drop(page, *paths)
    expect(page.locator("#result")).to_be_visible()


def test_both_infected_hosts_are_shown_with_their_times_and_evidence(page, plain, log):
    shown(page, plain, log)
    expect(page.locator("#result h1")).to_have_text("2 hosts need attention")
    expect(page.locator(".host:not(.low) h2")).to_have_text([SCANNER, HOST])
    expect(page.locator(".when").first).to_contain_text("1 Mar 2024, 01:00")
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    for text in (PEER, "regular calls in a row", "under 16", "conn.log:", "started outside one"):
        expect(page.locator(".opened")).to_contain_text(text)
    expect(page.get_by_text("Mark as benign")).to_be_disabled()
    for width in (390, 1440):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_incidents_are_sorted_filtered_and_downloaded(page, plain, log):
    shown(page, plain, log)
    page.uncheck("[name=low]")
    page.select_option("[name=order]", "Latest first")
    expect(page.locator(".host h2")).to_have_text([HOST, SCANNER])
    page.fill("[type=search]", "445")
    expect(page.locator(".host h2")).to_have_text([SCANNER])
    page.get_by_role("button", name="Download").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert pl.read_csv(download.value.path())["host"].to_list() == [SCANNER]


def test_a_noisy_host_is_folded(page, plain, tmp_path):
    t = network.traffic()
    beacons = (t.flows(t.every(240), HOST, f"203.0.113.{n}", 443, 500, 900) for n in range(5))
    shown(page, plain, network.office(tmp_path / "conn.log", *beacons, rows=1000))
    own = page.locator(".host", has_text=HOST).locator(".incident")
    expect(own).to_have_count(3)
    page.get_by_text("Show 2 more").click()
    expect(own).to_have_count(5)


def test_verdicts_are_written_and_a_benign_incident_is_not_listed_again(page, log, tmp_path):
    with serving(project=Project(tmp_path)) as url:
        shown(page, url, log)
        scan, beacon = (page.locator(".incident", has_text=kind).first for kind in ("scan", "beacon"))
        scan.locator("summary").click()
        scan.get_by_text("Mark as benign").click()
        expect(page.locator("#result h1")).to_have_text("1 host needs attention")
        beacon.locator("summary").click()
        for name, outcome in (("=1+1", "cannot be a label"), ("Botnet", "feedback/_no-model.csv")):
            beacon.get_by_label("The attack's name").fill(name)
            page.keyboard.press("Enter")
            expect(beacon.locator("output")).to_contain_text(outcome)
        shown(page, url, log)
        expect(page.locator(".host:not(.low) h2")).to_have_text([HOST])
        expect(beacon).to_contain_text("Marked Botnet")
    assert set(pl.read_csv(Project(tmp_path).feedback(None))["label"]) == {"Benign", "Botnet"}


def test_three_files_or_their_folder_are_all_read_and_named(page, plain, log, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    paths = [shutil.copy(log, folder / name) for name in ("conn.log", "conn.log.1")]
    (packed := folder / "conn.log.2.bz2").write_bytes(bz2.compress(log.read_bytes()))
    shown(page, plain, *paths, packed)
    expect(page.locator(".files b")).to_have_text(["conn.log", "conn.log.1", packed.name])
    for name in ("README", *range(20)):
        (folder / f"{name}.md").write_text("The office's logs.")
    shown(page, plain, folder)
    expect(page.locator(".files b")).to_have_count(3)
    expect(page.locator(".warning")).to_contain_text("logs/README.md")
    expect(page.locator(".warning summary")).to_contain_text("Passed over")


@pytest.fixture
def endless(monkeypatch, log, tmp_path):
    """A file that is read until it is stopped, and the event of that."""
    find, stopped = app.find_incidents, Event()

    def slowly(model, sources, site, progress):
        if sources[0].name != "large.log":
            return find(model, sources, site, progress)
        try:
            for run in count(1):
                progress(1000 * run)
                time.sleep(0.05)
        finally:
            stopped.set()

    monkeypatch.setattr(app, "find_incidents", slowly)
    return shutil.copy(log, tmp_path / "large.log"), stopped


@pytest.mark.parametrize("by", ["the button", "another drop"])
def test_a_long_upload_shows_progress_and_is_cancelled(page, plain, log, endless, by):
    large, stopped = endless
    page.goto(plain)
    drop(page, large)
    expect(page.locator("#phase")).to_contain_text(",000 records read")
    expect(page.locator("#phase")).not_to_contain_text(page.inner_text("#phase").partition(" read")[0])
    if by == "the button":
        page.click("#cancel")
        expect(page.locator("#drop")).to_be_visible()
    else:
        drop(page, log)
        expect(page.locator(".files b")).to_have_text([log.name])
    assert stopped.wait(30)
    expect(page.locator("#error")).to_be_hidden()


def test_each_failure_names_its_cause(page, log, tmp_path):
    (tmp_path / "nothing").mkdir()
    (tmp_path / "cut.bz2").write_bytes(bz2.compress(log.read_bytes())[:-99])
    (tmp_path / "huge.log").write_bytes(bytes(2 << 20))
    causes = {"nothing": "has no files", "cut.bz2": "cut short", "huge.log": "limit is 1 MB"}
    with serving(token="secret", upload_mb=1) as url:
        page.goto(url)
        page.fill("#token", "wrong")
        page.press("#token", "Enter")
        expect(page.locator("#error")).to_contain_text("token is wrong")
        page.fill("#token", "secret")
        page.press("#token", "Enter")
        expect(page.locator("#access")).to_be_hidden()
        for name, cause in causes.items():
            drop(page, tmp_path / name)
            expect(page.locator("#error")).to_contain_text(cause)
    drop(page, log)
    expect(page.locator("#error")).to_contain_text("nids serve is still running")


def test_the_training_file_has_scores_with_no_warning_and_labels_stay_text(page, url, traffic):
    page.goto(url)
    page.set_input_files("#file", traffic)
    expect(page.locator("#result")).to_contain_text("no time or no addresses")
    for label in HOSTILE.values():
        expect(page.locator(".labels")).to_contain_text(label)
    expect(page.locator("#scores tbody tr")).to_have_count(200)
    expect(page.locator(".evidence").first).to_contain_text("usually")
    assert page.locator(".warning").count() == 0 and page.evaluate("window.hacked") is None
    with page.expect_download() as download:
        page.get_by_text("Download all").click()
    assert page.inner_text("#result h1").startswith(f"{len(pl.read_csv(download.value.path())):,} alerts")


def test_a_forecast_explains_itself_and_has_true_evidence_or_none(page, tmp_path):
    model = fitted(
        tmp_path, "kdd99", 2000, "hrc", {"protocol": "temporal"}, epochs=1, look_back=20, classifier_epochs=1
    )
    [path] = (tmp_path / "raw").iterdir()
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[next(at for at, line in enumerate(lines) if "normal" not in line) :]))
    alerts = model.score(path, explain=True).filter("alert")
    assert set(alerts["forecasted"]) == {False, True}
    assert (alerts["evidence"].is_null() == alerts["forecasted"]).all()
    with serving(lambda: model) as url:
        shown(page, url, path)
    for text in ("last 20 records", "less than 60% of a forecast is normal", "once it had arrived"):
        expect(page.locator("#scores")).to_contain_text(text)
    blank, line = (
        page.locator(f"#chart .{kind}").evaluate("e => [e.getBBox().x, e.getBBox().width]")
        for kind in ("unforecast", "mean")
    )
    assert line[0] == pytest.approx(sum(blank)) and line[0] > 0


def test_after_a_promotion_the_page_names_one_model(page, trained, traffic, monkeypatch):
    monkeypatch.chdir(trained.root)
    registry = Registry(Project(trained.root), "trees")
    with serving(follow("trees"), name="trees") as url:
        page.goto(url)
        page.click("#model")
        expect(page.locator("#about")).to_contain_text("data/raw/kdd")
        page.keyboard.press("Escape")
        before = page.inner_text("#model").split()[0]
        with registry.changing():
            shutil.copytree(traffic.parents[1] / "model", place := registry.next_place())
            registry.decide("promoted", version=int(place.name), reasons=[])
        drop(page, traffic)
        for part in ("#summary", "#model"):
            expect(page.locator(part)).to_contain_text(nidsline.load(place).id)
        assert before not in page.content()


def test_the_api_page_shows_answers_and_errors(page, plain):
    page.goto(f"{plain}docs")
    for path, answer, error in (
        ("/score", "attack_score", "413"),
        ("/feedback", '"rules"', "outside a project"),
    ):
        section = page.locator("section", has=page.get_by_role("heading", name=f"POST {path}"))
        expect(section).to_contain_text(answer)
        expect(section).to_contain_text(error)
