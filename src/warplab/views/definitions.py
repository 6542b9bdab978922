"""What a notebook's function is made of now, so that an edit to it can be noticed."""

import ast
import dis
import inspect
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from types import CodeType, FunctionType
from typing import Any

import numpy as np


def python_function(thing: Any) -> FunctionType | None:
    """The function behind `@cuda.jit`, `@cache` and their like."""
    inner = inspect.unwrap(getattr(thing, "py_func", thing)) if callable(thing) else None
    return inner if isinstance(inner, FunctionType) else None


class Latest:
    """A function, or whatever has taken its name since its cell was run again."""

    def __init__(self, given: Any) -> None:
        function = python_function(given)
        self.name = function.__name__ if function else type(given).__name__
        self._given = given
        named = function is not None and function.__globals__.get(self.name) is given
        self._namespace = function.__globals__ if function and named else {}

    def __call__(self) -> Any:
        return self._namespace.get(self.name, self._given)


def ingredients(**roots: Any) -> dict[str, Any]:
    """The roots, with the functions, numbers and arrays of their own notebook that they use."""
    found: dict[str, Any] = {}
    pending = list(roots.items())
    while pending:
        name, thing = pending.pop()
        if name in found:
            continue
        found[name] = thing
        if isinstance(thing, partial):
            given = [*enumerate(thing.args), *thing.keywords.items(), ("func", thing.func)]
            pending += [(f"{name}.{key}", value) for key, value in given]
        elif function := python_function(thing):
            pending += [item for item in _used_by(function) if _is_local(item[1], function)]
    return found


def code_of(parts: Mapping[str, Any]) -> dict[str, str]:
    """Each ingredient as Python text, without comments or layout."""
    return {name: _text(thing) for name, thing in sorted(parts.items())}


def same_code(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    # Normalised again, since the Python that made a recording may lay code out differently.
    return one.keys() == other.keys() and all(_normal(one[k]) == _normal(other[k]) for k in one)


def _used_by(function: FunctionType) -> Iterator[tuple[str, Any]]:
    for name in _global_names(function.__code__):
        if name in function.__globals__:
            yield name, function.__globals__[name]
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    for name, cell in cells:
        yield name, cell.cell_contents


@lru_cache(maxsize=256)
def _global_names(code: CodeType) -> tuple[str, ...]:
    own = (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    nested = (n for c in code.co_consts if isinstance(c, CodeType) for n in _global_names(c))
    return (*own, *nested)


def _is_local(thing: Any, user: FunctionType) -> bool:
    if function := python_function(thing):
        return function.__globals__ is user.__globals__
    return isinstance(thing, int | float | complex | Sequence | np.generic | np.ndarray)


def _text(thing: Any) -> str:
    if function := python_function(thing):
        try:
            return _normal(textwrap.dedent(inspect.getsource(function)))
        except OSError:  # as after `exec`
            return function.__code__.co_code.hex()
    if isinstance(thing, np.ndarray):
        return f"array({thing.shape}, {thing.dtype})"
    return "partial" if isinstance(thing, partial) else repr(thing)


@lru_cache(maxsize=256)
def _normal(text: str) -> str:
    try:
        tree = ast.parse(text)
    except SyntaxError:  # a lambda's text is the line that it stands in
        return " ".join(text.split())
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) and node.body[1:]:
            del node.body[0]
    return ast.unparse(tree)
