"""Findings from where the threads of a launch that never ends have come to rest."""

import math
from collections import Counter
from dataclasses import dataclass

from warplab.cpu.analysis.kernel import array_name
from warplab.cpu.analysis.loops import LoopFacts
from warplab.cpu.analysis.origins import compiled_effect, source_effect
from warplab.cpu.codegen.points import StopPoint
from warplab.cpu.diagnosis.wording import counted, crowd, thread_name, verb
from warplab.cpu.machine import Machine
from warplab.cpu.runtime import state
from warplab.ptx import Instruction
from warplab.result import Finding
from warplab.source import Location, locate


@dataclass
class _Resting:
    """A fragment that has not finished."""

    block: int
    warp: int
    mask: int
    behind: int  # its other lanes, which cannot run until these move on
    state: int
    point: StopPoint
    repeats_in: LoopFacts | None

    @property
    def first_thread(self) -> int:
        return 32 * self.warp + (self.mask & -self.mask).bit_length() - 1


def _resting(machine: Machine) -> list[_Resting]:
    found = []
    for block, warp in machine.unfinished_warps():
        for fragment in machine.fragments_of(warp):
            point, mask = machine.program.points[fragment["point"]], int(fragment["mask"])
            loop = next(
                (w.loop for w in point.watched if w.proof + 1 == fragment["repeats_in"]), None
            )
            behind, facts = (
                int(fragment["lanes"]) & ~mask,
                machine.kernel.loops[loop] if loop else None,
            )
            if mask:
                found.append(
                    _Resting(
                        block, int(warp["index"]), mask, behind, fragment["state"], point, facts
                    )
                )
    return sorted(found, key=lambda one: (one.block, one.first_thread))


def _endless(machine: Machine, resting: list[_Resting]) -> list[LoopFacts]:
    """The loops to blame. Whoever waits for a thread that is stuck by itself is not."""
    blamed = [one for one in resting if one.state == state.STUCK]
    if not blamed and machine.state["outcome"] == state.HUNG:
        blamed = [one for one in resting if one.state == state.READY]
        blamed = blamed or [one for one in resting if one.repeats_in]
    loops = list(dict.fromkeys(one.repeats_in for one in blamed if one.repeats_in))
    return [facts for facts in loops if not facts.polls or facts.stale_reads] or loops


def stale_regions(machine: Machine) -> frozenset[int]:
    loops = _endless(machine, _resting(machine))
    return machine.kernel.regions_where([read for facts in loops for read in facts.stale_reads])


def whereabouts(machine: Machine) -> str:
    loops = Counter(one.point.node.loops[-1] for one in _resting(machine) if one.point.node.loops)
    if not loops:
        return f", partway through {math.prod(machine.launch.blocks):,} blocks"
    facts = machine.kernel.loops[loops.most_common(1)[0][0]]
    return f", in the loop on line {_head(machine, facts).line}"


def hang_findings(machine: Machine) -> list[Finding]:
    resting = _resting(machine)
    findings = [_loop_finding(machine, facts, resting) for facts in _endless(machine, resting)]
    meeting = [
        one for one in resting if one.state == state.WAITING and one.point.kind >= state.SYNCWARP
    ]
    if not findings and meeting and machine.state["outcome"] == state.HUNG:
        return [_meeting_finding(machine, meeting, resting)]
    if not findings and machine.state["at_grid"] and machine.state["outcome"] == state.HUNG:
        return _grid_findings(machine, resting)
    return list({(finding.kind, finding.location): finding for finding in findings}.values())


def _head(machine: Machine, facts: LoopFacts) -> Location:
    """The line of the loop's test, or its first line where the compiler left no test."""
    kernel = machine.kernel
    code = [i for i in facts.exits if i.line] or [i for i in facts.code if i.line] or facts.code
    place = kernel.location(min(code, key=lambda instruction: instruction.line))
    if facts.exits:
        return place
    # Only a `while` can be endless. Its test may be gone, and its body may be in another function.
    places = {kernel.location(instruction) for instruction in code}
    whiles = (loop for source in kernel.sources for loop in source.loops() if loop.is_while)
    held = {loop: sum(loop.holds(p.file, p.line) for p in places) for loop in whiles}
    best = max(filter(held.get, held), key=lambda loop: (held[loop], loop.first), default=None)
    return locate(kernel.sources, best.file, best.first) if best else place


def _subject(machine: Machine, group: list[_Resting], does: str) -> tuple[str, int]:
    count = sum(one.mask.bit_count() for one in group)
    first = thread_name(machine.launch, group[0].block, group[0].first_thread)
    return f"{crowd(count, first)} {verb(count, does)}", count


