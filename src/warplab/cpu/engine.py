"""Runs one launch on the CPU, from compiled PTX to a `Result`."""

import math
import weakref

from warplab.cpu.analysis.kernel import Kernel
from warplab.cpu.diagnosis import diagnose
from warplab.cpu.driver import Driver
from warplab.cpu.machine import Machine, Schedule, resident_blocks
from warplab.cpu.printing import printed_text
from warplab.cpu.regions import check_sizes
from warplab.cpu.trace import trace_reader
from warplab.errors import LaunchError
from warplab.launch import Buffer, Compiled, Launch
from warplab.result import Result

DEVICE = "CPU engine"


_drivers: weakref.WeakKeyDictionary[Compiled, Driver] = weakref.WeakKeyDictionary()


def execute(
    compiled: Compiled,
    launch: Launch,
    checks: str = "all",
    scheduling: str = "independent",
    seed: int = 0,
) -> Result:
    if compiled not in _drivers:
        pointers = (n for n, value in enumerate(launch.parameters) if isinstance(value, Buffer))
        _drivers[compiled] = Driver(Kernel(compiled, tuple(pointers)))
    kernel = _drivers[compiled].kernel
    check_sizes(kernel, launch)
    _check_grid_sync(kernel, launch)
    order = Schedule(scheduling == "lockstep", seed)
    machines, seconds = _drivers[compiled].run(launch, checks == "all", order)
    # Where there are several, none has found anything: one that ran out of time speaks for all.
    status, findings, notes = diagnose(min(machines, key=Machine.outcome), compiled.exceptions)
    issued, busy = (sum(int(m.state[name]) for m in machines) for name in ("issued", "busy_lanes"))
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
        output=printed_text(machines[0]),
        options={"checks": checks, "scheduling": scheduling, "seed": seed},
        warp_instructions=issued,
        idle_lanes=32 * issued - busy,
        read_trace=trace_reader(machines[0]) if checks == "all" else tuple,
    )


def _check_grid_sync(kernel: Kernel, launch: Launch) -> None:
    blocks, room = math.prod(launch.blocks), resident_blocks(math.prod(launch.threads))
    if kernel.syncs_grid and blocks > room:
        raise LaunchError(
            f"{kernel.name} synchronises the whole grid, so all its {blocks:,} blocks must run at "
            f"once. The CPU engine has room for {room} of this size."
        )
