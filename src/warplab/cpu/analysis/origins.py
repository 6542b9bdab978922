"""Which array each load and store can touch."""

from collections import defaultdict
from dataclasses import dataclass

from warplab.cpu.runtime.state import ACQUIRES, READS, RELEASES, STRONG, WRITES
from warplab.ptx import Flow, Instruction, Module
from warplab.ptx.syntax import names_in

# What the source does, by the kind of its check.
SOURCE_EFFECTS = {
    "read": READS,
    "write": WRITES,
    "load": READS | STRONG,
    "store": WRITES | STRONG,
    "swap": WRITES | STRONG,
    "update": READS | WRITES | STRONG,
}
_COMPILED_EFFECTS = {"ld": READS, "st": WRITES, "atom": READS | WRITES | STRONG}
_ORDERS = {"volatile": STRONG, "relaxed": STRONG, "acquire": STRONG | ACQUIRES}
_ORDERS["release"] = STRONG | RELEASES

DYNAMIC_SHARED = "dynamic shared memory"


def check_kind(instruction: Instruction) -> str:
    return instruction.modifiers[0] if instruction.op == "check" else ""


def compiled_effect(instruction: Instruction) -> int:
    """What the instruction itself does to memory: 0 for a check, or for a parameter's load."""
    effect = _COMPILED_EFFECTS.get(instruction.op, 0)
    if not effect or "param" in instruction.modifiers:
        return 0
    for modifier in instruction.modifiers:
        effect |= _ORDERS.get(modifier, 0)
    return effect


def source_effect(instruction: Instruction) -> int:
    return SOURCE_EFFECTS.get(check_kind(instruction), 0)


@dataclass
class Origins:
    """A region is a pointer parameter or a variable, and goes by that symbol."""

    regions: list[str]
    _of_name: dict[str, frozenset[int]]

    def of(self, instruction: Instruction) -> frozenset[int]:
        """The regions that an access or a check may be about."""
        pointer = instruction.address or instruction.operands[0]
        found = [self._of_name.get(name, frozenset()) for name in names_in(pointer)]
        return frozenset().union(*found) or frozenset(range(len(self.regions)))

    def only(self, instruction: Instruction) -> int:
        """The one region, or -1."""
        regions = self.of(instruction)
        return min(regions) if len(regions) == 1 else -1

    def of_symbol(self, name: str) -> int:
        return min(self._of_name[name])


def find_origins(module: Module, flow: Flow, pointer_parameters: list[str]) -> Origins:
    symbols = {name: name for name in pointer_parameters}
    for name, variable in module.variables.items():
        is_dynamic = variable.space == "shared" and not variable.size
        symbols[name] = DYNAMIC_SHARED if is_dynamic else name
    regions = list(dict.fromkeys(symbols.values()))
    held: dict[str, frozenset[int]] = defaultdict(frozenset)
    held.update({name: frozenset([regions.index(region)]) for name, region in symbols.items()})
    in_memory = "pointers that were stored"
    moves: list[tuple[tuple[str, ...], tuple[str, ...]]] = []
    for instruction in flow.instructions():
        if instruction.op == "st":
            moves.append(((in_memory,), tuple(names_in(instruction.operands[1]))))
        elif compiled_effect(instruction):
            if instruction.types[-1].endswith("64"):
                moves.append((instruction.writes, (in_memory,)))
        elif instruction.op not in ("setp", "check"):
            moves.append((instruction.writes, instruction.reads))
    changed = True
    while changed:
        changed = False
        for targets, sources in moves:
            pointed = frozenset().union(*(held[name] for name in sources))
            for target in targets:
                changed |= not pointed <= held[target]
                held[target] |= pointed
    return Origins(regions, dict(held))
