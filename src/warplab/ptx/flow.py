"""A function's basic blocks and loops."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from warplab.graphs import Cycle, outer_cycles, reachable
from warplab.ptx.syntax import Function, Instruction

_LEAVING = ("ret", "exit", "trap")
_EFFECTS = {"st", "red", "atom", "bar", "barrier", "call", "shfl", "vote", "match", "ld"}


@dataclass(eq=False, repr=False)
class Block:
    """Instructions that run in a row. After a guarded branch, the taken side comes first."""

    instructions: list[Instruction]
    successors: list["Block"] = field(default_factory=list)

    @property
    def condition(self) -> str | None:
        """The predicate that sends a lane to the first of two successors."""
        return self.instructions[-1].guard if len(self.successors) == 2 else None


Loop = Cycle[Block]


@dataclass(eq=False)
class Flow:
    blocks: list[Block]  # those that can be reached, in the order of the text
    outer_loops: list[Loop]

    @cached_property
    def loops(self) -> list[Loop]:
        """Every loop, outer ones first."""
        return [loop for outer in self.outer_loops for loop in outer.nest()]

    def instructions(self, loop: Loop | None = None) -> Iterator[Instruction]:
        for block in self.blocks:
            if loop is None or block in loop.nodes:
                yield from block.instructions

    @cached_property
    def definitions(self) -> dict[str, list[Instruction]]:
        found: dict[str, list[Instruction]] = {}
        for instruction in self.instructions():
            for name in instruction.writes:
                found.setdefault(name, []).append(instruction)
        return found

    @cached_property
    def only_for_checks(self) -> set[Instruction]:
        """The checks, and the arithmetic that only they use. A GPU would run none of it."""
        everything = set(self.instructions())
        effects = (
            i
            for i in everything
            if i.op != "check" and (i.op in _EFFECTS or not i.writes) and "param" not in i.modifiers
        )
        return everything - reachable(
            effects, lambda i: (d for name in i.reads for d in self.definitions.get(name, ()))
        )


def control_flow(
    function: Function, starts_block: Callable[[Instruction], bool] = lambda _: False
) -> Flow:
    code = function.instructions
    starts = {0, len(code), *function.labels.values()}
    for index, instruction in enumerate(code):
        if instruction.op == "bra" or instruction.op in _LEAVING:
            starts.add(index + 1)
        if starts_block(instruction):
            starts.add(index)
    targets = {function.labels[str(i.operands[0])] for i in code if i.op == "bra"}
    # Labels that only debug information uses do not split a block.
    cuts = sorted(
        start
        for start in starts
        if start in targets | {0, len(code)}
        or code[start - 1].op in ("bra", *_LEAVING)
        or starts_block(code[start])
    )
    blocks = {start: Block(code[start:end]) for start, end in zip(cuts, cuts[1:], strict=False)}
    blocks[len(code)] = Block([])
    for start, end in zip(cuts, cuts[1:], strict=False):
        last, successors = code[end - 1], blocks[start].successors
        if last.op == "bra":
            successors.append(blocks[function.labels[str(last.operands[0])]])
        elif last.op in _LEAVING and last.guard:
            successors.append(blocks[len(code)])
        if last.guard or last.op not in ("bra", *_LEAVING):
            successors.append(blocks[end])
    live = reachable([blocks[0]], lambda block: block.successors)
    return Flow(
        [block for block in blocks.values() if block in live],
        outer_cycles(blocks[0], lambda block: block.successors),
    )
