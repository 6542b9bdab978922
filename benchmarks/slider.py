"""Slider release to new picture, timed in headless Chromium, at every notch of every slider.

python benchmarks/slider.py [NOTEBOOK ...]
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from browser.lab import CHROMIUM, drag, open_lab  # noqa: E402

# The clock runs in the page: from the mouse button's release to the frame after the image loads.
WATCH = """explorer => {
  const image = explorer.querySelector("img.wl-plot");
  window.move = new Promise(done => document.addEventListener("mouseup", event => {
    let progress = false;
    const look = setTimeout(() => {
      const bar = explorer.querySelector(".wl-progress");
      progress = !!bar && getComputedStyle(bar).visibility === "visible";
    }, 950);
    image.addEventListener("load", () => requestAnimationFrame(() => {
      clearTimeout(look);
      done({ms: performance.now() - event.timeStamp, progress});
    }), {once: true});
  }, {once: true, capture: true}));
}"""


def moves(page, explorer):
    """Take each slider through all of its other notches, and back to where it was."""
    for slider in explorer.locator(".widget-slider").all():
        handle = slider.locator(".noUi-handle")
        last, start = (int(float(handle.get_attribute(f"aria-value{n}"))) for n in ("max", "now"))
        for notch in [*range(start + 1, last + 1), *range(start + 1)] if last else ():
            explorer.evaluate(WATCH)
            drag(page, slider, notch / last)
            yield page.evaluate("window.move")
            explorer.locator(".wl-progress").wait_for(state="detached")
            page.wait_for_timeout(100)


def row(name, timed):
    times = sorted(move["ms"] for move in timed)
    silent = sum(move["ms"] > 1000 and not move["progress"] for move in timed)
    figures = statistics.median(times), times[len(times) * 9 // 10], times[-1]
    print(f"| {name} | {len(times)} |", *(f"{ms:.0f} ms |" for ms in figures), f"{silent} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, help="default: the solved lessons")
    notebooks = parser.parse_args().notebooks or sorted(ROOT.glob("notebooks/solutions/*.ipynb"))
    if not CHROMIUM:
        sys.exit("This benchmark needs Chromium on the PATH.")
    print("| Lesson | Moves | Median | 90th percentile | Slowest | Over 1 s without progress |")
    print("|---|---|---|---|---|---|")
    everything = []
    for notebook in notebooks:
        with tempfile.TemporaryDirectory() as folder, open_lab(folder) as lab:
            shutil.copy(notebook, folder)
            lab.run_notebook(notebook.name)
            timed = [move for one in lab.explorers().all() for move in moves(lab.page, one)]
        if timed:
            row(notebook.stem, timed)
            everything += timed
    if everything:
        row("All", everything)


if __name__ == "__main__":
    main()
