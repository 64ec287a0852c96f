import io
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from covpool.risk.report import render_report
from support.report_runs import backfill_run, backfill_tables, live_portfolio, rebalance_run

AWKWARD = [
    "<script>console.error(1)</script>",
    "$A_1$ & {{ 7*7 }}",
    "騰訊控股",
    '"><img src=x>',
    "</svg></table>",
]


def two_decades():
    return backfill_run(backfill_tables(238, every=1, monthly=True), 12)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a run's report offline. Afterwards, it must have logged nothing and asked for nothing else."""
    file, problems, requests = tmp_path / "report.html", [], []
    page = browser.new_page(offline=True, viewport={"width": 1000, "height": 800})
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("request", lambda request: requests.append(request.url))

    def visit(run):
        file.write_text(render_report(*run), encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield visit
    page.close()
    assert problems == []
    assert requests == [file.as_uri()]


@pytest.mark.parametrize(("run", "plots"), [(backfill_run, 7), (rebalance_run, 4), (two_decades, 7)])
def test_the_plots_are_drawn_and_the_page_fits(open_report, run, plots):
    page = open_report(run())
    pixels = np.asarray(Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB"))
    boxes = [plot.bounding_box() for plot in page.locator("figure > svg, .bars").all()]
    assert len(boxes) == plots
    for box in boxes:
        x, y, width, height = (round(box[key]) for key in ("x", "y", "width", "height"))
        # Axes and labels are grey, so colour is data.
        assert (np.ptp(pixels[y : y + height, x : x + width], axis=2) > 80).sum() > 200

    assert page.locator(".tiles").first.bounding_box()["y"] < 500
    for width in (1000, 400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.emulate_media(media="print")
    page.set_viewport_size({"width": 703, "height": 1000})  # A4 inside the page's margins
    assert page.evaluate("document.documentElement.scrollWidth") <= 703
    assert page.pdf(format="A4").startswith(b"%PDF")


@pytest.mark.parametrize("kind", ["backfill", "rebalance"])
def test_users_text_stays_text(open_report, kind):
    manifest = {"name": AWKWARD[0], "notes": AWKWARD[3:], "settings": {"data": {AWKWARD[3]: AWKWARD}}}
    if kind == "backfill":
        run = backfill_run(backfill_tables(methods=AWKWARD), **manifest)
    else:
        run = rebalance_run(live_portfolio(AWKWARD, AWKWARD, AWKWARD), with_orders=True, **manifest)
    page = open_report(run)
    assert page.locator("script, img").count() == 0
    assert page.title().startswith(AWKWARD[0])
    assert set(AWKWARD) <= set(page.locator("td").all_inner_texts())
    assert set(AWKWARD) <= set(page.locator(".legend li, .bars span").all_inner_texts())
