"""Whatever a learner edits is what runs next, through `run` and through a plain launch."""

import numpy as np
import pytest

import warplab

CELLS = """
import numpy as np
from numba import cuda, njit

SCALE = 1
TABLE = np.array([10])

@cuda.jit(device=True)
def inner():
    return 100 * SCALE

@njit
def shared_with_the_host():
    return 1000

@cuda.jit(device=True)
def outer():
    return inner() + shared_with_the_host()

@cuda.jit
def kernel(out):
    out[0] = SCALE + TABLE[0] + outer()
"""
EDITS = {
    "@cuda.jit\ndef kernel(out):\n    out[0] = 7": 7,
    "@cuda.jit(device=True)\ndef inner():\n    return 200": 1211,
    "@njit\ndef shared_with_the_host():\n    return 2000": 2111,
    "SCALE = 2": 1212,
    "SCALE = 0.5": 1060.5,
    "TABLE = np.array([20])": 1121,
    "TABLE[0] = 30": 1131,
}


@pytest.fixture(params=["run", "plain"])
def launch(request):
    if request.param == "run":
        yield lambda kernel, out: warplab.run(kernel, 1, 1, out)
    else:
        warplab.install(quiet=True)
        yield lambda kernel, out: kernel[1, 1](out)
        warplab.uninstall()


@pytest.mark.parametrize(("edit", "expected"), EDITS.items())
def test_an_edit_takes_effect(launch, edit, expected):
    notebook, out = {"__name__": "__main__"}, np.zeros(1)
    exec(CELLS, notebook)
    launch(notebook["kernel"], out)
    assert out[0] == 1111
    exec(edit, notebook)
    launch(notebook["kernel"], out)
    assert out[0] == expected
