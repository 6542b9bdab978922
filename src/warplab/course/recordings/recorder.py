"""Finds the sweeps that a notebook wants recorded, and runs them on the GPU."""

import datetime
import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Any
from unittest import mock

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

import warplab
from warplab.errors import WarplabError
from warplab.result import Result
from warplab.views.experiment import Experiment, Run
from warplab.views.sweep import Sweep

REPEATS = 3
REPEAT_BELOW = 0.05  # seconds; longer runs vary too little to be worth it


def for_each_sweep(notebook: Path, visit: Callable[[str, Experiment], object]) -> None:
    """Execute a notebook on the CPU, and call `visit` at each `recording=`, as its cell runs."""

    def watching(show: Callable[..., Any]) -> Callable[..., Any]:
        def watched(kernels: Any, trial: Any, /, **keywords: Any) -> Any:
            if name := keywords.get("recording"):
                visit(name, _experiment(kernels, trial, **keywords))
            return show(kernels, trial, **keywords)

        return watched

    cells = json.loads(notebook.read_text("utf-8-sig"))["cells"]
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    wanted = [index for index, source in enumerate(sources) if "recording" in source]
    shell = InteractiveShell.instance()
    shell.reset()
    with (
        mock.patch.dict(os.environ, WARPLAB_BACKEND="cpu"),
        mock.patch.object(warplab, "explore", watching(warplab.explore)),
        mock.patch.object(warplab, "sweep", watching(warplab.sweep)),
    ):
        for source in sources[: max(wanted, default=-1) + 1]:
            with capture_output(stderr=False):
                ran = shell.run_cell(source, store_history=True)
            ran.raise_error()


def record(experiment: Experiment) -> Sweep:
    """Every setting on the GPU. A quick launch keeps the shortest of a few runs."""
    sweep = experiment.sweep
    experiment.run = _on_gpu(experiment.run)
    for setting in sweep.settings():
        for label in sweep.labels:
            options = experiment.options(label, setting)
            if options.get("scheduling") == "lockstep" or options.get("assume_progress"):
                continue
            tries = []
            for _ in range(REPEATS):
                experiment.measure(label, setting)
                tries.append(sweep.point(label, **setting))
                if not tries[-1].finished or tries[-1].total_seconds > REPEAT_BELOW:
                    break
            # One failure among the tries is the news, however quick the others were.
            kept = min(tries, key=lambda point: (point.outcome == "right", point.seconds))
            sweep.points[sweep.key(label, setting)] = kept
    if not sweep.points:
        raise WarplabError("Nothing to record: every kernel of this sweep has a CPU-only option.")
    sweep.recorded = datetime.date.today().isoformat()
    return sweep


def _experiment(
    kernels: Any,
    trial: Any,
    /,
    *,
    recording: str,
    start: object = None,
    counts: object = (),
    watchdog: float | None = None,
    beyond: Mapping[str, Sequence[Any]] | None = None,
    **keywords: Any,
) -> Experiment:
    for name, values in (beyond or {}).items():
        keywords[name] = sorted({*keywords[name], *values})
    return Experiment(warplab.run, kernels, trial, keywords, watchdog)


def _on_gpu(run: Run) -> Run:
    @wraps(run)
    def launch(*args: Any, **options: Any) -> Result:
        kept = {name: options[name] for name in ("timeout", "shared_bytes") if name in options}
        return run(*args, backend="gpu", **kept)

    return launch
