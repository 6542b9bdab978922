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

    def within(nodes: set[Node]) -> list[Cycle[Node]]:
        cycles, left = [], set(nodes)
        for node in order:
            if node in left:
                # Kosaraju: in reverse postorder, what reaches a node is its component.
                component = reachable([node], lambda n: (p for p in predecessors[n] if p in left))
                if node in successors(node) or len(component) > 1:
                    component &= reachable([node], lambda n: left.intersection(successors(n)))
                if node in successors(node) or len(component) > 1:
                    cycles.append(Cycle(node, component, within(component - {node})))
                left -= component
        return cycles

    return within(set(order))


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
