"""A definition as OpenVINO's own ONNX frontend lowers it. The drafts print from these graphs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import onnx
import onnx.inliner

from ..frameworks.onnx.expand import expand
from ..frameworks.onnx.models import inferred, input_types, op_model
from ..gate import jobs
from ..gate.verdict import missing_ops
from ..spec import Attribute, OpSpec
from ..targets.target import Package
from .source import CPP_TYPES, Names
from .table import ALONG, IMPLIED, INLINED, SCANS, Entry, NoDraft, cpp_class, entry

REALS = ("f32", "f16", "bf16", "f64")
CONVERSIONS = ("Convert", "ConvertLike")
# What the template of a kernel along an axis may name its own variables. Statements read `length`, a line's size.
TEMPLATE_NAMES = frozenset({"length", "step", "lane", "at", "tile", "lines", "operands", "so_far", "with_numbers"})
NO_FORM = "it is not element-wise, nor a reduction or a scan along one axis"


class NeedsOps(NoDraft):
    """The definition uses ops that OpenVINO lacks."""

    def __init__(self, ops: list[str]) -> None:
        super().__init__(f"its definition uses {', '.join(ops)}, which OpenVINO lacks")
        self.ops = ops


@dataclass(eq=False)
class Node:
    type: str
    opset: str
    operands: list["Node"]
    attributes: dict[str, Any]
    name: str  # the tensor's name in the definition; empty for what the frontend added
    element: str
    rank: int | None
    value: float | None  # for a single number that does not depend on the inputs

    @property
    def is_real(self) -> bool:
        return self.element in REALS

    @property
    def entry(self) -> Entry:
        return entry(self.type, self.attributes, [operand.value for operand in self.operands])

    @property
    def data(self) -> list["Node"]:
        """The operands whose values matter."""
        return self.operands[:1] if self.type in (*CONVERSIONS, *ALONG) else self.operands

    @property
    def unconverted(self) -> "Node":
        """The value before any conversions between floats."""
        between_floats = self.type in CONVERSIONS and self.is_real and self.data[0].is_real
        return self.data[0].unconverted if between_floats else self


@dataclass
class Graph:
    inputs: list[Node]
    nodes: list[Node]  # in order, without the inputs
    outputs: list[Node]
    variant: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, described: Sequence[dict[str, Any]]) -> "Graph":
        made: list[Node] = []
        graph = cls([], [], [])
        for fields in described:
            node = replace(Node(**fields), operands=[made[index] for index in fields["operands"]])
            made.append(node.operands[0] if node.type == "Identity" else node)
            if node.type == "Result":
                graph.outputs.append(node.operands[0])
            elif node.type != "Identity":
                (graph.inputs if node.type == "Parameter" else graph.nodes).append(node)
        return graph

    @property
    def folds(self) -> list[Node]:
        return [node for node in self.nodes if node.type in ALONG and node.value is None and node.entry.fold]

    def __str__(self) -> str:
        names = {node: f"input{index}" for index, node in enumerate(self.inputs)}
        names |= {node: f"{node.value:.9g}" if node.value is not None else f"t{i}" for i, node in enumerate(self.nodes)}
        lines = [
            f"{names[node]}: {node.element} = {cpp_class(node.type, node.opset)[0]}"
            f"({', '.join(names[operand] for operand in node.operands)})"
            + "".join(f" {name}={value}" for name, value in node.attributes.items() if name not in IMPLIED)
            for node in self.nodes
            if node.value is None and node.type != "Constant"
        ]
        return "\n".join([*lines, f"outputs: {', '.join(names[node] for node in self.outputs)}"])


@dataclass(frozen=True)
class Lowered:
    """One graph for each variant. A number attribute stands in them as a marker value that nothing else has."""

    spec: OpSpec
    graphs: list[Graph]

    @property
    def attributes(self) -> dict[str, Attribute]:
        """By their variable names."""
        names = Names(self._reserved)
        return {names.new(attribute.name): attribute for attribute in self.spec.attributes}

    @property
    def _reserved(self) -> frozenset[str]:
        return frozenset() if self.spec.elementwise else TEMPLATE_NAMES

    def variable(self, value: object) -> str | None:
        """The attribute for which `value` is the marker."""
        marked = markers(self.spec)
        return next((name for name, a in self.attributes.items() if a.name in marked and marked[a.name] == value), None)

    def names(self) -> tuple[Names, list[str]]:
        """Fresh names with the attributes' taken, and those of the inputs."""
        names = Names(self._reserved | frozenset(self.attributes))
        return names, [names.new(port.name) for port in self.spec.inputs]


