"""Computing the boxes of a differential flame graph, few enough to keep in a report."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from abreast.explain.profile import Frame, Stack
from abreast.model.explanation import DEEPEST_FLAME, LONGEST_NAME, MOST_FLAMES, Flame
from abreast.report.explanation import shortened

Stacks = defaultdict[Stack, float]

_NARROWEST = 0.002  # Of the whole: two pixels or so.


@dataclass
class _Node:
    costs: list[float] = field(default_factory=lambda: [0.0, 0.0])
    growth: float = 0.0
    callees: defaultdict[Frame, "_Node"] = field(default_factory=lambda: defaultdict(_Node))


def flames_of(base: Stacks, head: Stacks) -> list[Flame]:
    root = _Node()
    for side, stacks in enumerate((base, head)):
        for stack, cost in stacks.items():
            node = root
            for frame in _collapsed(stack):
                node = node.callees[frame]
                node.costs[side] += cost
            node.growth += cost if side else -cost
    narrowest = _NARROWEST * sum(head.values())
    while len(flames := list(_wider_than(narrowest, root, 0))) > MOST_FLAMES:
        narrowest *= 1.5
    return flames


def _collapsed(stack: Stack) -> list[Frame]:
    """Return the stack with recursion collapsed and, if it is still too deep, without its middle."""
    frames = [frame for frame, _ in groupby(stack)]
    half = DEEPEST_FLAME // 2
    return frames if len(frames) <= DEEPEST_FLAME else [*frames[:half], Frame("..."), *frames[1 - half :]]


def _wider_than(narrowest: float, node: _Node, depth: int) -> Iterator[Flame]:
    for frame, callee in sorted(node.callees.items(), key=lambda item: -item[1].costs[1]):
        if callee.costs[1] > narrowest:
            base, head, growth = (float(f"{figure:.5g}") for figure in (*callee.costs, callee.growth))
            name, file = shortened(frame.name, LONGEST_NAME), frame.file and shortened(frame.file, LONGEST_NAME)
            yield Flame(depth=depth, name=name, file=file, base=base, head=head, growth=growth)
            yield from _wider_than(narrowest, callee, depth + 1)
