"""Find the chains of a profiled model that one kernel could compute, and write each as a formula."""

import ast
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel

from ..errors import RequestError
from ..frameworks.onnx.definition import MAX_INPUTS
from ..workspace.cache import digest
from .formula import TABLE, definition
from .graph import REALS

SPELLINGS: dict[str, Any] = {op.lower(): f"{op.lower()}({{0}})" for op in TABLE["unary"]}
SPELLINGS |= {op.lower(): cases for op, cases in TABLE["openvino"].items()}
MOST_NODES = 24
Port = tuple[int, int]  # a node's position, and one of its outputs


class Node(BaseModel):
    type: str
    operands: list[Port]
    attributes: dict[str, Any]
    element: str
    shape: tuple[int, ...] | None  # on the profiled inputs
    constant: bool
    value: float | None


class Runtime(BaseModel):
    """A node as the CPU plugin runs it."""

    type: str
    how: str
    seconds: float
    nodes: list[int]  # the model's nodes that it computes


@dataclass
class Chain:
    """Nodes that lead to one value, the first, and that nothing else reads."""

    nodes: list[int]
    shape: tuple[int, ...]  # of its largest values
    axis: int | None = None  # from the end
    inputs: set[Port] = field(default_factory=set)


class Profile(BaseModel):
    nodes: list[Node]  # in order
    runtime: list[Runtime]
    rewrites: dict[str, list[int]]  # the nodes that each would replace

    @cached_property
    def seconds(self) -> float:
        return sum(each.seconds for each in self.runtime)

    def running(self, positions: set[int]) -> list[Runtime]:
        return [each for each in self.runtime if positions.intersection(each.nodes)]

    def share(self, positions: set[int]) -> float:
        parts = (each.seconds * np.mean([at in positions for at in each.nodes]) for each in self.running(positions))
        return float(sum(parts) / (self.seconds or 1))


def chains(profile: Profile, along_axis: bool) -> dict[str, list[Chain]]:
    """The longest chains, by their formulas. With `along_axis`, one may hold reductions along a single axis."""
    found = defaultdict(list)
    for chain in _grown(profile, along_axis):
        if _is_formula(text := _formula(profile.nodes, chain)):
            found[text].append(chain)
    return found


def _grown(profile: Profile, along_axis: bool) -> Iterator[Chain]:
    """From the outputs up, so that a node joins a chain only if all of its readers have."""
    nodes, shapes = profile.nodes, _work(profile, along_axis)
    readers = defaultdict(list)
    for position, node in enumerate(nodes):
        for operand, _ in node.operands:
            readers[operand].append(position)
    owners: dict[int, Chain] = {}
    for position in sorted(shapes, reverse=True):
        node, axis = nodes[position], _axis(nodes, nodes[position])
        own = {port for port in node.operands if not _is_number(nodes[port[0]])}
        chain = owners.get(readers[position][0])
        if not (
            chain
            and all(owners.get(reader) is chain for reader in readers[position])
            and chain.shape == shapes[position]
            and len({axis, chain.axis} - {None}) <= 1
            and len(chain.nodes) < MOST_NODES
            and len(chain.inputs | own) - 1 <= MAX_INPUTS
        ):
            chain = Chain([], shapes[position])
        owners[position] = chain
        chain.nodes.append(position)
        chain.inputs = (chain.inputs | own) - {(position, 0)}
        chain.axis = chain.axis or axis
    for position, chain in owners.items():
        edges = (position, *(at for at, _ in chain.inputs))
        if chain.nodes[0] == position and all(nodes[at].element in REALS for at in edges):
            yield chain


