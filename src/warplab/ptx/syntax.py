"""The parts of a PTX module."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from warplab.errors import WarplabError

TYPE_BITS = {
    "pred": 1,
    **{f"{kind}{bits}": bits for kind in "bsu" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": bits for bits in (16, 32, 64)},
    **{"bf16": 16, "f16x2": 32, "bf16x2": 32, "b128": 128},
}

_NO_RESULT = {"bra", "ret", "exit", "trap", "st", "red", "membar", "fence", "nanosleep", "check"}


class PtxError(WarplabError, ValueError):
    """Text that is not PTX."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(f"PTX line {row + 1}: {problem}")


@dataclass(frozen=True)
class Address:
    base: str | int
    offset: int = 0


# A name, the bits of a number, `[base+offset]`, or a group: `{a, b}`, `(a, b)`, `a|b`.
Operand = str | int | Address | tuple["Operand", ...]


def names_in(operand: Operand) -> Iterator[str]:
    if isinstance(operand, str):
        yield operand.removeprefix("!")
    elif isinstance(operand, Address):
        yield from names_in(operand.base)
    elif isinstance(operand, tuple):
        for part in operand:
            yield from names_in(part)


@dataclass(frozen=True, eq=False)
class Instruction:
    """`@guard op.modifier.modifier operand, operand;`

    The comment `//@ check.kind word word: operand, operand;` is an instruction too: the
    compiler's note of what the source does at that place (see `compiler/markers.py`).
    """

    op: str
    modifiers: tuple[str, ...]
    operands: tuple[Operand, ...]
    guard: str | None = None  # a predicate's name, with "!" before it when negated
    row: int = 0  # index of the line of PTX text where it starts
    file: str = ""
    line: int = 0  # in `file`; 0 where the compiler gives none
    words: tuple[str, ...] = ()  # of a check

    @cached_property
    def types(self) -> tuple[str, ...]:
        return tuple(modifier for modifier in self.modifiers if modifier in TYPE_BITS)

    @cached_property
    def has_result(self) -> bool:
        if self.op in ("bar", "barrier"):
            return "red" in self.modifiers
        if self.op == "call":
            return isinstance(self.operands[0], tuple)
        return self.op not in _NO_RESULT and bool(self.operands)

    @cached_property
    def writes(self) -> tuple[str, ...]:
        return tuple(names_in(self.operands[0])) if self.has_result else ()

    @property
    def inputs(self) -> tuple[Operand, ...]:
        return self.operands[self.has_result :]

    @cached_property
    def reads(self) -> tuple[str, ...]:
        """Every name that it takes: registers, but also symbols and labels."""
        return tuple(names_in((*self.inputs, self.guard or ())))

    @cached_property
    def address(self) -> Address | None:
        return next((part for part in self.operands if isinstance(part, Address)), None)

    @property
    def opcode(self) -> str:
        return ".".join((self.op, *self.modifiers))


@dataclass(frozen=True)
class Variable:
    name: str
    space: str  # "param", "shared", "local", "const" or "global"
    size: int  # bytes; 0 for dynamic shared memory
    alignment: int
    initial: bytes = b""


@dataclass(eq=False)
class Function:
    name: str
    is_entry: bool
    parameters: list[Variable]
    body_row: int  # index of the line with its opening brace
    registers: dict[str, str] = field(default_factory=dict)  # "%r" of `%r<9>`, or a name: type
    instructions: list[Instruction] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)  # index of the instruction that follows

    def register_type(self, name: str) -> str | None:
        return self.registers.get(name) or self.registers.get(name.rstrip("0123456789"))


@dataclass(eq=False)
class Module:
    functions: list[Function]
    variables: dict[str, Variable]

    @property
    def entry(self) -> Function:
        return next(function for function in self.functions if function.is_entry)
