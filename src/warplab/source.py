"""The learner's code, kept as it was when it was compiled."""

import inspect
import linecache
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


def locate(sources: Iterable[Source], file: str, line: int) -> Location:
    for source in sources:
        if source.file == file and 0 <= line - source.first_line < len(source.lines):
            return Location(file, line, source.lines[line - source.first_line])
    return Location(file, line, linecache.getline(file, line).rstrip())
