"""The first lesson, as a learner meets it."""

import shutil
from pathlib import Path

import pytest
from browser.lab import CHROMIUM, PATIENCE, drag, open_lab
from playwright.sync_api import expect

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
expect.set_options(timeout=PATIENCE * 1000)

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lessons")
    for notebook in NOTEBOOKS.glob("*.ipynb"):
        shutil.copy(notebook, folder)
    with open_lab(folder) as lab:
        yield lab


def test_a_slider_runs_the_kernel_and_changes_the_plot(lab):
    lab.run_notebook("01_nested_loops.ipynb")
    expect(lab.page.locator("[data-mime-type='application/vnd.jupyter.error']")).to_have_count(0)
    explorer = lab.explorers().first
    plot, verdict = explorer.locator("img.wl-plot").first, explorer.locator(".wl-card").first
    expect(verdict).to_contain_text("right")
    expect(plot).not_to_have_js_property("naturalWidth", 0)
    before, pixels = plot.get_attribute("src"), plot.screenshot()

    drag(lab.page, explorer.locator(".widget-slider").first, 0.6, 0.8, 1)

    expect(verdict).to_contain_text("out-of-bounds")
    expect(plot).not_to_have_attribute("src", before)
    assert plot.screenshot() != pixels


def test_the_timeline_steps_through_the_source(lab):
    lab.run_notebook("03_break_in_while.ipynb")
    timeline = lab.page.locator(".jp-OutputArea-output", has_text="Warp timeline").first
    slider, current = timeline.locator(".widget-slider"), timeline.locator(".wl-current")
    before = current.inner_text()

    drag(lab.page, slider, 0.5, 0)

    expect(timeline).to_contain_text("step 1 of")
    expect(current).not_to_have_text(before)
