"""`warplab.check`: judge a learner's kernel by running it."""

import os
import warnings
from typing import Any

import numpy as np

from warplab.course.exercises import EXERCISES
from warplab.course.exercises.spec import Case, Exercise
from warplab.course.report import Difference, Report
from warplab.errors import ArgumentError, WarplabError
from warplab.runner import run

# Right answers take milliseconds, so no mark depends on how busy the machine is.
TIMEOUT = 3.0
UNFINISHED = {
    "fault": "It did something illegal.",
    "hang": "It never ends.",
    "timeout": "It ran out of time.",
}


class CheckFailed(WarplabError, AssertionError):
    """Raised only under nbgrader, which gives marks to any cell that does not raise."""


def check(name: str, kernel: Any) -> Report:
    """Run `kernel` on the CPU engine over the exercise's sizes, data and schedules.

    The report displays itself, and is true if the kernel passed.
    """
    if not isinstance(name, str) or name not in EXERCISES:
        raise ArgumentError(f"There is no exercise {name!r}. There are: {', '.join(EXERCISES)}.")
    if not os.environ.get("NBGRADER_EXECUTION"):
        return _judge(name, EXERCISES[name], kernel)
    # nbgrader takes anything on stderr for a failure.
    with warnings.catch_warnings(action="ignore"):
        report = _judge(name, EXERCISES[name], kernel)
    if not report:
        raise CheckFailed(repr(report))
    return report


def _judge(name: str, exercise: Exercise, kernel: Any) -> Report:
    for passed, (case, options) in enumerate(exercise.launches()):
        report = attempt(name, kernel, case, options, passed)
        if not report:
            break
    return report


def attempt(name: str, kernel: Any, case: Case, options: dict[str, Any], passed: int = 0) -> Report:
    """One launch, on copies of the case's arrays. `passed` counts the launches before it."""
    arrays = {key: arg.copy() for key, arg in case.args.items() if isinstance(arg, np.ndarray)}
    args = {**case.args, **arrays}.values()
    try:
        result = run(
            kernel, case.blocks, case.threads, *args, backend="cpu", timeout=TIMEOUT, **options
        )
    except WarplabError as error:
        return Report(name, passed, case, problem="It could not be run.", error=str(error))
    differences = tuple(
        Difference(key, array, np.broadcast_to(wanted, array.shape))
        for key, array in arrays.items()
        if key not in case.scratch
        and (array != (wanted := case.expected.get(key, case.args[key]))).any()
    )
    if result.status != "finished":
        problem, differences = UNFINISHED[result.status], ()
    elif differences:
        problem = "The answer is wrong."
    elif result.findings:
        problem = "The answer is right, but only by luck."
    elif case.budget and (result.warp_instructions or 0) > case.budget:
        problem = (
            f"The answer is right, but it took {result.warp_instructions:,} warp instructions. "
            f"The budget is {case.budget:,}."
        )
    else:
        return Report(name, passed + 1, case, result)
    return Report(name, passed, case, result, problem, differences)
