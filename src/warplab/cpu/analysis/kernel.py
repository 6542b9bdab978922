"""One kernel's PTX with all that is known about it, whatever the launch."""

from collections import defaultdict
from functools import cached_property
from urllib.parse import unquote

from warplab.cpu.analysis.epochs import reads_apart_from_writes
from warplab.cpu.analysis.layout import Node, lay_out
from warplab.cpu.analysis.loops import LoopFacts
from warplab.cpu.analysis.origins import check_kind, compiled_effect, find_origins, source_effect
from warplab.cpu.analysis.strides import live_registers, reads_clock
from warplab.cpu.runtime import state
from warplab.errors import UnsupportedError
from warplab.graphs import reachable
from warplab.launch import Compiled
from warplab.ptx import Instruction, control_flow, parse
from warplab.source import Location, locate

IN_LIBRARY = "*"  # in place of an array's name, where Numba's own code makes the access
_MEETINGS = {
    "nvvm_bar_warp_sync": state.SYNCWARP,
    "nvvm_shfl_sync": state.SHUFFLE,
    "nvvm_vote_sync": state.VOTE,
    "nvvm_match_any_sync": state.MATCH_ANY,
    "nvvm_match_all_sync": state.MATCH_ALL,
    "cudaCGSynchronize": state.GRID_BARRIER,
}


def callee(instruction: Instruction) -> str:
    return str(instruction.inputs[0]) if instruction.op == "call" else ""


def meeting_kind(instruction: Instruction) -> int | None:
    """The kind of point, if the instruction waits for other threads."""
    if instruction.op == "bar":
        return state.BARRIER
    name = callee(instruction)
    return next((kind for start, kind in _MEETINGS.items() if name.startswith(start)), None)


def array_name(check: Instruction) -> str:
    return "" if check.words[1] in ("-", IN_LIBRARY) else unquote(check.words[1])


