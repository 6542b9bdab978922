"""The learner's code, kept as it was when it was compiled."""

import inspect
import linecache
import os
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
    """The place that PTX or Numba names, which may spell the file's path in another way."""
    for source in sources:
        if os.path.basename(source.file) == os.path.basename(file):
            if os.path.abspath(source.file) == os.path.abspath(file) or source.file[:1] == "<":
                file = source.file
                if 0 <= line - source.first_line < len(source.lines):
                    return Location(file, line, source.lines[line - source.first_line])
    return Location(file, line, linecache.getline(file, line).rstrip())
