"""The learner's code, kept as it was when it was compiled."""

import ast
import inspect
import linecache
import os
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from types import FunctionType


@dataclass(frozen=True)
class Location:
    file: str
    line: int  # in the file or cell that defines the code
    text: str = ""

    def __str__(self) -> str:
        return f"line {self.line}: {self.text.strip()}" if self.text else f"line {self.line}"


@dataclass(frozen=True)
class SourceLoop:
    file: str
    first: int
    last: int
    is_while: bool

    def holds(self, file: str, line: int) -> bool:
        return file == self.file and self.first <= line <= self.last


@dataclass(frozen=True)
class Source:
    """The text of one function. `lines` is empty where Python kept none, as after `exec`."""

    name: str
    file: str
    first_line: int
    lines: tuple[str, ...]

    @classmethod
    def of(cls, function: FunctionType) -> "Source":
        code = function.__code__
        following = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :]
        lines = tuple(line.rstrip() for line in inspect.getblock(following)) if following else ()
        return cls(function.__name__, code.co_filename, code.co_firstlineno, lines)

    def text(self) -> str:
        return textwrap.dedent("\n".join(self.lines))

    def loops(self) -> list[SourceLoop]:
        try:
            tree = ast.parse(self.text())
        except SyntaxError:  # a lambda, or a nested function with a line further left than itself
            return []
        before = self.first_line - 1
        return [
            SourceLoop(
                self.file,
                before + node.lineno,
                before + (node.body[-1].end_lineno or 0),
                isinstance(node, ast.While),
            )
            for node in ast.walk(tree)
            if isinstance(node, ast.For | ast.While)
        ]


def locate(sources: Iterable[Source], file: str, line: int) -> Location:
    """The place that PTX or Numba names, which may spell the file's path in another way."""
    for source in sources:
        if os.path.basename(source.file) == os.path.basename(file):
            if os.path.abspath(source.file) == os.path.abspath(file) or source.file[:1] == "<":
                file = source.file
                if 0 <= line - source.first_line < len(source.lines):
                    return Location(file, line, source.lines[line - source.first_line])
    return Location(file, line, linecache.getline(file, line).rstrip())
