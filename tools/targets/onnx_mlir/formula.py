"""A unary op's lowered definition as calls of onnx-mlir's MathBuilder."""

import math
import re
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ...drafts.graph import CONVERSIONS, Lowered, Node
from ...drafts.source import Names
from ...drafts.table import NoDraft
from ..checkout.rendering import camel_case

_TABLE = tomllib.loads(Path(__file__).with_name("math.toml").read_text())
CALL = r"\b([a-z]+)\("


@dataclass(frozen=True)
class Formula:
    lines: list[str]
    result: str
    methods: Counter[str]  # how often each is called on the op's data

    @property
    def costs(self) -> Counter[str]:
        return Counter(_TABLE["methods"][method][0] for method in self.methods.elements())

    @property
    def instructions(self) -> list[str]:
        return sorted({_TABLE["methods"][method][1] for method in self.methods})


def formula(lowered: Lowered) -> Formula:
    if odd := [each.name for each in lowered.spec.attributes if each.type != "float" or each.choices]:
        raise NoDraft(f"its attribute {odd[0]} is not a float")
    (graph,) = lowered.graphs
    known = {graph.inputs[0]: "operand"}
    names = Names(frozenset({"operand", "op", "create", "loc", "rewriter", "element_type", "scalar_operands"}))
    lines: list[str] = []
    methods: Counter[str] = Counter()

    def declare(wish: str, expression: str) -> str:
        first, *others = names.new(wish).split("_")
        name = first + camel_case("_".join(others))
        lines.append(f"Value {name} = {expression};")
        return name

    def constant(value: float) -> str:
        if attribute := lowered.variable(value):
            getter = f"mlir::cast<ONNX{lowered.spec.name}Op>(op).get{camel_case(lowered.attributes[attribute].name)}()"
            return f"create.math.constant(elementType, {getter}.convertToFloat())"
        if not math.isfinite(value):
            raise NoDraft("its definition holds a constant that is not finite")
        return f"create.math.constant(elementType, {value:.9g})"

    def text(node: Node) -> str:
        if node in known:
            return known[node]
        if node.type in CONVERSIONS and node.is_real and node.data[0].is_real:
            return text(node.data[0])
        if node.type == "Constant" and node.is_real and node.value is not None:
            known[node] = declare(node.name.removesuffix("_f32") or "constant", constant(node.value))
            return known[node]
        # Comparing two widened values is exact in the op's own type. Arithmetic on them is not.
        if node.type not in _TABLE["calls"] or node.element not in (graph.inputs[0].element, "boolean"):
            raise NoDraft(f"its definition lowers to {node.type} in {node.element}, which these drafts do not cover")
        call = _TABLE["calls"][node.type]
        methods.update(re.findall(CALL, call) if node.value is None else ())
        operands = list(map(text, node.data))
        expression = re.sub(CALL, r"create.math.\1(", call).format(*operands, zero=constant(0), one=constant(1))
        known[node] = declare(node.name or node.type, expression)
        return known[node]

    return Formula(lines, text(graph.outputs[0]), methods)
