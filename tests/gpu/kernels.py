"""Kernels for a real card. Each ends by itself or by the fuse: none can deadlock at a barrier."""

import numpy as np
from numba import cuda

import warplab


def ints(*shape):
    return np.zeros(shape, np.int32)


@cuda.jit
def number_the_cells(out, start):
    out[cuda.grid(1)] = start + cuda.grid(1)


def assert_next_run_is_right(start=1):
    out = ints(64)
    result = warplab.run(number_the_cells, 2, 32, out, start, backend="gpu")
    assert (result.status, result.backend) == ("finished", "gpu")
    assert out.tolist() == list(range(start, start + 64))


@cuda.jit
def wait_for_nobody(flag, out):
    out[cuda.threadIdx.x] = 1
    while flag[0] == 0:
        pass
    out[cuda.threadIdx.x] = 2


@cuda.jit
def write_far_away(out, index):
    out[index] = 1


@cuda.jit
def nap(milliseconds):
    for _ in range(milliseconds):
        cuda.nanosleep(1_000_000)


@cuda.jit(device=True)
def busy(rounds):
    state = 1
    for _ in range(rounds):
        state = (state * 75 + 74) % 65537
    return state


def insist(out):
    assert cuda.grid(1) != 37  # here, because pytest rewrites the assertions of a test module
    out[cuda.grid(1)] = 1
