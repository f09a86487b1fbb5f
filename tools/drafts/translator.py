"""Draft a translator: the lowered graph, printed as C++."""

from dataclasses import dataclass, field

from ..spec import OpSpec
from . import table
from .graph import CONVERSIONS, Graph, Lowered, Node
from .source import CPP_TYPES, literal, render


@dataclass
class Printer:
    lowered: Lowered
    graph: Graph
    headers: set[str]
    accurate: bool
    lines: list[str] = field(default_factory=list)

    def body(self) -> list[str]:
        self.names, inputs = self.lowered.names()
        self.known = dict(zip(self.graph.inputs, inputs, strict=True))
        outputs = [self.name(node) for node in self.graph.outputs]
        return [*self.lines, f"return {{{', '.join(outputs)}}};"]

    def name(self, node: Node) -> str:
        """The node's variable, declared on first use."""
        if node not in self.known:
            expression = self.expression(node)
            wish = node.operands[0].name if self.is_typed_constant(node) else ""
            self.known[node] = self.names.new(wish or node.name or node.type)
            self.lines.append(f"const auto {self.known[node]} = {expression};")
        return self.known[node]

    def expression(self, node: Node) -> str:
        if node.type == "Constant":
            shape = ", ".join("1" * (node.rank or 0))
            return f"v0::Constant::create(ov::element::{node.element}, ov::Shape{{{shape}}}, {{{self.number(node)}}})"
        if self.is_typed_constant(node):
            return f"constant_like({self.number(node.operands[0])}, {self.name(node.operands[1])})"
        entry = node.entry
        if entry.header and (entry.helper or self.accurate):
            self.headers.add(entry.header)
        operands = [self.operand(each, node) for each in node.operands]
        attributes = {key: self.attribute(value) for key, value in node.attributes.items()}
        if self.accurate and entry.accurate:
            return entry.accurate.format(*operands, **attributes)
        if entry.helper:
            return entry.helper.format(*operands, **attributes)
        arguments = entry.arguments.format(*operands, **attributes) if entry.arguments else ", ".join(operands)
        built = self.make(entry.instead or node.type, node.opset, arguments)
        for each, text in zip(node.operands, operands, strict=True):
            if entry.drops_nan and each.value is None and each.is_real:
                built = f"keep_nan({built}, {text})"
        return built

    def operand(self, node: Node, reader: Node) -> str:
        """A value that the frontend made in the lowering's type takes the type of the operand beside it."""
        typed = [each for each in reader.operands if each.is_real and not _is_untyped(each)]
        if not _is_untyped(node) or not typed or reader.type in CONVERSIONS:
            return self.name(node)
        if node.type == "Constant" and not node.rank:
            return f"constant_like({self.number(node)}, {self.name(typed[0])})"
        return self.make("ConvertLike", "opset1", f"{self.name(node)}, {self.name(typed[0])}")

    def make(self, op_type: str, opset: str, arguments: str) -> str:
        cpp_class, header = table.cpp_class(op_type, opset)
        self.headers.add(header)
        return f"std::make_shared<{cpp_class}>({arguments})"

    def number(self, node: Node) -> str:
        if node.value is None:
            raise table.NoDraft("its definition holds a constant of several elements")
        if node.element == "f64":
            return repr(node.value) if abs(node.value) < float("inf") else literal(node.value)
        return self.lowered.variable(node.value) or literal(node.value if node.is_real else int(node.value))

    def attribute(self, value: object) -> str:
        return value if isinstance(value, str) else self.lowered.variable(value) or literal(value)

    @staticmethod
    def is_typed_constant(node: Node) -> bool:
        source = node.operands[0] if node.type == "ConvertLike" else None
        return bool(source and source.type == "Constant" and source.element == "f32" and not source.rank)


def _is_untyped(node: Node) -> bool:
    return node.element == "f32" and (node.type == "Constant" or (node.type == "Convert" and not node.name))


def translator(lowered: Lowered, accurate: bool = False) -> dict[str, str]:
    headers: set[str] = set()
    bodies = [(graph.variant, Printer(lowered, graph, headers, accurate).body()) for graph in lowered.graphs]
    inputs = list(zip(lowered.names()[1], lowered.spec.inputs, strict=True))
    return render(
        "translator.cpp",
        spec=lowered.spec,
        attributes=lowered.attributes,
        cpp=CPP_TYPES,
        inputs=inputs,
        bodies=bodies,
        headers=sorted(headers),
    )


def placeholder(spec: OpSpec) -> dict[str, str]:
    return render("translator.cpp", "placeholder.cpp", spec=spec)
