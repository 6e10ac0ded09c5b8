"""The report in Chromium, opened from disk."""

import csv
import shutil
from contextlib import nullcontext
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import polars as pl
import pytest

from nidsline.errors import UserError
from nidsline.files import read_json
from nidsline.stages import clean, report, validate
from report.running import CYRILLIC, HOSTILE, LONG, add_damaged, page

PHONE, DESKTOP = {"width": 390, "height": 664}, {"width": 1440, "height": 800}


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        chromium = shutil.which("chromium") or driver.chromium.executable_path
        if not Path(chromium).exists():
            pytest.skip("Chromium is not installed")
        with driver.chromium.launch(executable_path=chromium) as launched:
            yield launched


@pytest.fixture
def tab(browser):
    with browser.new_page(viewport={"width": 360, "height": 700}, offline=True) as opened:
        yield opened


def visit(tab, project, path, screen):
    tab.set_viewport_size(screen)
    tab.goto((project.report.parent / path).as_uri())


def downloaded(tab, link):
    with tab.expect_download(timeout=10_000) as download:
        link.click()
    return download.value.suggested_filename, download.value.path().read_text(encoding="utf-8")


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


@pytest.mark.parametrize("screen", [PHONE, DESKTOP])
def test_the_first_screen_has_each_datasets_best_detector_worst_miss_and_false_alarms(
    reported_once, tab, screen
):
    visit(tab, reported_once, "index.html", screen)
    answers = tab.locator(".answers").first.locator("li").all()
    assert [answer.locator(".data a").inner_text() for answer in answers] == ["mine", "nsl-kdd"]
    for answer in answers:
        box = answer.bounding_box()
        assert box["y"] + box["height"] <= screen["height"] and box["x"] + box["width"] <= screen["width"]
        best, miss, alarms = answer.locator("dd").all_inner_texts()
        rows = pl.read_parquet(reported_once.predictions(best.split()[0]))
        benign, passed = (rows[column] == "Benign" for column in ("truth", "label"))
        if (repeat := reported_once.repeat(f"{best.split()[0]}-2-folds")).exists():
            assert f"{read_json(repeat)['mean']['false_positive_rate']:.2%}" in alarms and "2 folds" in alarms
        else:
            assert f"{(benign & ~passed).sum()} of {benign.sum()}" in alarms
        attacks = pl.read_parquet(reported_once.clean(answer.locator(".data a").inner_text()) / "rows")
        missed = rows.filter(~benign & passed).join(attacks, on=("file", "line"))["attack"].value_counts()
        worst = missed.filter(pl.col("count") == pl.col("count").max()).rows()
        assert any(miss.split()[:2] == [name, str(count)] for name, count in worst)


@pytest.mark.parametrize(
    ("path", "table", "aside"),
    [
        ("papers/cbf-ids.html", "classes-unsw-nb15-1", "81.25"),
        ("experiments/svm.html", "classes", "\N{EN DASH}"),
    ],
)
def test_a_class_table_on_a_phone_has_whole_names_and_both_figures(reported_once, tab, path, table, aside):
    visit(tab, reported_once, f"pages/{path}", PHONE)
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for name in tab.locator(f"#{table} tbody th > span").all():
        assert name.bounding_box()["height"] < 25 or not name.inner_text().strip().isalpha()
    figure = tab.locator(f"#{table} td .aside").first
    box = figure.bounding_box()
    assert aside in figure.inner_text() and box["height"] > 10 and box["x"] + box["width"] < PHONE["width"]


@pytest.mark.parametrize("screen", [PHONE, DESKTOP])
@pytest.mark.parametrize("path", ["experiments/trees.html", "datasets/mine.html"])
def test_a_long_label_wraps_and_covers_no_number(reported_once, tab, path, screen):
    visit(tab, reported_once, f"pages/{path}", screen)
    labels = tab.locator("tbody th > span", has_text=LONG).all()
    assert labels
    for label in labels:
        room = label.evaluate("each => each.closest('.scroll').clientWidth")
        assert label.evaluate("each => each.scrollWidth <= each.clientWidth")
        assert label.bounding_box()["width"] < 0.7 * room and label.bounding_box()["height"] > 30


def test_exports_download_from_disk(reported_once, tab):
    visit(tab, reported_once, "pages/experiments/svm.html", DESKTOP)
    for table, link, suffix in (
        ("scores", "LaTeX", "tex"),
        ("classes", "LuaLaTeX", "tex"),
        ("classes", "CSV", "csv"),
    ):
        name, text = downloaded(tab, tab.locator(f"#{table}").get_by_role("link", name=link))
        assert (name, text) == (
            f"svm-{table}.{suffix}",
            page(reported_once, f"pages/experiments/svm/{table}.{suffix}"),
        )
    assert CYRILLIC in text


@pytest.mark.parametrize(("lines", "fails"), [([7, 90], False), (range(50, 241), True)])
def test_rejected_rows_are_listed_and_download_even_if_validation_failed(reported, tab, lines, fails):
    add_damaged(reported, "torn", lines)
    clean.run(reported, "torn")
    with pytest.raises(UserError, match="failed validation") if fails else nullcontext():
        validate.run(reported, "torn")
    report.write(reported)
    visit(tab, reported, "index.html", PHONE)
    tab.get_by_role("link", name="torn").first.click()
    assert tab.locator("#failures", has_text="of the records are damaged").count() == fails
    expected = [["KDDTrain+.txt", str(line), "duration is not a number"] for line in lines]
    assert tab.locator("#rejected-examples tbody tr").first.locator("span").all_inner_texts() == expected[0]
    _, text = downloaded(tab, tab.get_by_role("link", name="Download all"))
    assert list(csv.reader(text.splitlines())) == [["file", "line", "reason"], *expected]
