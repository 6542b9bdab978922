"""Mixed runs with hangs, faults and redefinitions: does memory stay flat?

python benchmarks/soak.py [RUNS]
"""

import gc
import sys

import numpy as np
import psutil

import warplab

ALLOWED_GROWTH_MB = 10  # over the second half, once the bounded caches have filled
REDEFINE_EVERY = 4

CELL = """
from numba import cuda

@cuda.jit(device=True)
def version():
    return {version}

@cuda.jit
def kernel(out, flag, mode):
    i = cuda.grid(1)
    if mode == 1:
        while flag[0] == 0:
            pass
    elif mode == 2:
        out[i + 10**9] = 0
    elif mode == 3:
        flag[0] += 1
    elif mode == 4:
        for step in range(2**60):
            out[i] += step
    out[i] = version()
"""
VERDICTS = [
    ("finished", []),
    ("hang", ["stale-read"]),
    ("fault", ["out-of-bounds"]),
    ("finished", ["race"]),
    ("timeout", []),
]


def soak(runs):
    """Resident megabytes after each tenth of the runs. Every run's outcome is checked."""
    notebook = {"__name__": "__main__"}
    for run in range(runs):
        version, mode = run // REDEFINE_EVERY, run % len(VERDICTS)
        if run % REDEFINE_EVERY == 0:
            exec(CELL.format(version=version), notebook)
        out, flag = np.zeros(256, np.int64), np.zeros(1, np.int64)
        timeout = 0.005 if mode == 4 else None
        result = warplab.run(
            notebook["kernel"], 4, 64, out, flag, mode, backend="cpu", timeout=timeout
        )
        assert (result.status, [finding.kind for finding in result.findings]) == VERDICTS[mode]
        assert mode or (out == version).all()
        if (run + 1) % (runs // 10) == 0:
            gc.collect()
            yield psutil.Process().memory_info().rss / 1e6


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 2000
    sizes = list(soak(runs))
    growth = sizes[-1] - sizes[4]
    print("Resident MB after each tenth:", *(f"{size:.0f}" for size in sizes))
    print(
        f"{runs} runs, {runs // REDEFINE_EVERY} redefinitions: {growth:+.1f} MB in the second half"
    )
    sys.exit(growth > ALLOWED_GROWTH_MB)
