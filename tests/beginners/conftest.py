import numpy as np
import pytest
from numba import cuda

import warplab


@cuda.jit
def number(out):
    out[cuda.grid(1)] = cuda.grid(1)


@pytest.fixture(autouse=True)
def the_next_cell_works():
    yield
    out = np.zeros(64, np.int64)
    assert warplab.run(number, 2, 32, out).ok
    assert out.tolist() == list(range(64))
