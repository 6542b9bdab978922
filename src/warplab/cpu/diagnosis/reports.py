"""Findings from what the runtime reported while the kernel ran."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from warplab.cpu.analysis.kernel import IN_LIBRARY, array_name
from warplab.cpu.analysis.origins import DYNAMIC_SHARED, source_effect
from warplab.cpu.diagnosis.wording import counted, crowd, thread_name, verb
from warplab.cpu.machine import Machine
from warplab.cpu.runtime import state
from warplab.ptx import Instruction
from warplab.result import Cells, Finding

_ACTIONS = {
    "read": "reads",
    "write": "writes",
    "load": "reads",
    "store": "writes",
    "swap": "atomically writes",
    "update": "atomically updates",
}
_HANDOVER = (
    "A flag, a counter or a lock covers only what is written before a store_release or a "
    "cuda.threadfence(), and used after a load_acquire or a second cuda.threadfence()."
)
_BOTH_SITES = ("site", "other_site")


def _subscript(name: str, index: Iterable[object]) -> str:
    return f"{name}[{', '.join(map(str, index))}]"


class Reports:
    def __init__(self, machine: Machine, exceptions: Mapping[str, BaseException]) -> None:
        self.machine, self.kernel, self.exceptions = machine, machine.kernel, exceptions
        self.all = list(machine.reports[: machine.state["report_count"]])

    def of_kind(self, *kinds: int) -> list[np.void]:
        return [report for report in self.all if report["kind"] in kinds]

    def faults(self) -> list[Finding]:
        overruns = [self.overrun(report) for report in self.of_kind(state.OVERRUN)]
        return overruns or [self.stray(report) for report in self.of_kind(state.STRAY)]

    def hazards(self, ignoring_races_in: frozenset[int] = frozenset()) -> list[Finding]:
        races = self.of_kind(state.RACE)
        # A read that comes too early finds nothing written. That is the race, not a second fault.
        raced = {(r["region"], self.place(r[s])) for r in races for s in _BOTH_SITES}
        unwritten = [
            r
            for r in self.of_kind(state.UNWRITTEN)
            if (r["region"], self.place(r["site"])) not in raced and not self.is_numbas_own(r)
        ]
        barriers = [self.two_barriers(report) for report in self.of_kind(state.TWO_BARRIERS)]
        barriers = barriers or [
            self.skipped(report) for report in self.of_kind(state.SKIPPED_BARRIER)
        ]
        findings = [
            *(self.raised(report) for report in self.of_kind(state.RAISED)),
            *barriers,
            *(self.race(report) for report in races if report["region"] not in ignoring_races_in),
            *(self.unwritten(report) for report in unwritten),
        ]
        # Python compiles a `while` test twice, and a device function once for each call.
        distinct = {
            (f.kind, frozenset((f.location, *f.related)), f.cells and f.cells.array): f
            for f in reversed(findings)
        }
        return [
            finding for finding in findings if any(finding is kept for kept in distinct.values())
        ]

    def is_numbas_own(self, report: np.void) -> bool:
        """Numba fills its own scratch arrays without a marker."""
        is_local = self.kernel.space_of(report["region"]) == state.LOCAL
        return is_local and self.kernel.sites[report["site"]].words[1] == IN_LIBRARY

    def place(self, site: int) -> object:
        return self.kernel.location(self.kernel.sites[site])

    def first(self, report: np.void) -> str:
        return thread_name(self.machine.launch, report["block"], report["thread"])

    def who(self, report: np.void, does: str) -> str:
        complete = self.machine.state["outcome"] == state.FINISHED
        return (
            f"{crowd(report['count'], self.first(report), complete)} {verb(report['count'], does)}"
        )

    def kept_cells(self, report: np.void, rank: int) -> tuple[np.ndarray, bool]:
        table = self.machine.cells.reshape(state.MAX_REPORTS, state.CELL_SLOTS, -1)[
            report["number"]
        ]
        rows = np.unique(table[table[:, 0] != 0, 1 : 1 + rank], axis=0)
        return rows, bool(
            report["cell_count"] <= state.MAX_CELLS
            and self.machine.state["outcome"] == state.FINISHED
        )

    def argument_name(self, site: Instruction) -> str:
        region, buffers = self.kernel.origins.only(site), self.machine.arguments.buffers
        return buffers[region].name if 0 <= region < len(buffers) else ""

    def overrun(self, report: np.void) -> Finding:
        site = self.kernel.sites[report["site"]]
        axes = [int(axis) for axis in site.words[2].split(",")]
        rank = len(site.operands) - 1 - len(axes)
        values, passed = report["values"].tolist(), self.argument_name(site)
        shape, name = tuple(values[:rank]), array_name(site) or passed or "the array"
        # The kernel has added the length to a negative index already.
        index = {
            axis: i % 2**64 if sign == "u" else i - shape[axis] * (i < 0)
            for axis, sign, i in zip(axes, site.words[3], values[rank:], strict=False)
        }
        axis = next(a for a in axes if not -shape[a] <= index[a] < shape[a])
        written = _subscript(name, [index.get(a, ":") for a in range(max(axes) + 1)])
        valid = f"goes from 0 to {shape[axis] - 1}" if shape[axis] else "is empty"
        alias = (
            f" (from the argument {passed})" if passed not in ("", name.partition("[")[0]) else ""
        )
        fix = f"Check the index against {name}.shape[{axis}] first, or shorten the loop."
        if {self.kernel.origins.regions[n] for n in self.kernel.origins.of(site)} == {
            DYNAMIC_SHARED
        }:
            size = self.machine.launch.shared_bytes
            fix = f"The launch has {size:,} bytes of dynamic shared memory: that size is in bytes."
            fix = fix if size else "Give the launch a size for its dynamic shared memory."
        message = (
            f"{written} is out of bounds: {name}{alias} has shape {shape}, so axis {axis} {valid}. "
            f"{self.who(report, 'go')} outside it. {fix}"
        )
        cells = None
        if report["cell_count"]:
            rows, complete = self.kept_cells(report, rank)
            cells = Cells(name, shape, rows - (rows < 0) * np.array(shape), complete)
        return Finding(
            "out-of-bounds", self.kernel.location(site), message, int(report["count"]), cells=cells
        )

    def stray(self, report: np.void) -> Finding:
        site = self.kernel.sites[report["site"]]
        name = self.argument_name(site)
        message = (
            f"{self.who(report, 'access')} memory outside {name or 'their arrays'}. "
            "Check the sizes and the views that lead to this line."
        )
        return Finding("out-of-bounds", self.kernel.location(site), message, int(report["count"]))

    def raised(self, report: np.void) -> Finding:
        site = self.kernel.sites[report["site"]]
        error = self.exceptions[site.words[0]]
        message = f"{self.who(report, 'raise')} {error!r}."
        if site.words[1] != "fatal":
            message += (
                " On a GPU such a thread just stops, and nothing is reported without debug=True."
            )
        return Finding(
            "exception", self.kernel.location(site), message, int(report["count"]), raised=error
        )

    def two_barriers(self, report: np.void) -> Finding:
        points = self.machine.program.points
        here, there = (
            self.kernel.location(points[report[s]].node.instructions[0]) for s in _BOTH_SITES
        )
        other = thread_name(self.machine.launch, report["block"], report["other_thread"])
        where = f"the one on line {there.line}"
        fix = (
            "Move the barrier out of the branch, so that all threads of a block reach the same one."
        )
        if here == there:
            where = "another compiled copy of it"
            fix = (
                "If it is in a device function, each call has its own copy: call it outside the "
                "branches. If it is in a `while` test, which Python compiles twice, write "
                "`while True:` with the test inside."
            )
        waiting = f"{self.who(report, 'wait')} at the barrier on line {here.line}"
        message = f"{waiting}, and {other} at {where}. {fix}"
        return Finding(
            "divergent-barrier", here, message, int(report["count"]), (there,) * (here != there)
        )

    def skipped(self, report: np.void) -> Finding:
        barrier = self.kernel.location(
            self.machine.program.points[report["site"]].node.instructions[0]
        )
        skip = list(self.kernel.skip_groups.values())[report["other_site"]]
        if skip.words[1] == "loop":
            does = f"{self.who(report, 'leave')} the loop"
            fix = (
                "Keep every thread in the loop, with only the work under an `if`. Where threads "
                "must agree when to stop, vote: `if not cuda.syncthreads_or(int32(busy)): break`."
            )
        else:
            does = f"{self.who(report, 'take')} another branch"
            fix = "Move the barrier out of the branch."
        message = f"{does}, while others wait at the barrier on line {barrier.line}. {fix}"
        fork = self.kernel.location(skip)
        return Finding(
            "divergent-barrier", barrier, message, int(report["count"]), (fork,) * (fork != barrier)
        )

    def cell(self, report: np.void) -> tuple[str, Cells | None]:
        """The first cell of a race or an unwritten read in words, and all of them."""
        site, region = self.kernel.sites[report["site"]], int(report["region"])
        buffers = self.machine.arguments.buffers
        declared = [c for c in self.kernel.checks("array") if self.kernel.origins.only(c) == region]
        if region < len(buffers):
            name, shape, strides = (
                buffers[region].name,
                buffers[region].array.shape,
                buffers[region].array.strides,
            )
        elif self.kernel.space_of(region) == state.SHARED and declared:
            name, item = array_name(declared[0]), int(declared[0].words[4])
            shape = tuple(map(int, declared[0].words[3].split(",")))
            if not all(shape):
                name, shape = array_name(site) or name, (self.machine.launch.shared_bytes // item,)
            strides = tuple(item * int(np.prod(shape[axis + 1 :])) for axis in range(len(shape)))
        else:
            return f"an element of {array_name(site) or 'a local array'}", None
        offsets, complete = self.kept_cells(report, 1)
        indices = _indices(np.append(report["offset"], offsets), shape, strides)
        return _subscript(name, indices[0]), Cells(
            name, shape, np.unique(indices, axis=0), complete
        )

    def race(self, report: np.void) -> Finding:
        launch, (cell, cells) = self.machine.launch, self.cell(report)
        sides = [
            (self.kernel.sites[report["site"]], self.first(report)),
            (
                self.kernel.sites[report["other_site"]],
                thread_name(launch, report["other_block"], report["other_thread"]),
            ),
        ]
        (site, thread), (other, other_thread) = sorted(
            sides, key=lambda side: source_effect(side[0]) & state.WRITES
        )
        here, there = self.kernel.location(site), self.kernel.location(other)
        fix = self.race_fix(report, site, other)
        count = int(report["count"])
        message = (
            f"{crowd(1, thread)} {_ACTIONS[site.modifiers[0]]} {cell} on line {here.line}, and "
            f"{other_thread} {_ACTIONS[other.modifiers[0]]} it on line {there.line}, with nothing "
            f"to say which comes first. This happened to {counted(count)}. {fix}"
        )
        return Finding("race", here, message, count, (there,) * (here != there), cells)

    def race_fix(self, report: np.void, site: Instruction, write: Instruction) -> str:
        kernel, kinds = self.kernel, {site.modifiers[0], write.modifiers[0]}
        same_line = kernel.location(site) == kernel.location(write)
        is_update = kinds == {"read", "write"} and site.operands == write.operands
        polls = [
            poll for facts in kernel.loops.values() for poll in facts.polls + facts.stale_reads
        ]
        is_flag = report["region"] in kernel.regions_where(polls)
        if is_flag and kinds == {"read", "write"}:
            return "Set a flag with warplab.store_release, and wait on warplab.load_acquire."
        if is_flag and kinds & {"load", "store"}:
            return "Only one of the two is volatile, acquire or release. Make the other so too."
        if kernel.uses_fences or polls:
            return _HANDOVER
        if is_update and same_line:
            fix = "Make the read and the write one step, as cuda.atomic.add does."
        elif kinds == {"write"}:
            fix = (
                "Give each thread its own element, let only one of them write, or use an atomic, "
                "even where all write the same value."
            )
        elif report["block"] != report["other_block"]:
            fix = "Blocks have no barrier between them: use atomics, or a second launch."
        elif is_update and site.row < write.row:
            fix = (
                "If many threads update it, use an atomic such as cuda.atomic.max. "
                "Otherwise put cuda.syncthreads() between the two."
            )
        else:
            fix = "Put cuda.syncthreads() between the two"
            fix += ": in a loop, after each step. Or write to another array." if same_line else "."
            is_global = kernel.space_of(report["region"]) == state.GLOBAL
            if is_global and self.machine.launch.blocks != (1, 1, 1):
                fix += " That orders only one block. Between blocks, it takes a second launch."
        return f"{fix} {_HANDOVER}" if kernel.observers else fix

    def unwritten(self, report: np.void) -> Finding:
        (cell, cells), is_local = (
            self.cell(report),
            self.kernel.space_of(report["region"]) == state.LOCAL,
        )
        message = (
            f"{self.who(report, 'read')} {'local' if is_local else 'shared'} memory before it is "
            f"written: {cell} holds whatever was there. Set every element that is used first"
            f"{'' if is_local else ', then call cuda.syncthreads()'}."
        )
        found = Finding(
            "uninitialized", self.kernel.location(self.kernel.sites[report["site"]]), message
        )
        return replace(found, count=int(report["count"]), cells=cells)


def _indices(offsets: np.ndarray, shape: tuple[int, ...], strides: tuple[int, ...]) -> np.ndarray:
    """The index at each offset in bytes from an array's lowest address."""
    indices = np.zeros((len(offsets), len(shape)), np.int64)
    for axis in sorted(range(len(shape)), key=lambda axis: -abs(strides[axis])):
        if shape[axis] > 1 and strides[axis]:
            steps, offsets = np.divmod(offsets, abs(strides[axis]))
            indices[:, axis] = steps if strides[axis] > 0 else shape[axis] - 1 - steps
    return indices