def markers(spec: OpSpec) -> dict[str, float]:
    return {a.name: 7919 + i if a.type == "int" else 1.3701171875 + i / 1024 for i, a in enumerate(spec.numbers)}


def lower(spec: OpSpec, built_in: bool, others: Package | None) -> Lowered:
    """With `built_in`, the op's stock graph serves as its definition. `others` translates ops that OpenVINO lacks."""
    if not (spec.definition or built_in):
        raise NoDraft("it has no definition")
    if any(port.optional or port.variadic for port in spec.inputs + spec.outputs):
        raise NoDraft(NO_FORM)
    if odd := [a.name for a in spec.attributes if a.type not in CPP_TYPES or (a.type == "string" and not a.choices)]:
        raise NoDraft(f"its attribute {odd[0]} is neither a number nor one of a few words")
    # With any other type or a known rank, the frontend bakes them into the graph.
    signature = [(kind, None) for kind in input_types(spec, spec.types[spec.main_type][0])]
    tasks, scans = [], []
    for variant in spec.variants():
        model = op_model(spec, variant | markers(spec), signature)
        try:
            model = inferred(model if built_in or spec.op in SCANS else expand(spec, model))
            model = onnx.inliner.inline_selected_functions(
                model, [("", op) for op in INLINED], inline_schema_functions=True
            )
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, RuntimeError) as error:
            raise NoDraft(f"its definition is not valid ONNX: {error}") from error
        if not spec.elementwise:
            scans.append(_scan_as_cumsum(model))
        tasks.append({"model": model.SerializeToString(), "converted": False})
    graphs = describe(tasks, others)
    for graph, variant in zip(graphs, spec.variants(), strict=True):
        graph.variant = variant
    for graph, scan in zip(graphs, scans, strict=False):
        _settle_axis(graph, scan)
    return Lowered(spec, graphs)


def _scan_as_cumsum(model: onnx.ModelProto) -> str | None:
    """Put the one scan that OpenVINO knows in the place of the model's, and return the name that it had."""
    nodes = model.graph.node
    scans = [(index, node) for index, node in enumerate(nodes) if node.op_type in SCANS]
    nested = any(attribute.type == attribute.GRAPH for node in nodes for attribute in node.attribute)
    if nested or len(scans) > 1 or not (scans or any(node.op_type.startswith("Reduce") for node in nodes)):
        raise NoDraft(NO_FORM)
    if not scans:
        return None
    index, scan = scans[0]
    name, scan.op_type = str(scan.op_type), "CumSum"
    if len(scan.input) == 1:  # its axis is an attribute
        axis = scan.attribute.pop().i if scan.attribute else 0
        scan.input.append(f"{scan.output[0]}_axis")
        nodes.insert(index, onnx.helper.make_node("Constant", [], scan.input[1:], value_int=axis))
    return name


def _settle_axis(graph: Graph, scan: str | None) -> None:
    """Make the axis one constant, however the definition computes it."""
    along = [node for node in graph.nodes if node.type in ALONG and node.value is None]
    axes = {node.operands[1].value if len(node.operands) == 2 else None for node in along}
    if len(axes) != 1 or None in axes:
        raise NoDraft(NO_FORM)
    # CumSum takes a scalar. convert_model makes Reduce ops into an MVN, which takes only a vector.
    axis = Node("Constant", "opset1", [], {}, "along", "i64", 0 if scan else 1, axes.pop())
    for node in along:
        node.operands[1] = axis
        if node.type == "CumSum" and scan:
            node.type = scan
    needed = set(graph.outputs)
    for node in reversed(graph.nodes):
        if node in needed:
            needed.update(node.operands)
    graph.nodes = [axis, *(node for node in graph.nodes if node in needed)]
    if any(node.rank and node.value is not None for node in graph.nodes[1:]):
        raise NoDraft("its definition holds a constant that is not a scalar, which could move the axis")


def describe(tasks: Sequence[dict[str, Any]], package: Package | None) -> list[Graph]:
    results = jobs.run("graph", tasks, package)
    errors = [result.error for result in results if result.error]
    if missing := missing_ops(errors):
        raise NeedsOps(sorted(missing))
    if errors:
        raise NoDraft(f"OpenVINO cannot convert its definition: {' '.join(errors[0].split())}")
    return [Graph.of(result.facts["nodes"]) for result in results]
