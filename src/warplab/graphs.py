"""Reachability and loops in any directed graph: Numba's control flow, and PTX's."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Node = TypeVar("Node", bound=Hashable)


def reachable(starts: Iterable[Node], following: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """The starts, and all that follows from them."""
    seen = set(starts)
    pending = list(seen)
    while pending:
        for node in following(pending.pop()):
            if node not in seen:
                seen.add(node)
                pending.append(node)
    return seen


@dataclass(eq=False)
class Cycle(Generic[Node]):
    """A loop: nodes that can all reach each other."""

    header: Node
    nodes: set[Node]
    inner: list["Cycle[Node]"] = field(default_factory=list)

    def nest(self) -> Iterator["Cycle[Node]"]:
        """This loop and every loop inside it, outer ones first."""
        yield self
        for cycle in self.inner:
            yield from cycle.nest()


def outer_cycles(entry: Node, successors: Callable[[Node], Iterable[Node]]) -> list[Cycle[Node]]:
    """The loop forest. A loop with several ways in gets the first of them as its header."""
    order = _reverse_postorder(entry, successors)
    predecessors: dict[Node, list[Node]] = {node: [] for node in order}
    for node in order:
        for successor in successors(node):
            predecessors[successor].append(node)

    cycles, left = [], set(order)
    for node in order:
        if node in left:
            # Kosaraju: taken in reverse postorder, what still reaches a node is its component.
            members = reachable([node], lambda n: left.intersection(predecessors[n]))
            if len(members) > 1 or node in successors(node):
                inner = outer_cycles(node, _only_to(members - {node}, successors))
                cycles.append(Cycle(node, members, inner))
            left.difference_update(members)
    return cycles


def _only_to(
    allowed: set[Node], successors: Callable[[Node], Iterable[Node]]
) -> Callable[[Node], list[Node]]:
    return lambda node: [other for other in successors(node) if other in allowed]


def _reverse_postorder(entry: Node, successors: Callable[[Node], Iterable[Node]]) -> list[Node]:
    finished, seen, stack = [], {entry}, [(entry, iter(successors(entry)))]
    while stack:
        node, remaining = stack[-1]
        unseen = next((other for other in remaining if other not in seen), None)
        if unseen is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(unseen)
            stack.append((unseen, iter(successors(unseen))))
    return finished[::-1]
