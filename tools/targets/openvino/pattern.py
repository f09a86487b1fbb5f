"""The op's lowered graph as a MatcherPass sees it once constants are folded."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from ...drafts.graph import CONVERSIONS, Lowered, Node
from ...drafts.source import literal
from ...drafts.table import IMPLIED, NoDraft, cpp_class

# The pass and its test use these for themselves.
TAKEN = {
    "matched",
    "matcher",
    "root",
    "number",
    "differs",
    "rounding",
    "fused",
    "callback",
    "graph",
    "results",
    "parameters",
    "pattern",
}
IGNORED = ("m_pythondiv", "destination_type", *IMPLIED)


@dataclass
class Step:
    name: str
    type: str
    operands: list[str]
    arguments: str  # of its constructor
    readers: int


@dataclass
class Pattern:
    """Of the variant with the default attributes."""

    steps: list[Step] = field(default_factory=list)
    constants: dict[str, str] = field(default_factory=dict)  # the value of each, as a formula of the attributes
    recover: dict[str, str] = field(default_factory=dict)  # each attribute, from what was matched
    numbers: list[str] = field(default_factory=list)  # conditions that refuse a match
    words: list[str] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)  # the constants among those conditions
    example: dict[str, Any] = field(default_factory=dict)
    headers: list[str] = field(default_factory=lambda: ["openvino/op/constant.hpp"])


class Builder:
    def __init__(self, lowered: Lowered) -> None:
        self.lowered, self.graph, self.pattern = lowered, lowered.graphs[0], Pattern()
        self.names, inputs = lowered.names()
        self.names.taken |= TAKEN
        self.known = dict(zip(self.graph.inputs, inputs, strict=True))
        self.steps: dict[str, Step] = {}

    def build(self, example: dict[str, Any]) -> Pattern:
        pattern = self.pattern
        if len(self.graph.outputs) > 1:
            raise NoDraft("it has several outputs, and a MatcherPass has one root")
        self._visit(self.graph.outputs[0])
        uses = Counter(operand for step in self.steps.values() for operand in step.operands)
        for step in self.steps.values():
            step.readers = uses[step.name]
        pattern.steps = list(self.steps.values())
        if len(pattern.steps) < 2 or not all(uses[self.known[each]] for each in self.graph.inputs):
            raise NoDraft("its graph is a single op, or leaves out an input")
        for name, attribute in self.lowered.attributes.items():
            fixed = self.graph.variant.get(attribute.name, attribute.default)
            if name not in pattern.recover and fixed is None:
                raise NoDraft(f"no constant of its graph is its attribute {attribute.name}")
            pattern.example[name] = example[name] if name in pattern.recover else fixed
            pattern.recover.setdefault(name, literal(fixed))
        pattern.headers = sorted(set(pattern.headers))
        return pattern

    def _visit(self, node: Node) -> str:
        if node in self.known:
            return self.known[node]
        if node.value is not None:  # a constant is a leaf of its own at each use
            if not node.is_real:
                raise NoDraft(f"its graph holds a constant of type {node.element}")
            name = self.names.new(f"{node.name or 'scalar'}_constant")
            self.pattern.constants[name] = self._formula(node)
            if self._read(f"number({name})", self.pattern.constants[name]):
                self.pattern.checked.append(name)
            return name
        if node.type in CONVERSIONS and node.element == node.data[0].element:
            return self._visit(node.data[0])
        if node.element not in ("boolean", self.graph.inputs[0].element):
            raise NoDraft(f"its graph computes in {node.element}")
        operands = [self._visit(operand) for operand in node.data]
        name = self.known[node] = self.names.new(node.name or node.type)
        kind, header = cpp_class("Convert", "opset1") if node.type in CONVERSIONS else cpp_class(node.type, node.opset)
        self.pattern.headers.append(header)
        self.steps[name] = Step(name, kind, operands, self._arguments(node, name, kind, operands), 0)
        return name

    def _arguments(self, node: Node, name: str, kind: str, operands: list[str]) -> str:
        if node.type in CONVERSIONS:
            return f"{operands[0]}, {'element_type' if node.is_real else 'element::boolean'}"
        form = None if node.entry.instead else node.entry.arguments
        values = {
            key: value if isinstance(value, str) else self._number(value) for key, value in node.attributes.items()
        }
        for key in [key for key in node.attributes if key not in IGNORED]:
            found = f"as_type_ptr<op::{kind}>(matched.at({name}).get_node_shared_ptr())->get_{key}()"
            if enum := re.search(rf"[\w:]+::\{{{key}\}}", form or ""):
                self.pattern.words.append(f"{found} != {enum[0].format(**values)}")
            elif isinstance(node.attributes[key], float) and form:
                self._read(f"static_cast<float>({found})", values[key])
            else:
                raise NoDraft(f"its graph holds {node.type}, whose {key} the drafts do not match")
        return form.format(*operands, **values) if form else ", ".join(operands)

    def _read(self, found: str, wanted: str) -> bool:
        """The first place that holds just an attribute gives its value. Returns whether this place is checked."""
        attribute = self.lowered.attributes.get(wanted)
        if attribute and wanted not in self.pattern.recover:
            self.pattern.recover[wanted] = found if attribute.type == "float" else f"std::llround({found})"
            if attribute.type == "float":
                return False
        self.pattern.numbers.append(f"differs({found}, {wanted})")
        return True

    def _number(self, value: object) -> str:
        return self.lowered.variable(value) or literal(value)

    def _formula(self, node: Node) -> str:
        if not node.operands or not self._reads_an_attribute(node):
            return self._number(node.value)
        if node.type in CONVERSIONS and node.is_real:
            return self._formula(node.data[0])
        if not node.entry.scalar or set(node.attributes) - set(IGNORED) or not node.is_real:
            raise NoDraft(f"one of its constants is computed with {node.type}")
        operands = (
            f"static_cast<float>({self._formula(each)})"
            if not each.is_real or self._is_whole(each)
            else self._formula(each)
            for each in node.data
        )
        return "(" + re.sub(r"\b([a-z]\w*)\(", r"std::\1(", node.entry.scalar).format(*operands) + ")"

    def _is_whole(self, node: Node) -> bool:
        name = self.lowered.variable(node.value)
        return bool(name and self.lowered.attributes[name].type == "int")

    def _reads_an_attribute(self, node: Node) -> bool:
        return bool(self.lowered.variable(node.value)) or any(map(self._reads_an_attribute, node.data))
