"""Takes a launch to its end: picks the code, shares out the blocks, and starts again if need be.

Two things are tried on the chance that they work: code that guesses (see `Guess`), and running
parts of the grid on several cores. Either notices when it was wrong. The inputs are then put back,
and the launch runs again the careful way, so neither ever changes a result.
"""

import itertools
import math
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from warplab.cpu.analysis.kernel import Kernel
from warplab.cpu.analysis.strides import Guess
from warplab.cpu.codegen.variant import Variant
from warplab.cpu.machine import Machine, Schedule
from warplab.cpu.program import Program
from warplab.cpu.regions import Arguments, needs_shadow
from warplab.cpu.runtime import state
from warplab.launch import Launch

SLICE_SECONDS = 0.004  # Python looks at the clock, and at Jupyter's interrupt, this often
FIRST_SLICE = 100_000  # warp instructions
MAX_CORES = 8
PARTS_A_CORE = 4  # so that a core with easy blocks takes on more
# Less does not repay setting up another machine, and a few warps stay on one core, so that a
# lesson's curve against threads has the same shape on every computer.
SECONDS_A_PART, THREADS_A_PART = 0.001, 512
BYTES_COPIED_A_SECOND = 2e9


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, MAX_CORES)


class Driver:
    """One kernel's programs, and what earlier launches have shown about it."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.guess = Guess.SAME_SIGN
        self.blocks_keep_apart = kernel.blocks_can_part
        self.seconds_a_thread = 5e-7  # until a launch has measured it
        self._programs: dict[Variant, Program] = {}

    def run(self, launch: Launch, checks_all: bool, order: Schedule) -> tuple[list[Machine], float]:
        arguments, blocks = Arguments(self.kernel, launch), math.prod(launch.blocks)
        threads, may_share = blocks * math.prod(launch.threads), True
        while True:
            program = self._program(launch, arguments, checks_all)
            at_risk = arguments.at_risk()
            parts = min(self._parts(program, order, threads, at_risk), blocks) if may_share else 1
            saved = [array.copy("K") for array in at_risk if program.highest_guess or parts > 1]
            cuts = [blocks * part // parts for part in range(parts + 1)]
            machines = [
                Machine(program, launch, arguments, order, range(*span))
                for span in itertools.pairwise(cuts)
            ]
            seconds = _drive_all(machines, launch.timeout)
            if any(machine.outcome() == state.MISSPECULATED for machine in machines):
                self.guess = Guess(program.highest_guess - 1)
            elif parts > 1 and _must_run_as_one(machines):
                may_share = False
                self.blocks_keep_apart &= not _overlap(machines)
            else:
                self.seconds_a_thread = seconds * min(parts, cores()) / threads
                return machines, seconds
            for array, before in zip(at_risk, saved, strict=True):
                array[...] = before

    def _program(self, launch: Launch, arguments: Arguments, checks_all: bool) -> Program:
        kernel = self.kernel
        checked = [
            group for group in arguments.groups if checks_all and needs_shadow(kernel, group)
        ]
        written = arguments.with_aliases(kernel.written) if kernel.blocks_can_part else frozenset()
        variant = Variant(
            checks_all,
            shadowed=frozenset(region for group in checked for region in group),
            polled=arguments.with_aliases(kernel.polled),
            ranged=frozenset(region for region in written if region < len(arguments.buffers)),
            whole_rows=launch.threads[0] % 32 == 0 or launch.threads[1:] == (1, 1),
            has_huge_arrays=any(end - start >= 2**31 for start, end in arguments.bounds),
            guess=self.guess,
        )
        if variant not in self._programs:
            self._programs[variant] = Program(kernel, variant)
        return self._programs[variant]

    def _parts(
        self, program: Program, order: Schedule, threads: int, at_risk: list[np.ndarray]
    ) -> int:
        seconds = threads * self.seconds_a_thread
        # Parts shuffle their warps differently. That shows through atomics, or an unchecked race.
        hides_order = program.variant.checks_all and not self.kernel.has_strong_accesses
        is_repeatable = hides_order or not (order.seed or program.preempts)
        repays_copies = seconds > sum(array.nbytes for array in at_risk) / BYTES_COPIED_A_SECOND
        if not (self.blocks_keep_apart and is_repeatable and repays_copies and cores() > 1):
            return 1
        parts = min(int(seconds / SECONDS_A_PART), threads // THREADS_A_PART)
        if parts <= cores():
            return max(parts, 1)
        return cores() * max(min(parts // (4 * cores()), PARTS_A_CORE), 1)


def _overlap(machines: list[Machine]) -> bool:
    """Whether two machines may have used the same part of an array that is written."""
    for extent in machines[0].arguments.extents:
        used = (machine.regions.table[extent.regions] for machine in machines)
        spans = sorted((regions["lowest"].min(), regions["highest"].max()) for regions in used)
        if any(first[1] > second[0] for first, second in itertools.pairwise(spans)):
            return True
    return False


def _must_run_as_one(machines: list[Machine]) -> bool:
    is_clean = (state.RUNNING, state.FINISHED)
    return _overlap(machines) or any(
        machine.outcome() not in is_clean
        or machine.state["report_count"]
        or machine.has_stuck_threads()
        for machine in machines
    )


def _drive_all(machines: list[Machine], timeout: float) -> float:
    started, stop = time.perf_counter(), threading.Event()

    def should_stop() -> bool:
        return stop.is_set() or time.perf_counter() - started > timeout

    if len(machines) == 1:
        _drive(machines[0], should_stop)
        return time.perf_counter() - started
    with ThreadPoolExecutor(cores()) as pool:
        try:
            parts = [pool.submit(_drive, machine, should_stop) for machine in machines]
            while wait(parts, SLICE_SECONDS).not_done and not _must_run_as_one(machines):
                pass
        finally:
            stop.set()
    for part in parts:
        part.result()
    return time.perf_counter() - started


def _drive(machine: Machine, should_stop: Callable[[], bool]) -> None:
    work, before = FIRST_SLICE, time.perf_counter()
    while machine.advance(work) == state.RUNNING and not should_stop():
        elapsed, before = time.perf_counter() - before, time.perf_counter()
        work = int(work * min(SLICE_SECONDS / max(elapsed, 1e-6), 8)) + 1000
