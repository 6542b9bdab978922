"""The CPU engine beside Numba's simulator and `@njit`, and what a learner waits for.

    python benchmarks/speed.py

Every figure is the wall time of a whole public call, the best of several unless it says otherwise.
"""

import json
import os
import platform
import statistics
import subprocess
import sys
import time
from itertools import zip_longest

import numba
import numpy as np
from numba import cuda
from speed_kernels import BENCHMARKS, BLOCK, lesson_benchmarks

import warplab

MILLION = 2**20


def best_of(action, repeats=5):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return min(times)


def in_new_process(task, **environment):
    command = [sys.executable, __file__, task]
    output = subprocess.check_output(command, env={**os.environ, **environment}, text=True)
    return json.loads(output)


def on_engine(benchmark, threads, args, checks):
    sizes = benchmark.sizes(threads)
    result = warplab.run(benchmark.kernel, *sizes, *args, checks=checks, timeout=None)
    assert result.ok, result


def simulator():
    """Seconds a thread, from one block: the simulator runs its blocks one after another."""

    def seconds(benchmark):
        launch, args = cuda.jit(benchmark.kernel)[benchmark.sizes(BLOCK)], benchmark.make(BLOCK)
        return best_of(lambda: launch(*args), repeats=2) / BLOCK

    return {benchmark.name: seconds(benchmark) for benchmark in BENCHMARKS + lesson_benchmarks()}


def throughput_row(benchmark, simulated):
    threads, seconds = benchmark.threads, {}
    for checks in ("bounds", "all"):
        args = benchmark.make(threads)
        on_engine(benchmark, threads, args, checks)
        found = np.copy(args[-1])
        seconds[checks] = best_of(lambda: on_engine(benchmark, threads, args, checks))  # noqa: B023
    ratios = [simulated * threads / seconds[checks] for checks in ("bounds", "all")]
    if benchmark.loop:
        args = benchmark.make(threads)
        benchmark.loop(threads, *args)
        np.testing.assert_allclose(found, args[-1], rtol=1e-6)
        ratios.append(best_of(lambda: benchmark.loop(threads, *args)) / seconds["bounds"])
    small = benchmark.make(32)
    tiny = best_of(lambda: on_engine(benchmark, 32, small, "all"), repeats=50)
    times = " | ".join(f"{1000 * s:.2f}" for s in (tiny, *seconds.values()))
    print(f"| {benchmark.name} | {threads:,} | {times} | {shown(ratios)} |", flush=True)
    return ratios


def shown(ratios):
    against_njit = f"{ratios[2]:.1f}" if len(ratios) > 2 else ""
    return f"{ratios[0]:,.0f} | {ratios[1]:,.0f} | {against_njit}"


def throughput(benchmarks, simulated):
    print("\n| Kernel | Threads | 32 threads, ms | Bounds, ms | All checks, ms ", end="")
    print("| Bounds / simulator | All / simulator | Bounds / njit |\n|---" + "|--:" * 7 + "|")
    rows = [throughput_row(benchmark, simulated[benchmark.name]) for benchmark in benchmarks]
    means = [statistics.geometric_mean(filter(None, column)) for column in zip_longest(*rows)]
    print(f"| **Geometric mean** | | | | | {shown(means)} |")


def first_verdict():
    on_engine(BENCHMARKS[0], 32, BENCHMARKS[0].make(32), "all")


def edits():
    """Seconds from a kernel that this process has not seen to its verdict."""
    first_verdict()
    return [best_of(lambda b=b: on_engine(b, 32, b.make(32), "all"), 1) for b in BENCHMARKS[1:]]


def growth():
    """Time and peak memory of the tree reduction with all checks, at three sizes."""
    import resource

    benchmark, rows = BENCHMARKS[-1], []
    for threads in (MILLION // 10, MILLION, 10 * MILLION):
        args = benchmark.make(threads)
        seconds = best_of(lambda: on_engine(benchmark, threads, args, "all"), 3)  # noqa: B023
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        rows.append((threads, seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)))
    return rows


def waits():
    cold = best_of(lambda: in_new_process("first_verdict"), 3)
    print(f"- New process to first verdict: {cold:.2f} s")
    times = in_new_process("edits")
    print(f"- New kernel to verdict: {statistics.median(times):.2f} s (median), {max(times):.2f} s")
    for threads, seconds, megabytes in in_new_process("growth"):
        print(
            f"- {threads:,} threads, all checks: {1000 * seconds:.0f} ms, peak {megabytes:.0f} MB"
        )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(globals()[sys.argv[1]]()))
    else:
        from warplab.cpu.driver import cores

        print(f"{platform.machine()}, {cores()} cores, Numba {numba.__version__}\n")
        waits()  # first, since a new process inherits its parent's peak memory
        simulated = in_new_process("simulator", NUMBA_ENABLE_CUDASIM="1")
        throughput(BENCHMARKS, simulated)
        throughput(lesson_benchmarks(), simulated)
