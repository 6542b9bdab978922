"""A kernel's machine code, with the tables that tell the runtime about it."""

from warplab.cpu.analysis.kernel import Kernel
from warplab.cpu.analysis.origins import check_kind, compiled_effect, source_effect
from warplab.cpu.arena import Arena, fill
from warplab.cpu.codegen.memory import access_size
from warplab.cpu.codegen.points import StopPoint
from warplab.cpu.codegen.translate import ENTRY_NAME, translate
from warplab.cpu.codegen.variant import Variant
from warplab.cpu.jit import Library, host
from warplab.cpu.runtime import state


class Program:
    def __init__(self, kernel: Kernel, variant: Variant) -> None:
        self.kernel, self.variant = kernel, variant
        translation = translate(kernel, variant, host())
        self.points, self.frame_size = translation.points, translation.frame_size
        self.highest_guess = translation.highest_guess
        self.can_split = any(point.waiting for point in self.points)
        self.preempts = any(point.kind == state.PREEMPT for point in self.points)
        self._library, self._arena = Library(translation.text), Arena()
        self.entry = self._library.address(ENTRY_NAME)
        self.site_table, self.point_table = self._sites(), self._points()

    def _sites(self) -> int:
        kernel = self.kernel
        table, start = self._arena.structs(state.Site, len(kernel.sites))
        groups: dict[object, int] = {}
        for number, site in enumerate(kernel.sites):
            raises = check_kind(site) == "raise"
            name = site.words[0 if raises else 1] if site.words else ""
            table[number] = (
                groups.setdefault((site.file, site.line, name), len(groups)),
                -1 if raises else kernel.origins.only(site),
                access_size(site),
                (source_effect(site) or compiled_effect(site))
                | state.OBSERVES * (site in kernel.observers),
            )
        return start

    def _points(self) -> int:
        table, start = self._arena.structs(state.Point, len(self.points))
        for number, point in enumerate(self.points):
            is_barrier = point.kind == state.BARRIER
            skips = self.kernel.groups_at(point.node.instructions[0]) if is_barrier else []
            fill(
                table[number],
                kind=point.kind,
                waiting=len(point.waiting),
                spins=point.kind == state.LATCH and self.kernel.spins(point.node),
                loops=self._watches(point),
                loop_count=len(point.watched),
                skips=self._arena.holding(skips),
                skip_count=len(skips),
            )
        return start

    def _watches(self, point: StopPoint) -> int:
        table, start = self._arena.structs(state.Watch, len(point.watched))
        for number, watched in enumerate(point.watched):
            slots = self._arena.holding([word for slot in watched.slots for word in slot])
            is_open = self.kernel.loops[watched.loop].is_open
            table[number] = (watched.proof, is_open, watched.inside, slots, len(watched.slots))
        return start
