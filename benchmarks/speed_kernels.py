"""The kernels that `speed.py` times. Where it can, one body serves CUDA and `@njit` alike."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numba import cuda, float32, njit

BLOCK, TILE = 256, 16


@dataclass
class Benchmark:
    name: str
    kernel: object
    loop: object  # the same work under @njit(boundscheck=True); None where there are barriers
    make: Callable[
        [int], tuple
    ]  # arguments for that many threads; with a `loop`, the last is the result
    threads: int  # a launch large enough that a call's fixed cost does not count
    is_tiled: bool = False

    def sizes(self, threads):
        if self.is_tiled:
            return (1, max(threads // TILE**2, 1)), (TILE, TILE)
        return max(threads // BLOCK, 1), min(threads, BLOCK)


def per_thread(name, threads, make, on_cpu=None):
    def benchmark(body):
        on_device = cuda.jit(device=True)(body)
        on_host = njit(boundscheck=True, inline="always", _nrt=False)(on_cpu or body)

        def kernel(a, b, out):
            on_device(cuda.grid(1), a, b, out)

        def loop(count, a, b, out):
            for i in range(count):
                on_host(i, a, b, out)

        return Benchmark(name, kernel, njit(boundscheck=True, _nrt=False)(loop), make, threads)

    return benchmark


def random(shape, dtype, low=0, high=100):
    return np.random.default_rng(1).uniform(low, high, shape).astype(dtype)


@per_thread("nested loads", 2**16, lambda n: (random((64, n + 64), "i4"), 64, np.zeros(n, "i8")))
def window_sum(i, image, size, out):
    total = 0
    for y in range(size):
        for x in range(size):
            total += image[y, i + x]
    out[i] = total


@per_thread("integer arithmetic", 2**15, lambda n: (random(n, "i8"), 2048, np.zeros(n, "i8")))
def hash_steps(i, seeds, steps, out):
    state = seeds[i]
    for _ in range(steps):
        state = (state * 75 + 74) % 65537
    out[i] = state


@per_thread("divergent break", 2**18, lambda n: (random(n, "i8", 1, 1e6), 1000, np.zeros(n, "i8")))
def collatz(i, starts, limit, out):
    n, steps = starts[i], 0
    while steps < limit:
        if n == 1:
            break
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    out[i] = steps


def count_on_cpu(i, values, rounds, bins):
    for k in range(rounds):
        bins[(values[i] + k) % 16] += 1


@per_thread(
    "contended atomics", 2**19, lambda n: (random(n, "i4"), 32, np.zeros(16, "i4")), count_on_cpu
)
def histogram(i, values, rounds, bins):
    for k in range(rounds):
        cuda.atomic.add(bins, (values[i] + k) % 16, 1)


@per_thread("math calls", 2**17, lambda n: (random(n, "f8", 0.1, 3), 32, np.zeros(n)))
def waves(i, x, terms, out):
    total = 0.0
    for k in range(terms):
        total += math.sin(x[i] * k) * math.exp(-x[i] / (k + 1)) + math.log(x[i] + k)
    out[i] = total


@per_thread("tiny threads", 2**24, lambda n: (random(n, "f4"), random(n, "f4"), np.zeros(n, "f4")))
def add(i, a, b, out):
    if i < out.size:
        out[i] = a[i] + b[i]


@per_thread("float iteration", 2**19, lambda n: (np.linspace(-2, 0.5, n), 256, np.zeros(n, "i4")))
def mandelbrot(i, reals, limit, out):
    real, x, y, steps = reals[i], 0.0, 0.0, 0
    while steps < limit and x * x + y * y < 4:
        x, y = x * x - y * y + real, 2 * x * y + 0.3
        steps += 1
    out[i] = steps


def tiled_product(a, b, out):
    left = cuda.shared.array((TILE, TILE), float32)
    right = cuda.shared.array((TILE, TILE), float32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        left[y, x] = a[row, start + x]
        right[y, x] = b[start + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    out[row, column] = total


def product_arguments(threads):
    rows = max(threads // TILE, TILE)
    return random((rows, 128), "f4"), random((128, TILE), "f4"), np.zeros((rows, TILE), "f4")


def tree_sum(values, out):
    partial = cuda.shared.array(BLOCK, float32)
    t = cuda.threadIdx.x
    partial[t] = values[cuda.grid(1)]
    step = cuda.blockDim.x // 2
    while step:
        cuda.syncthreads()
        if t < step:
            partial[t] += partial[t + step]
        step //= 2
    if t == 0:
        out[cuda.blockIdx.x] = partial[0]


BENCHMARKS = [
    window_sum,
    hash_steps,
    collatz,
    mandelbrot,
    histogram,
    waves,
    add,
    Benchmark("tiled product", tiled_product, None, product_arguments, 2**18, is_tiled=True),
    Benchmark(
        "tree reduction",
        tree_sum,
        None,
        lambda n: (random(n, "f4"), np.zeros(n // BLOCK + 1, "f4")),
        2**22,
    ),
]


def from_lesson(notebook, cell, name, make):
    """A lesson's long-running kernel, from its own cell, at a few thousand threads."""
    (path,) = Path(__file__).parents[1].glob(f"notebooks/{notebook}_*.ipynb")
    cells = {one["id"]: "".join(one["source"]) for one in json.loads(path.read_bytes())["cells"]}
    names = {"__name__": "lesson", "cuda": cuda, "np": np}
    exec(cells[cell], names)
    return Benchmark(f"`{name}`", names[name].py_func, None, make, 4096)


def lesson_benchmarks():
    def zeros(count):
        return np.zeros(count, "i4")

    countdown = np.arange(1000, -1, -1)
    return [
        from_lesson("00", "guarded", "guarded", lambda n: (np.arange(n), zeros(n), 10_000)),
        from_lesson(
            "01", "windows", "windows", lambda n: (random((64, n + 64), "i4"), zeros(n), 64)
        ),
        from_lesson("01", "count-pairs", "count_pairs", lambda n: (zeros(64), zeros(n), 0, 64)),
        from_lesson("03", "first-zero", "first_zero", lambda n: (countdown, zeros(n), zeros(n))),
    ]
