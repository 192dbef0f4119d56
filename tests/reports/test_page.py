import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from custom_nets.inference.batch import segment_photos
from custom_nets.reports.results import Options
from custom_nets.reports.scoring import ScoreOptions, score_folders
from custom_nets.reports.segment_page import segment_page
from tests.support import SAMPLE, SAMPLES

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
MARKUP = "<img src=x onerror=alert(1)>.jpg"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """Fails the test on any script error, dialog or request that is not for a file that exists."""
    page, faults = browser.new_page(offline=True), []
    for event in ("pageerror", "dialog", "requestfailed"):
        page.on(event, lambda fault: faults.append(fault))
    yield page
    page.close()
    assert faults == []


@pytest.fixture(scope="module")
def segmented(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    shutil.copytree(SAMPLES, folder / "photos")
    SAMPLE.copy(folder / "photos" / MARKUP), (folder / "photos/broken.jpg").write_bytes(b"")
    return folder / "out", segment_photos([folder / "photos"], folder / "out", "skinformer", Options())


def test_the_gallery_is_worst_first_and_sorts_filters_and_enlarges_by_keyboard(page, segmented):
    folder, rows = segmented
    page.goto((folder / "report.html").as_uri())
    names, good = page.locator(".card b"), [row for row in rows if not row["error"]]
    expect(names).to_have_text(
        ["broken.jpg", *(r["image"] for r in sorted(good, key=lambda r: (not r["review"], r["expected_jaccard"])))]
    )
    page.get_by_label("Sort").select_option(label="Area (px), high first")
    by_area = [row["image"] for row in sorted(good, key=lambda row: -row["area_px"])]
    expect(names).to_have_text([*by_area, "broken.jpg"])

    page.locator("#outlines").focus()
    for key in ("Tab", "Enter", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#viewer-name")).to_have_text(by_area[1])
    expect(page.locator("#viewer .outline")).to_be_visible()
    page.keyboard.press("o")
    expect(page.locator("#viewer .outline")).to_be_hidden()
    page.keyboard.press("Escape")

    page.get_by_label("Find").fill("onerror")
    expect(names).to_have_text([MARKUP])
    page.get_by_label("Find").fill("")
    page.get_by_label("Show").select_option("error")
    expect(names).to_have_text(["broken.jpg"])


def test_scoring_shows_truth_and_prediction_together(page, toy, tmp_path):
    score_folders(toy / "masks", toy, tmp_path, ScoreOptions())
    page.goto((tmp_path / "report.html").as_uri())
    for drawn in ("image", ".truth", ".outline"):
        expect(page.locator(f".card {drawn}")).to_have_count(24)
    expect(page.get_by_role("table", name="By lesion size")).to_be_visible()


def test_ten_thousand_photos_load_sixty_cards_at_a_time(page, segmented, tmp_path):
    folder, rows = segmented
    shutil.copytree(folder / "report_files", tmp_path / "report_files")
    segment_page(rows * 2000, "model", "standard").write(tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#count")).to_have_text("60 of 10,000 shown")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".card")).to_have_count(120)
