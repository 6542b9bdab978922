"""Runs one launch on the CPU, from compiled PTX to a `Result`."""

import math
import time
import weakref
from dataclasses import replace

from warplab.cpu.analysis.kernel import Kernel
from warplab.cpu.analysis.strides import Guess
from warplab.cpu.codegen.translate import Variant
from warplab.cpu.diagnosis import diagnose
from warplab.cpu.machine import Machine, Schedule, resident_blocks
from warplab.cpu.printing import printed_text
from warplab.cpu.program import Program
from warplab.cpu.regions import Arguments, check_sizes, needs_shadow
from warplab.cpu.runtime import state
from warplab.cpu.trace import trace_reader
from warplab.errors import LaunchError
from warplab.launch import Buffer, Compiled, Launch
from warplab.result import Result

DEVICE = "CPU engine"
SLICE_SECONDS = 0.004  # Python looks at the clock, and at Jupyter's interrupt, this often
FIRST_SLICE = 20_000  # warp instructions


class _Prepared:
    """What is kept of a kernel between launches."""

    def __init__(self, compiled: Compiled, launch: Launch) -> None:
        pointers = (n for n, value in enumerate(launch.parameters) if isinstance(value, Buffer))
        self.kernel = Kernel(compiled, tuple(pointers))
        self.guess = Guess.SAME_SIGN
        self._programs: dict[Variant, Program] = {}

    def program(self, variant: Variant) -> Program:
        if variant not in self._programs:
            self._programs[variant] = Program(self.kernel, variant)
        return self._programs[variant]


_prepared: weakref.WeakKeyDictionary[Compiled, _Prepared] = weakref.WeakKeyDictionary()


def execute(
    compiled: Compiled,
    launch: Launch,
    checks: str = "all",
    scheduling: str = "independent",
    seed: int = 0,
) -> Result:
    if compiled not in _prepared:
        _prepared[compiled] = _Prepared(compiled, launch)
    prepared = _prepared[compiled]
    kernel = prepared.kernel
    check_sizes(kernel, launch)
    _check_grid_sync(kernel, launch)
    arguments = Arguments(kernel, launch)
    checked = [
        group for group in arguments.groups if checks == "all" and needs_shadow(kernel, group)
    ]
    variant = Variant(
        checks_all=checks == "all",
        shadowed=frozenset(region for group in checked for region in group),
        polled=arguments.with_aliases(kernel.polled),
        whole_rows=launch.threads[0] % 32 == 0 or launch.threads[1:] == (1, 1),
        guess=prepared.guess,
    )
    order = Schedule(scheduling == "lockstep", seed)
    machine, seconds = _run(prepared, variant, launch, arguments, order)
    status, findings, notes = diagnose(machine, compiled.exceptions)
    issued = int(machine.state["issued"])
    return Result(
        status,
        findings,
        seconds,
        backend="cpu",
        ptx=compiled.ptx,
        device=DEVICE,
        kernel=compiled.name,
        blocks=launch.blocks,
        threads=launch.threads,
        sources=compiled.sources,
        notes=tuple(notes),
        output=printed_text(machine),
        options={"checks": checks, "scheduling": scheduling, "seed": seed},
        warp_instructions=issued,
        idle_lanes=32 * issued - int(machine.state["busy_lanes"]),
        read_trace=trace_reader(machine) if variant.checks_all else tuple,
    )


def _check_grid_sync(kernel: Kernel, launch: Launch) -> None:
    blocks, room = math.prod(launch.blocks), resident_blocks(math.prod(launch.threads))
    if kernel.syncs_grid and blocks > room:
        raise LaunchError(
            f"{kernel.name} synchronises the whole grid, so all its {blocks:,} blocks must run at "
            f"once. The CPU engine has room for {room} of this size."
        )


def _run(
    prepared: _Prepared, variant: Variant, launch: Launch, arguments: Arguments, order: Schedule
) -> tuple[Machine, float]:
    """Start again, from the same inputs, whenever the code finds that it has guessed wrong."""
    while True:
        program = prepared.program(variant)
        inputs = arguments.snapshot() if program.highest_guess else []
        machine = Machine(program, launch, arguments, order, range(math.prod(launch.blocks)))
        seconds = _drive(machine, launch.timeout)
        if machine.state["outcome"] != state.MISSPECULATED:
            return machine, seconds
        for array, before in inputs:
            array[...] = before
        prepared.guess = Guess(program.highest_guess - 1)
        variant = replace(variant, guess=prepared.guess)


def _drive(machine: Machine, timeout: float) -> float:
    work, started = FIRST_SLICE, time.perf_counter()
    now = started
    while machine.advance(work) == state.RUNNING:
        before, now = now, time.perf_counter()
        if now - started > timeout:
            break
        work = 2 * work if now - before < SLICE_SECONDS else max(work // 2, FIRST_SLICE)
    return time.perf_counter() - started
