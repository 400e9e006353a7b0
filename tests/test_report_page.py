"""A report in a real browser. It needs `chromium` on the PATH."""

import random
import shutil
from xml.etree import ElementTree

import pytest
from conftest import Command
from playwright.sync_api import sync_playwright

NAMES = ["<script>", "</text></svg><b>", "a & b", "size"]
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder, dice = tmp_path_factory.mktemp("report"), random.Random(0)
    lines = [f"{row % 2},{row % 2},{dice.choice(['<i>', 'plain'])},{dice.gauss(row % 2, 1)}" for row in range(300)]
    (folder / "rows.csv").write_text("\n".join([",".join(NAMES), *lines]))
    for line in ("train rows.csv -o model --experts bernoulli:3 --epochs 50", "report model rows.csv -o page.html"):
        Command(folder).json(line)
    return folder / "page.html"


@pytest.fixture(scope="module")
def opened(report):
    """The page, with the errors that it raised and the addresses that it asked for."""
    chromium, errors, requests = shutil.which("chromium"), [], []
    assert chromium, "install chromium"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=OFFLINE).new_page()
        page.on("pageerror", errors.append)
        page.on("console", lambda message: errors.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        yield page, errors, requests


def test_the_page_draws_with_no_errors_and_no_requests(opened, report):
    page, errors, requests = opened
    boxes = [figure.bounding_box() for figure in page.locator("figure svg").all()]
    assert len(boxes) >= 12
    assert all(box["width"] > 100 and box["height"] > 50 for box in boxes)
    assert page.locator("section").first.inner_text().startswith("The model is")
    assert (errors, requests) == ([], [report.as_uri()])


def test_names_and_cells_are_shown_as_text(opened):
    page, *_ = opened
    assert all(name in page.locator("header").inner_text() for name in NAMES)
    labels = page.locator("figure[data-name=expert-1] text").all_text_contents()
    assert {*NAMES[:2], "a & b = <i>"} <= set(labels)
    assert (page.locator("script").count(), page.locator("b, i").count()) == (1, 0)


@pytest.mark.parametrize("name", ["expert-1", "pairs"])
def test_a_figure_is_saved_as_svg(opened, name):
    page, *_ = opened
    with page.expect_download() as saved:
        page.locator(f"figure[data-name={name}] button").click()
    assert saved.value.suggested_filename == f"{name}.svg"
    assert ElementTree.parse(saved.value.path()).getroot().tag == "{http://www.w3.org/2000/svg}svg"
