"""A kernel that does not compile gets a short error, with the fix and the learner's line."""

import numpy as np
import pytest
from course.lessons import evaluate
from numba import cuda

import warplab
from warplab.errors import CompileError

MISTAKES = {
    "out = a + a": "arithmetic on whole arrays",
    "out[0] = i < a.shape": ".shape[0]",
    "out[0] = cuda.threadIdx < 4": "cuda.threadIdx.x",
    "out[0] = a.size()": "drop the ()",
    "out[0] = a.tolist()": "Write a loop",
    "cuda.atomic.add(out[i], 1)": "the array, the index and the value",
    "cuda.syncthreads_or(i > 0)": "int32(...)",
    "out[i / 2] = 1": "//",
    "out[0] = np.zeros(4)[0]": "cuda.local.array",
    "out[0] = totl": "'totl' is not defined",
}


def kernel_with(line):
    source = f"def kernel(a, out):\n    i = cuda.grid(1)\n    {line}\nkernel"
    return evaluate(source, {"__name__": "lesson", "cuda": cuda, "np": np})


@pytest.mark.parametrize("line", MISTAKES)
def test_the_error_names_the_fix_and_the_line(line):
    with pytest.raises(CompileError) as raised:
        warplab.run(kernel_with(line), 1, 4, np.zeros(4), np.zeros(4))
    cause, place = str(raised.value).splitlines()
    assert MISTAKES[line] in cause
    assert place == f"    line 3: {line}"


def test_a_kernel_cannot_return_a_value():
    kernel, args = kernel_with("return a[i]"), (np.zeros(4), np.zeros(4))
    with pytest.raises(CompileError, match="returns a value"):
        warplab.run(kernel, 1, 4, *args)
    warplab.install(backend="cpu", quiet=True)
    try:
        with pytest.raises(CompileError, match="returns a value"):
            cuda.jit(kernel)[1, 4](*args)
    finally:
        warplab.uninstall()
