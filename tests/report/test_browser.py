"""The report in Chromium, opened from disk."""

import shutil
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest

from report.running import HOSTILE


@pytest.fixture
def tab():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        chromium = shutil.which("chromium") or driver.chromium.executable_path
        if not Path(chromium).exists():
            pytest.skip("Chromium is not installed")
        browser = driver.chromium.launch(executable_path=chromium)
        yield browser.new_page(viewport={"width": 360, "height": 700}, offline=True)
        browser.close()


def test_every_page_is_reached_offline_fits_a_phone_and_runs_nothing(reported_once, tab):
    requests, complaints = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    waiting, seen = {reported_once.report.as_uri()}, set()
    while waiting:
        seen.add(address := waiting.pop())
        tab.goto(address)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, address
        assert tab.locator("script").count() == 0
        for link in tab.evaluate("[...document.links].map(a => a.href).filter(to => to.startsWith('file:'))"):
            file = Path(url2pathname(urlparse(link).path))
            assert file.is_file(), link
            waiting |= {file.as_uri()} - seen if file.suffix == ".html" else set()
    assert seen == {file.as_uri() for file in reported_once.report.parent.rglob("*.html")}
    assert {url for url in requests if not url.startswith("data:")} == seen
    assert not complaints


def test_a_reader_goes_from_the_answer_to_its_classes_and_curves(reported_once, tab):
    tab.goto(reported_once.report.as_uri())
    tab.locator("details").get_by_role("link", name="trees", exact=True).click()
    assert tab.locator("h1").inner_text() == "trees"
    assert set(HOSTILE) <= {text.strip() for text in tab.locator("#classes tbody th").all_inner_texts()}
    lines = [line.bounding_box() for line in tab.locator("polyline").all()]
    assert len(lines) >= 3 and all(box["width"] > 100 for box in lines)
