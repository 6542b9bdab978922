"""The lessons, as a learner meets them."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest
from browser.lab import CHROMIUM, PATIENCE, drag, open_lab
from playwright.sync_api import expect

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
expect.set_options(timeout=PATIENCE * 1000)

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
SLOW = """
import pathlib, time
import numpy as np
import warplab

def fill(out, rounds):
    out[0] = rounds

def trial(rounds):
    if pathlib.Path("runs").exists():
        with open("runs", "a") as runs:
            runs.write(str(rounds))
        while not pathlib.Path("go").exists():
            time.sleep(0.05)
    out = np.zeros(1)
    return warplab.Trial(1, 1, (out, rounds), output=out, expected=rounds)

warplab.explore(fill, trial, rounds=[1, 2, 3, 4])
pathlib.Path("runs").touch()
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lessons")
    for notebook in NOTEBOOKS.glob("*.ipynb"):
        shutil.copy(notebook, folder)
    slow = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(SLOW)])
    slow.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(slow, folder / "slow.ipynb")
    with open_lab(folder) as lab:
        yield lab


def test_a_slider_runs_the_kernel_and_changes_the_plot(lab):
    lab.run_notebook("01_nested_loops.ipynb")
    expect(lab.page.locator(".jp-CodeCell .jp-InputPrompt").last).to_have_text(re.compile(r"\d"))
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


def test_a_slow_setting_shows_progress_and_a_drag_runs_only_its_end(lab):
    lab.run_notebook("slow.ipynb")
    explorer = lab.explorers().first

    drag(lab.page, explorer.locator(".widget-slider").first, 0.34, 0.67, 1)

    # The trial waits for the file, so this is no race against the clock.
    expect(explorer.locator(".wl-progress")).to_be_visible()
    (lab.folder / "go").touch()
    expect(explorer).to_contain_text("Just run with rounds = 4")
    expect(explorer.locator(".wl-progress")).to_have_count(0)
    assert (lab.folder / "runs").read_text() == "4"
