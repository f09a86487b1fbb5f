"""A reduction or a scan as the steps of a LineKernel (support/lines.hpp): folds, and vector loops between them."""

from dataclasses import dataclass, field
from typing import Any

from .forms import Printer, extents
from .graph import CONVERSIONS, Graph, Lowered, Node
from .source import literal


@dataclass(frozen=True)
class Loop:
    function: str
    operands: dict[str, str]  # the C++ type of each, by its name
    pointers: dict[str, str]
    lines: list[str]
    result: str


@dataclass
class Program:
    variant: dict[str, Any]
    loops: list[Loop] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)


def programs(lowered: Lowered) -> list[Program]:
    functions: set[str] = set()
    return [_Planner(lowered, graph, functions).program for graph in lowered.graphs]


class _Planner:
    def __init__(self, lowered: Lowered, graph: Graph, functions: set[str]) -> None:
        self.graph, self.functions, self.where = graph, functions, extents(graph)
        self.printer = Printer(lowered, graph, "cpu", functions)
        self.program = Program(graph.variant)
        self.values: dict[Node, str] = {}  # those that the kernel holds
        self.program.results = [f"{{{self.value(node)}, Extent::{self.where[node]}}}" for node in graph.outputs]

    def value(self, node: Node) -> str:
        while node.type in (*CONVERSIONS, "Squeeze") and node.is_real and node.data[0].is_real:
            node = node.data[0]
        if node not in self.values:
            self.values[node] = self.step(node)
        return self.values[node]

    def step(self, node: Node) -> str:
        wish = node.name or node.type
        if node in self.graph.inputs:
            return self.declare(wish, f"kernel.input({self.graph.inputs.index(node)})", self.printer.lasting[node])
        if node not in self.graph.folds:
            return self.loop(wish, node)
        entry, source = node.entry, node.operands[0]
        terms = self.loop("term", source, entry.each) if entry.each else self.value(source)
        if entry.scans:
            flags = ", ".join(literal(bool(node.attributes[key])) for key in ("exclusive", "reverse"))
            return self.declare(wish, f"kernel.scan(Fold::{entry.fold}, {terms}, {flags})")
        self.values[node] = self.declare(
            "total" if entry.finish else wish, f"kernel.reduce(Fold::{entry.fold}, {terms})"
        )
        return self.loop(wish, node, entry.finish) if entry.finish else self.values[node]

    def loop(self, wish: str, node: Node, then: str | None = None) -> str:
        """One loop for `node` and all that it is made of, back to the nearest inputs, folds and values for lines."""
        held = self.held(node)
        operands = {each: self.value(each) for each in held}
        self.printer.lasting |= operands
        lines, (result,) = self.printer.statements([node])
        function = self.printer.names.new(f"compute_{wish}")
        self.functions.add(function)
        kinds = {name: self.printer.kinds[each.element] for each, name in operands.items()}
        pointers = {name: self.printer.names.new(f"{name}_data") for name in kinds}
        result = self.printer.code(then).format(result) if then else result
        self.program.loops.append(Loop(function, kinds, pointers, lines, result))
        for each in set(held) - set(self.graph.inputs):
            del self.printer.lasting[each]
        return self.declare(wish, f"kernel.map({{{', '.join(kinds)}}}, with_numbers({function}))")

    def held(self, result: Node) -> list[Node]:
        found, reached = [], [result]
        for node in reached:
            spread = self.where[result] == "element" and self.where[node] in ("kept", "dropped")
            if spread or node in self.graph.inputs or node in self.graph.folds:
                found.append(node)
            else:
                reached += [each for each in dict.fromkeys(node.data) if each not in reached]
        return found

    def declare(self, wish: str, expression: str, name: str | None = None) -> str:
        name = name or self.printer.names.new(wish)
        self.program.steps.append(f"const auto {name} = {expression};")
        return name
