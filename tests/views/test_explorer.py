import asyncio

import pytest
from views import kernels

import warplab
from warplab.errors import ArgumentError, CompileError
from warplab.views import progress

EXPLORE = "warplab.explore(kernel, trial, rounds=[1, 2, 3], threads=[32, 64, 96])"
BROKEN = "@cuda.jit\ndef kernel(out, rounds):\n    out[0] = no_such_name"


@pytest.fixture
def runs():
    return []


@pytest.fixture
def explorer(runs):
    def trial(rounds, threads):
        runs.append((rounds, threads))
        return kernels.trial(rounds, threads)

    return warplab.explore(
        kernels.overruns_after_four, trial, rounds=[2, 4, 8], threads=[32, 64, 96]
    )


def test_the_first_curve_is_drawn_untouched(explorer, runs):
    assert runs == [(2, 32), (4, 32), (8, 32)]
    assert explorer.live.image.value
    assert "CPU engine" in explorer.live.heading.value
    assert "threads = 32, on the CPU engine:" in explorer.report.value


def test_a_move_runs_that_setting_and_reuses_the_rest(explorer, runs):
    before = explorer.live.image.value
    runs.clear()
    explorer.sliders["rounds"].value = 8
    assert runs == [(8, 32)]
    assert explorer.live.image.value != before
    assert explorer.points["overruns_after_four"].outcome == "fault"
    assert "out[t + (rounds &gt; 4)]" in explorer.report.value


def test_the_axis_can_be_switched(explorer, runs):
    runs.clear()
    explorer.axis.value = "threads"
    assert runs == [(2, 32), (2, 64), (2, 96)]


def test_a_newer_move_cancels_the_older_curve(explorer, runs):
    async def two_moves():
        explorer.sliders["threads"].value = 64
        explorer.sliders["threads"].value = 96
        while explorer.status.value:
            await asyncio.sleep(0.01)

    runs.clear()
    asyncio.run(two_moves())
    assert runs == [(2, 64), (2, 96), (4, 96), (8, 96)]


def test_progress_is_sent_before_a_run_and_cleared_after(explorer, runs):
    seen = []
    explorer.status.observe(lambda change: seen.append((len(runs), change.new)), "value")
    runs.clear()
    explorer.again.click()
    assert seen[0][0] == 0 and "Running 1 of 3" in seen[0][1]
    assert seen[-1] == (3, "")


def test_progress_is_held_back_only_at_first(monkeypatch):
    bars, clock = [], iter([0.0, 0.01, 5.0])
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    bar = progress.Progress(bars.append)
    for done in range(3):
        bar.update(done, 3)
    assert len(bars) == 2
    assert "delay:0.30s" in bars[0] and "delay:0.00s" in bars[1]


@pytest.mark.parametrize(
    "edit",
    [
        "@cuda.jit\ndef kernel(out, rounds):\n    out[cuda.grid(1)] = -1",
        "@cuda.jit(device=True)\ndef times(rounds):\n    return -1",
        "STEP = 2",
        "old = trial\ndef trial(rounds, threads):\n    t = old(rounds, threads)\n"
        "    t.expected = -1\n    return t",
    ],
)
def test_an_edit_replaces_the_whole_curve(shell, edit):
    explorer = shell.ev(EXPLORE)
    assert explorer.sweep.outcomes("kernel", threads=32) == ["right"] * 3
    shell.run_cell(edit).raise_error()
    explorer.sliders["rounds"].value = 2
    assert explorer.sweep.outcomes("kernel", threads=32) == ["wrong"] * 3


def test_an_error_shows_in_the_widget_until_it_is_mended(shell):
    explorer = shell.ev(EXPLORE)
    shell.run_cell(f"good = kernel\n{BROKEN}")
    explorer.sliders["rounds"].value = 2
    assert "Did not run" in explorer.report.value and "no_such_name" in explorer.report.value
    assert not explorer.sweep.points and not explorer.status.value
    shell.run_cell("kernel = good")
    explorer.again.click()
    assert "Did not run" not in explorer.report.value
    assert explorer.points["kernel"].outcome == "right"


def test_an_error_in_the_first_draw_is_raised(shell):
    shell.run_cell(BROKEN)
    with pytest.raises(CompileError, match="no_such_name"):
        shell.ev(EXPLORE)


def test_sliders_start_where_they_are_told():
    given = {"rounds": [2, 4], "threads": [32]}
    explorer = warplab.explore(kernels.triangle, kernels.trial, start={"rounds": 4}, **given)
    assert explorer.setting == {"rounds": 4, "threads": 32}
    with pytest.raises(ArgumentError, match="rounds=5"):
        warplab.explore(kernels.triangle, kernels.trial, start={"rounds": 5}, **given)
