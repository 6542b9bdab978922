"""Interrupts, neighbours and huge launches, in real Jupyter kernels under a cap on memory."""

import random
import sys
import time

import psutil
import pytest
from jupyter_client.manager import start_new_kernel

ADDRESS_SPACE = 4 << 30
RESIDENT = 1 << 30
PATIENCE = 120  # seconds; far beyond what any cell here needs, and far short of unbounded

FIRST_CELL = """
import numpy as np, warplab
from numba import cuda, float64

@cuda.jit
def spin(out, rounds):
    state = 1
    for _ in range(rounds):
        state = (state * 75 + 74) % 65537
    out[cuda.grid(1)] = state

def answer():
    out = np.zeros(64, np.int64)
    assert warplab.run(spin, 2, 32, out, 2).ok
    print(set(out.tolist()))
"""
ANSWER = "{11249}\n"


class Notebook:
    def __init__(self):
        self.manager, self.client = start_new_kernel(startup_timeout=PATIENCE)
        self.process = psutil.Process(int(self.run("import os; print(os.getpid())")))
        if sys.platform == "linux":
            self.process.rlimit(psutil.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
        self.run(FIRST_CELL)

    def start(self, code):
        self.client.execute(code, stop_on_error=False)

    def outputs(self):
        while True:
            content = self.client.get_iopub_msg(timeout=PATIENCE)["content"]
            if content.get("execution_state") == "idle":
                return
            if "ename" in content:
                yield f"{content['ename']}: {content['evalue']}"
            elif "text" in content:
                yield content["text"]

    def run(self, code):
        self.start(code)
        return "".join(self.outputs())

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)


@pytest.fixture(scope="module")
def kernel():
    notebook = Notebook()
    yield notebook
    notebook.close()


@pytest.fixture
def notebook(kernel):
    yield kernel
    assert kernel.run("answer()") == ANSWER
    if sys.platform == "linux":
        peak = kernel.run("import resource as r; print(r.getrusage(r.RUSAGE_SELF).ru_maxrss)")
        assert 1024 * int(peak) < RESIDENT


def test_the_largest_grid_runs_out_of_time_and_not_of_memory(notebook):
    cell = """
def guarded(out):
    if cuda.grid(1) < out.size:
        out[cuda.grid(1)] = 1
for blocks in (2**31 - 1, (2**31 - 1, 65535, 65535)):
    print(warplab.run(guarded, blocks, 1024, np.zeros(8), timeout=0.3).status)
"""
    assert notebook.run(cell).split() == ["timeout", "timeout"]


def test_a_print_from_a_million_threads_is_cut_short(notebook):
    cell = """
def chatty():
    print("thread", cuda.grid(1), 0.5)
result = warplab.run(chatty, 1024, 1024, timeout=None)
print(result.status, len(result.output) < 2e6, len(result._repr_html_()) < 1e5)
"""
    assert notebook.run(cell).split() == ["finished", "True", "True"]


def test_a_million_faults_are_one_finding(notebook):
    cell = "print(len(warplab.run(spin, 1024, 1024, np.zeros(1), 1, timeout=None).findings))"
    assert notebook.run(cell) == "1\n"


def test_the_largest_local_arrays_in_many_threads(notebook):
    cell = """
def roomy(out):
    scratch = cuda.local.array(60_000, float64)
    i = cuda.grid(1)
    scratch[i % 60_000] = i
    out[i] = scratch[(i + int(out[i])) % 60_000]
out = np.zeros(64 * 32)
print(warplab.run(roomy, 64, 32, out, timeout=None).ok, (out == np.arange(out.size)).all())
warplab.run(roomy, 2, 1024, out)
"""
    fits, too_many = notebook.run(cell).splitlines()
    assert fits == "True True"
    assert "bytes of local memory a thread" in too_many


@pytest.mark.parametrize(
    "launch",
    [
        "warplab.run(fresh, 2, 32, np.zeros(64), timeout=None)",
        "warplab.install(quiet=True); fresh[2, 32](np.zeros(64))",
    ],
)
def test_an_interrupt_at_any_moment(notebook, launch):
    """Each cell has a new kernel, so the interrupts fall in compiling as well as in running."""
    moments = random.Random(0)
    for attempt in range(12):
        notebook.start(f"""
@cuda.jit
def fresh(out):
    for i in range(2**60 + {attempt}):
        out[cuda.grid(1)] += i % {len(launch)}
print("ready", flush=True); {launch}
""")
        outputs = notebook.outputs()
        assert next(outputs).startswith("ready")
        time.sleep(moments.uniform(0, 0.6))
        notebook.manager.interrupt_kernel()
        assert "KeyboardInterrupt" in "".join(outputs)
        assert notebook.run("answer()") == ANSWER


def test_two_notebooks_at_once(notebook):
    neighbour = Notebook()
    try:
        neighbour.start(
            "print('go', flush=1); warplab.run(spin, 1, 1, np.ones(1), 2**60, timeout=None)"
        )
        assert next(neighbour.outputs()).startswith("go")
        assert notebook.run("answer()") == ANSWER
    finally:
        neighbour.close()
