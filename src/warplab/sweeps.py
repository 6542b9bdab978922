"""`explore` and `sweep`: the views' sliders and plots, joined to `run` and to the recordings."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from warplab.course import recordings
from warplab.runner import run
from warplab.views import progress
from warplab.views.experiment import Experiment
from warplab.views.explorer import Explorer
from warplab.views.sweep import Sweep
from warplab.views.trial import Trial


def explore(
    kernels: Any,
    trial: Callable[..., Trial],
    /,
    *,
    start: Mapping[str, Any] | None = None,
    watchdog: float | None = None,
    counts: str | Sequence[str] = (),
    recording: str | None = None,
    beyond: Mapping[str, Sequence[Any]] | None = None,
    **keywords: Any,
) -> Explorer:
    """Sliders that run `kernels` live, with plots of runtime and correctness.

    Each keyword that is a list becomes a slider, and is passed to `trial`, which returns a
    `Trial`. Other keywords are options of `run`. `watchdog` is a time limit that is also drawn.
    `counts` adds plots of "instructions" or "idle" lanes. `recording` names the same sweep on a
    real GPU, and `beyond` has further values for whoever makes that recording.
    """
    experiment = Experiment(run, kernels, trial, keywords, watchdog, counts)
    experiment.sweep.beside = recordings.find(recording)
    missing = recording and not experiment.sweep.beside
    absent = f"There is no GPU recording called {recording}." if missing else ""
    explorer = Explorer(experiment, start or {}, absent)
    explorer.open()
    return explorer


def sweep(
    kernels: Any,
    trial: Callable[..., Trial],
    /,
    *,
    watchdog: float | None = None,
    counts: str | Sequence[str] = (),
    recording: str | None = None,
    beyond: Mapping[str, Sequence[Any]] | None = None,
    **keywords: Any,
) -> Sweep:
    """As `explore`, without widgets: run every setting, and return what each gave."""
    experiment = Experiment(run, kernels, trial, keywords, watchdog, counts)
    measured = experiment.sweep
    measured.beside = recordings.find(recording)
    runs = [(label, setting) for setting in measured.settings() for label in measured.labels]
    with progress.in_cell() as bar:
        for done, (label, setting) in enumerate(runs):
            bar.update(done, len(runs))
            experiment.measure(label, setting)
    return measured