def _loop_finding(machine: Machine, facts: LoopFacts, resting: list[_Resting]) -> Finding:
    kernel = machine.kernel
    inside = [one for one in resting if facts.loop in one.point.node.loops]
    written = machine.arguments.with_aliases(kernel.written)
    awaited = facts.stale_reads or facts.polls
    is_never_written = written.isdisjoint(kernel.regions_where(awaited))
    # A loop that works through data, which no thread can change, is not waiting for anything.
    reads = [i for i in facts.code if source_effect(i) == state.READS]
    has_work = any(i.words[0] not in kernel.watches for i in reads)
    is_strong = any(compiled_effect(i) & state.STRONG for i in facts.polls)
    is_waiting = is_strong or not (is_never_written and has_work)
    if facts.stale_reads and is_waiting:
        read = facts.stale_reads[0]
        subject, count = _subject(machine, inside, "wait")
        name = array_name(read) or "memory"
        message = (
            f"{subject} forever for {name} to change. The compiler reads {name} once, before the "
            "loop, so no later write is ever seen. Read it with warplab.volatile_load, "
            "warplab.load_acquire or an atomic; within a block, use cuda.syncthreads() instead."
        )
        if is_never_written:
            message += f" Also, no thread writes {name}: is a write, or the loop's step, missing?"
        return Finding("stale-read", kernel.location(read), message, count)
    if facts.polls and is_waiting:
        poll = _source_of(machine, facts, facts.polls[0])
        subject, count = _subject(machine, inside, "wait")
        name = (array_name(poll) if poll.words else "") or "memory"
        reason, places = _why_no_release(machine, inside, resting)
        return Finding(
            "deadlock",
            kernel.location(poll),
            f"{subject} for {name} to change, {reason}",
            count,
            places,
        )
    subject, count = _subject(machine, inside, "stay")
    message = (
        f"{subject} in this loop forever: what its test depends on either stays the same, goes "
        "round in a circle, or has stepped past its bound. Check that the step is not zero and "
        "that the loop changes what it tests, and compare with < or > instead of != or ==."
    )
    return Finding("endless-loop", _head(machine, facts), message, count)


def _source_of(machine: Machine, facts: LoopFacts, load: Instruction) -> Instruction:
    """The check that stands for a compiled load, and knows the array's name."""
    origins = machine.kernel.origins
    checks = [i for i in facts.code if source_effect(i) and origins.of(i) == origins.of(load)]
    return min(checks, key=lambda check: abs(check.row - load.row), default=load)


def _why_no_release(
    machine: Machine, inside: list[_Resting], resting: list[_Resting]
) -> tuple[str, tuple[Location, ...]]:
    unstarted = int(machine.state["end_block"] - machine.state["next_block"])
    if behind := sum(one.behind.bit_count() for one in inside):
        return (
            f"and so hold up {counted(behind)} of the same warp. In lockstep a warp has one "
            "program counter, so a lane cannot wait for another lane of its own warp. "
            "Use cuda.syncthreads(), or let one lane of each warp do the waiting.",
            (),
        )
    parked = [one for one in resting if one.state == state.WAITING and one not in inside]
    places = tuple({machine.kernel.location(one.point.node.instructions[0]): 0 for one in parked})
    if unstarted:
        return (
            f"but {counted(unstarted, 'block')} cannot start: only {machine.resident} are resident "
            "at a time, and those never finish. Nothing guarantees that another block runs. "
            "Split the kernel into two launches, or use fewer blocks.",
            places,
        )
    if parked:
        count = sum(one.mask.bit_count() for one in parked)
        return (
            f"but the other {counted(count)} {verb(count, 'wait')} for them at the barrier on line "
            f"{places[0].line}. Write the value before the barrier, or wait for it after.",
            places,
        )
    return (
        "but every thread that could write it has exited or is waiting too. "
        "Check that the loop can end, and that some thread writes the value or releases the lock.",
        (),
    )


def _grid_findings(machine: Machine, resting: list[_Resting]) -> list[Finding]:
    gone = int(machine.state["end_block"] - machine.state["active_blocks"])
    waiting = [one for one in resting if one.point.kind == state.GRID_BARRIER]
    if not gone:
        return []  # a block is torn between two barriers, which has been reported
    subject, count = _subject(machine, waiting, "wait")
    message = (
        f"{subject} for the whole grid, but {counted(gone, 'block')} ended without coming here. "
        "Let every block reach each sync: guard the work, and do not return early."
    )
    here = machine.kernel.location(waiting[0].point.node.instructions[0])
    return [Finding("divergent-barrier", here, message, count)]


def _meeting_finding(machine: Machine, meeting: list[_Resting], resting: list[_Resting]) -> Finding:
    first = meeting[0]
    here = machine.kernel.location(first.point.node.instructions[0])
    subject, count = _subject(machine, [one for one in meeting if one.point is first.point], "wait")
    partners = [
        one
        for one in resting
        if (one.block, one.warp) == (first.block, first.warp) and one is not first
    ]
    places = tuple({machine.kernel.location(one.point.node.instructions[0]): 0 for one in partners})
    message = (
        f"{subject} here for lanes that the mask names, but those wait elsewhere. "
        "Name only the lanes that take this branch, or move the call out of the branch."
    )
    return Finding("deadlock", here, message, count, places)