class Kernel:
    def __init__(self, compiled: Compiled, pointer_positions: tuple[int, ...]) -> None:
        self.name, self.sources = compiled.name, compiled.sources
        self.module = parse(compiled.ptx)
        self.function = self.module.entry
        if len(self.module.functions) > 1:
            raise UnsupportedError(
                f"{self.name} uses recursion, which the CPU engine cannot run. Write it as a loop."
            )
        self.pointer_positions = pointer_positions
        pointers = [self.function.parameters[index].name for index in pointer_positions]
        self.flow = control_flow(self.function)
        self.origins = find_origins(self.module, self.flow, pointers)
        self.updates = {i for i in self.flow.instructions() if self._stores_what_it_loaded(i)}
        self.flow = control_flow(
            self.function, lambda i: i in self.updates or meeting_kind(i) is not None
        )
        exit_reads, self.watches = (
            {s for i in self.checks("exit_reads") for s in i.words[n].split(",")} for n in (1, 2)
        )
        self.loops = {
            loop: LoopFacts(loop, self.flow, self.origins, exit_reads) for loop in self.flow.loops
        }
        self.nodes = lay_out(self.flow, lambda loop: bool(self.loops[loop].polls))
        self.live = live_registers(self.nodes, self.function)
        # The source's accesses come first: a stamp has few bits for its site.
        self.sites = [i for i in self.flow.instructions() if source_effect(i)]
        if len(self.sites) > state.SITE_MASK:
            raise UnsupportedError(
                f"{self.name} has {len(self.sites):,} array accesses, its device functions "
                f"counted at each call. The CPU engine's limit is {state.SITE_MASK:,}."
            )
        self.sites += [*self.checks("index"), *self.checks("raise")]
        self.sites += [i for i in self.flow.instructions() if compiled_effect(i)]
        self.site_number = {site: number for number, site in enumerate(self.sites)}

    def checks(self, kind: str) -> list[Instruction]:
        return [i for i in self.flow.instructions() if check_kind(i) == kind]

    def _stores_what_it_loaded(self, store: Instruction) -> bool:
        """As in `total[0] += x`, where a switch of warps in the middle loses an update."""
        if compiled_effect(store) != state.WRITES or "local" in store.modifiers:
            return False

        def sources(instruction: Instruction) -> list[Instruction]:
            names = [str(store.operands[1])] if instruction is store else instruction.reads
            return [d for name in names for d in self.flow.definitions.get(name, ())]

        region = self.origins.of(store)
        return any(
            compiled_effect(i) & state.READS and self.origins.of(i) == region
            for i in reachable([store], sources)
        )

    def location(self, instruction: Instruction) -> Location:
        """Its line, or for code that the optimiser made up, the nearest line before it."""
        code, kernel = self.function.instructions, self.sources[0]
        # What belongs to no statement is put on the kernel's first line, which is its decorator.
        lined = (
            i for i in code[code.index(instruction) :: -1] if i.line not in (0, kernel.first_line)
        )
        if found := next(lined, None):
            return locate(self.sources, found.file, found.line)
        return locate(self.sources, kernel.file, kernel.first_line)

    def cost(self, node: Node) -> list[Instruction]:
        """The node's instructions that a GPU would issue. It reads parameters for free."""
        free = self.flow.only_for_checks
        return [i for i in node.instructions if i not in free and "param" not in i.modifiers]

    def regions_where(self, instructions: list[Instruction]) -> frozenset[int]:
        return frozenset().union(*map(self.origins.of, instructions))

    @cached_property
    def written(self) -> frozenset[int]:
        return self.regions_where([i for i in self.sites if compiled_effect(i) & state.WRITES])

    @cached_property
    def surely_written(self) -> set[int]:
        return {self.origins.only(i) for i in self.sites if compiled_effect(i) & state.WRITES}

    @cached_property
    def has_strong_accesses(self) -> bool:
        return any(compiled_effect(i) & state.STRONG for i in self.sites)

    @cached_property
    def prints(self) -> bool:
        return any(callee(i) == "vprintf" for i in self.flow.instructions())

    @cached_property
    def syncs_grid(self) -> bool:
        return any(meeting_kind(i) == state.GRID_BARRIER for i in self.flow.instructions())

    @cached_property
    def blocks_can_part(self) -> bool:
        """Whether blocks have no means to talk to each other, short of a race."""
        return not (
            self.prints
            or self.syncs_grid
            or any(facts.polls or facts.cannot_end for facts in self.loops.values())
            or any(map(reads_clock, self.flow.instructions()))
            or any(
                region < 0 or (effect & state.STRONG and self.space_of(region) == state.GLOBAL)
                for site in self.sites
                if (effect := compiled_effect(site))
                for region in [self.origins.only(site)]
            )
        )

    def spins(self, node: Node) -> bool:
        """Whether the node is in a loop that does nothing but wait."""
        facts = self.loops[node.loops[-1]] if node.loops else None
        return bool(facts and (facts.stale_reads or (facts.polls and not facts.stores)))

    @cached_property
    def loaded(self) -> frozenset[int]:
        return self.regions_where([i for i in self.sites if compiled_effect(i) & state.READS])

    @cached_property
    def polled(self) -> frozenset[int]:
        """The regions that have a say in some loop."""
        loads = (load for facts in self.loops.values() for load in facts.loads)
        return self.regions_where([load for load in loads if self._read.intersection(load.writes)])

    @cached_property
    def _read(self) -> set[str]:
        return {name for instruction in self.flow.instructions() for name in instruction.reads}

    @cached_property
    def observers(self) -> set[Instruction]:
        """The source's atomics whose results are used. Each marker stands before its own."""
        found, marker = set(), None
        for instruction in self.function.instructions:
            if check_kind(instruction) in ("update", "swap"):
                marker = instruction
            elif marker and instruction.op == "atom":
                if self._read.intersection(instruction.writes):
                    found.add(marker)
                marker = None
        return found

    @cached_property
    def raceless_reads(self) -> set[Instruction]:
        """Reads that can find their cell unwritten, and nothing worse."""
        apart = reads_apart_from_writes(self.nodes, self.origins)
        return {
            site
            for site in self.sites
            if source_effect(site) == state.READS and (region := self.origins.only(site)) >= 0
            if self.space_of(region) == state.LOCAL
            or (self.space_of(region) == state.SHARED and site in apart)
        }

    @cached_property
    def read_in_races(self) -> frozenset[int]:
        """The regions whose reads a later write may race with."""
        reads = (i for i in self.sites if source_effect(i) & ~state.STRONG == state.READS)
        return self.regions_where([i for i in reads if i not in self.raceless_reads])

    @cached_property
    def source_accesses(self) -> dict[int, set[tuple[int, int]]]:
        """For each region, the effect and the size of each kind of access to it."""
        found = defaultdict(set)
        for site in self.sites:
            for region in self.origins.of(site) if source_effect(site) else ():
                found[region].add((source_effect(site), int(site.words[2])))
        return found

    @cached_property
    def uses_fences(self) -> bool:
        ordering = state.ACQUIRES | state.RELEASES
        return any(
            i.op in ("membar", "fence") or compiled_effect(i) & ordering
            for i in self.flow.instructions()
        )

    @cached_property
    def skip_groups(self) -> dict[str, Instruction]:
        """A `check.skip` for each serial. A group's number is its place here."""
        return {check.words[0]: check for check in reversed(self.checks("skip"))}

    def groups_at(self, barrier: Instruction) -> list[int]:
        code = self.function.instructions
        earlier = reversed(code[: code.index(barrier)])
        serial = next((i.words[0] for i in earlier if check_kind(i) == "barrier"), "")
        groups = enumerate(self.skip_groups.values())
        found = [(number, check) for number, check in groups if serial in check.words[2].split(",")]
        nearest_first = ("branch", "loop", "bypass").index
        return [number for number, _ in sorted(found, key=lambda f: nearest_first(f[1].words[1]))]

    @cached_property
    def local_strides(self) -> dict[str, int]:
        """The bytes that one lane's copy of each local variable takes."""
        variables = self.module.variables.values()
        return {v.name: -(-v.size // 16) * 16 for v in variables if v.space == "local"}

    def space_of(self, region: int) -> int:
        if region < len(self.pointer_positions):
            return state.GLOBAL
        variable = self.module.variables.get(self.origins.regions[region])
        spaces = {"shared": state.SHARED, "local": state.LOCAL}
        return spaces.get(variable.space, state.CONSTANT) if variable else state.SHARED