def _work(profile: Profile, along_axis: bool) -> dict[int, tuple[int, ...]]:
    """The nodes that a chain may hold, each with the shape that it works on: after a reduction, that of its operand."""
    nodes = profile.nodes
    able = {
        position
        for position, node in enumerate(nodes)
        if not node.constant and node.shape and node.element in (*REALS, "boolean") and _spelling(nodes, node)
    }
    for runtime in profile.runtime:  # a node that the plugin runs inside a convolution, say, costs nothing
        if runtime.type not in TABLE["light"] or any(at not in able and not nodes[at].constant for at in runtime.nodes):
            able -= set(runtime.nodes)
    shapes: dict[int, tuple[int, ...]] = {}
    for position in sorted(able):
        node = nodes[position]
        if _axis(nodes, node) is None:
            alike = [shapes[at] for at, _ in node.operands if at in shapes and nodes[at].shape == node.shape]
            shapes[position] = max([node.shape or (), *alike], key=math.prod)
        elif along_axis:
            shapes[position] = nodes[node.operands[0][0]].shape or ()
    return shapes


def _spelling(nodes: list[Node], node: Node) -> str | None:
    """The node as a format of its operands."""
    cases = SPELLINGS.get(node.type.lower(), [])
    facts = node.attributes | {"operands": len(node.operands), "as": None}
    fitting = (
        [cases] if isinstance(cases, str) else [c["as"] for c in cases if (c | {"as": None}).items() <= facts.items()]
    )
    axis = _axis(nodes, node)
    if not fitting or facts.get("auto_broadcast") == "pdpd" or ("{axis}" in fitting[0] and axis is None):
        return None
    settings = {key: str(np.float32(x)) if isinstance(x, float) else x for key, x in node.attributes.items()}
    text = str(fitting[0].format("{0}", "{1}", "{2}", **settings | {"axis": axis}))
    alone = [_literal(nodes[at]) if _is_number(nodes[at]) else f"x{at}" for at, _ in node.operands]
    masks = [
        f"({name} > 0)" if nodes[at].element == "boolean" else name
        for name, (at, _) in zip(alone, node.operands, strict=True)
    ]
    return text if _is_formula(text.format(*masks)) else None


def _axis(nodes: list[Node], node: Node) -> int | None:
    first, *others = [nodes[at] for at, _ in node.operands] or [node]
    given = [each.value for each in others if each.element in ("i32", "i64") and first.element in REALS]
    axis = node.attributes.get("axis", given[0] if given else None)
    return None if axis is None or not first.shape else int(axis) % len(first.shape) - len(first.shape)


def _formula(nodes: list[Node], chain: Chain) -> str:
    """Chains that differ only in the order of operands get the same text."""

    def operands(position: int) -> list[Port]:
        spelling = _spelling(nodes, nodes[position]) or ""
        ports = nodes[position].operands
        return sorted(ports, key=outline) if spelling in TABLE["commutative"] else ports

    @cache
    def outline(port: Port) -> str:
        node = nodes[port[0]]
        if port[0] in chain.nodes:
            return "b" + digest([_spelling(nodes, node) or "", *map(outline, operands(port[0]))])
        return _literal(node) if _is_number(node) else "a" if node.shape == chain.shape else f"c{node.constant}"

    steps: list[str] = []
    names: dict[Port, str] = {}
    uses = [at for position in chain.nodes for at, _ in nodes[position].operands]
    unused = {"a": iter("xyzwuvpq"), "c": iter("abcdefgh")}

    def text(port: Port) -> str:
        if port in names or _is_number(nodes[port[0]]):
            return names.get(port) or _literal(nodes[port[0]])
        if port[0] not in chain.nodes:
            return names.setdefault(port, next(unused[outline(port)[0]]))
        written = (_spelling(nodes, nodes[port[0]]) or "").format(*map(text, operands(port[0])))
        if uses.count(port[0]) < 2:
            return f"({written})"
        names[port] = f"t{len(steps) or ''}"
        steps.append(f"{names[port]} = {written}")
        return names[port]

    result = text((chain.nodes[0], 0))
    return "; ".join(ast.unparse(ast.parse(step)) for step in [*steps, result])


def _is_number(node: Node) -> bool:
    return node.value is not None and math.isfinite(node.value)


def _literal(node: Node) -> str:
    return f"({np.float32(node.value)!s})".replace(".0)", ")")


@cache
def _is_formula(text: str) -> bool:
    try:
        return bool(definition(text))
    except RequestError:
        return False
