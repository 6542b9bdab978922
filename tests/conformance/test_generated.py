"""Random kernels of nested loops, against the same text run by Python one thread at a time."""

import os
import random
from types import SimpleNamespace

import numpy as np
import pytest
from numba import cuda

import warplab

SEEDS = range(int(os.environ.get("WARPLAB_GENERATED_KERNELS", "30")))
BLOCKS, THREADS, COLUMNS = 2, 45, 4
VARIABLES = ("a", "b", "c")


class Writer:
    """Every loop ends, every index is in range, and no value outgrows 64 bits."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.has_barriers = seed % 3 == 0
        self.loops = 0

    def value(self, counters, depth=2):
        pick = self.random.choice
        if depth == 0 or self.random.random() < 0.3:
            return pick([*VARIABLES, *counters, "t", "n", "cuda.blockIdx.x", str(pick(range(9)))])
        left, right = self.value(counters, depth - 1), self.value(counters, depth - 1)
        return pick(
            [
                f"({left} {pick('+-*&|^')} {right})",
                f"({left} {pick(['//', '%'])} {pick([2, 3, 7, -5])})",
                f"data[{left} % 16]",
                f"{pick(['min', 'max'])}({left}, {right})",
                f"({left} if {self.condition(counters)} else {right})",
            ]
        )

    def condition(self, counters):
        pick = self.random.choice
        left, right = self.value(counters, 1), self.value(counters, 0)
        test = pick([f"({left} + {right}) % {pick([2, 3, 5])} == 0", f"{left} < {right}"])
        if self.random.random() < 0.25:
            return f"{test} {pick(['and', 'or', 'and not'])} {self.condition(counters)}"
        return test

    def block(self, depth, counters):
        count = self.random.randint(1, 3)
        return [f"    {line}" for _ in range(count) for line in self.statement(depth, counters)]

    def statement(self, depth, counters):
        kinds = [self.assign, self.assign, self.store]
        kinds += [self.branch, self.loop, self.loop] if depth and self.loops < 7 else []
        kinds += [self.jump, self.jump] if counters else []
        return self.random.choice(kinds)(depth, counters)

    def assign(self, depth, counters):
        name = self.random.choice(VARIABLES)
        return [f"{name} = ({name} * 3 + {self.value(counters)}) % 1009"]

    def store(self, depth, counters):
        return [f"out[i, {self.value(counters, 1)} % {COLUMNS}] += {self.value(counters, 1)}"]

    def jump(self, depth, counters):
        words = ["break", "continue"] * 3 + ([] if self.has_barriers else ["return"])
        return [f"if {self.condition(counters)}:", f"    {self.random.choice(words)}"]

    def otherwise(self, depth, counters):
        return ["else:", *self.block(depth - 1, counters)] if self.random.random() < 0.5 else []

    def branch(self, depth, counters):
        body = self.block(depth - 1, counters)
        return [f"if {self.condition(counters)}:", *body, *self.otherwise(depth, counters)]

    def loop(self, depth, counters):
        self.loops += 1
        k, bound = f"k{self.loops}", f"{self.value(counters, 1)} % 5"
        head = self.random.choice(
            [
                [f"for {k} in range({bound}):"],
                [f"for {k} in range(n):"],
                [f"for {k} in range({bound} + 3, 0, -2):"],
                [f"{k} = 0", f"while {k} < {bound}:", f"    {k} += 1"],
                [f"{k} = 0", "while True:", f"    {k} += 1", f"    if {k} > {bound}: break"],
            ]
        )
        return [*head, *self.block(depth - 1, (*counters, k)), *self.otherwise(depth, counters)]

    def kernel(self):
        lines = ["i, t = cuda.grid(1), cuda.threadIdx.x", "a, b, c = i + 0, data[t % 16], 1"]
        for _ in range(2):
            lines += self.loop(3, ())
            if self.has_barriers:
                neighbour = f"mail[cuda.blockIdx.x, (t + 33) % {THREADS}]"
                lines += ["mail[cuda.blockIdx.x, t] = a + b", "cuda.syncthreads()"]
                lines += [f"c = {neighbour} % 1009", "cuda.syncthreads()"]
        lines += ["out[i, 0] += (a * 1009 + b) * 1009 + c"]
        return "\n    ".join(["def kernel(data, n, mail, out):", *lines]) + "\n"


def arguments(seed):
    data = np.random.RandomState(seed).randint(-50, 50, 16, np.int64)
    mail = np.zeros((BLOCKS, THREADS), np.int64)
    return data, 3, mail, np.zeros((BLOCKS * THREADS, COLUMNS), np.int64)


def evaluate(text, args):
    """Each thread is a generator that pauses at barriers."""
    code = compile(text.replace("cuda.syncthreads()", "yield") + "    yield\n", "kernel", "exec")

    def thread(block, t):
        indices = {"blockIdx": SimpleNamespace(x=block), "threadIdx": SimpleNamespace(x=t)}
        scope = {"cuda": SimpleNamespace(grid=lambda _: block * THREADS + t, **indices)}
        exec(code, scope)
        return scope["kernel"](*args)

    running = [thread(block, t) for block in range(BLOCKS) for t in range(THREADS)]
    while running:
        running = [each for each in running if next(each, "ended") != "ended"]
    return args[-1]


def check(seed, *option_sets):
    text, scope = Writer(seed).kernel(), {"cuda": cuda}
    exec(text, scope)
    expected = evaluate(text, arguments(seed))
    for options in option_sets:
        args = arguments(seed)
        result = warplab.run(scope["kernel"], BLOCKS, THREADS, *args, timeout=30, **options)
        assert (result.status, result.findings) == ("finished", []), f"{options}\n{text}"
        np.testing.assert_array_equal(args[-1], expected, err_msg=f"{options}\n{text}")


@pytest.mark.parametrize("seed", SEEDS)
def test_the_engine_agrees_with_python(seed):
    check(
        seed,
        *(
            {"backend": "cpu", "checks": checks, "scheduling": scheduling, "seed": seed}
            for checks in ("all", "bounds")
            for scheduling in ("independent", "lockstep")
        ),
    )


@pytest.mark.gpu
@pytest.mark.parametrize("seed", SEEDS)
def test_the_fused_kernel_agrees_with_python(seed):
    check(seed, {"backend": "gpu"})


def test_the_kernels_have_every_construct():
    texts = [Writer(seed).kernel() for seed in SEEDS]
    for construct in ("break", "continue", "else:", "return", "while", " " * 12 + "for"):
        assert sum(construct in text for text in texts) >= 3, construct
