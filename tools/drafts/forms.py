"""The forms that kernel drafts take, as scalar statements that are the same in C++ and OpenCL.

A *line* is the run of elements along the op's axis. A *fold* combines the elements of a line.

elementwise   no fold
reduction     element-wise steps around any number of Reduce ops along one axis: a norm, a log-sum-exp, a softmax
scan          element-wise steps around one CumSum, CumProd or LogCumSumExp

Along an axis, the first input sets the shape, and the others broadcast to it.
"""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from ..spec import FLOATS
from .graph import CONVERSIONS, Graph, Lowered, Node
from .source import CPP_TYPES, literal, operand
from .table import FOLDS, NoDraft

Language = Literal["reference", "cpu", "opencl"]
Form = Literal["elementwise", "reduction", "scan"]
# A value exists once, for each element, or for each line: with the axis kept at size 1, or dropped.
Extent = Literal["constant", "element", "kept", "dropped"]


@dataclass(frozen=True)
class Fold:
    kind: str  # a key of [folds] in ops.toml
    name: str  # the variable that the kernel must declare: the line's total, or a scan's value at this element
    operand: str  # what each element adds
    start: str
    combine: str  # a format of two names. It is associative, so a kernel may split a line as it likes.
    exclusive: bool = False
    reverse: bool = False


@dataclass(frozen=True)
class Sweep:
    """One walk along a line."""

    lines: list[str]  # for each element; they read the inputs and what earlier sweeps left
    folds: list[Fold]
    after: list[str]  # once for each line, when its folds are complete; later statements read them


@dataclass(frozen=True)
class Formula:
    """One variant of the op: its sweeps in order, and then `lines` for each element. No name is declared twice."""

    variant: dict[str, Any]
    lines: list[str]
    results: list[str]  # one that is not for each element reads only what the sweeps left
    extents: list[Extent]
    form: Form = "elementwise"
    axis: str | None = None  # a number or an attribute's variable; it may be negative
    sweeps: list[Sweep] = field(default_factory=list)


def context(lowered: Lowered, language: Language) -> dict[str, Any]:
    """What a kernel's template is given."""
    spec = lowered.spec
    if "float32" not in spec.types[spec.main_type]:
        raise NoDraft("kernel drafts are for floating-point ops")
    ports = spec.inputs + spec.outputs
    masks = [("bool",)] if spec.elementwise else []
    if odd := [p.name for p in ports if spec.types[p.type] not in masks and "float32" not in spec.types[p.type]]:
        raise NoDraft(f"kernel drafts take only floats{' and masks' if masks else ''}, which {odd[0]} is not")
    names, inputs = lowered.names()
    outputs = [names.new(port.name) for port in spec.outputs]
    tensors = [
        {
            "name": name,
            "data": names.new(f"{name}_data"),
            "real": bool(set(spec.types[port.type]) & set(FLOATS)),
            "generic": port.type == spec.main_type,
            "port": index,
        }
        for index, (name, port) in enumerate(zip(inputs + outputs, ports, strict=True))
    ]
    pointers = {str(tensor["data"]) for tensor in tensors}
    formulas = [Printer(lowered, graph, language, pointers).formula() for graph in lowered.graphs]
    if len({(formula.form, formula.axis) for formula in formulas}) > 1:
        raise NoDraft("its attributes change the form of its definition")
    named = (node for graph in lowered.graphs for node in graph.nodes if node.name)
    return {
        "spec": spec,
        "attributes": lowered.attributes,
        "cpp": CPP_TYPES,
        "inputs": tensors[: len(inputs)],
        "outputs": tensors[len(inputs) :],
        "least_rank": max((node.rank or 0 for node in named), default=0),
        "form": formulas[0].form,
        "axis": formulas[0].axis,
        "formulas": formulas,
    }


def extents(graph: Graph) -> dict[Node, Extent]:
    """Where each value exists. It refuses a graph that is none of the forms."""
    found: dict[Node, Extent] = dict.fromkeys(graph.inputs, "element")
    shaped = {graph.inputs[0]}  # the values whose shape follows from the first input's
    for node in graph.nodes:
        given = {found[each] for each in node.data} - {"constant"}
        if shaped.intersection(node.data):
            shaped.add(node)
        if not given:
            found[node] = "constant"
        elif node.entry.fold:
            if given != {"element"} or node not in shaped or not node.is_real:
                raise NoDraft(f"its {node.type} does not run along the floats of its first input")
            found[node] = "element" if node.entry.scans else "kept" if node.attributes["keep_dims"] else "dropped"
        elif node.entry.along and given == {"kept"}:
            found[node] = "dropped"
        elif node.entry.along or ("dropped" in given and len(given) > 1):
            raise NoDraft("its definition mixes values that have the axis with values that do not")
        else:
            found[node] = "element" if "element" in given else given.pop()
    if graph.folds and not shaped.issuperset(graph.outputs):
        raise NoDraft("one of its outputs does not depend on its first input")
    return found


class Printer:
    """Prints one graph. No two of its statements declare the same name."""

    def __init__(self, lowered: Lowered, graph: Graph, language: Language, taken: set[str]) -> None:
        self.lowered, self.graph, self.language = lowered, graph, language
        self.names, inputs = lowered.names()
        self.names.taken |= taken
        self.real = "double" if language == "reference" else "float"
        whole = "long" if language == "opencl" else "int64_t"
        self.kinds = {"f32": self.real, "f64": self.real, "boolean": "bool", "i32": "int", "i64": whole}
        self.lasting = dict(zip(graph.inputs, inputs, strict=True))  # what every later statement may read

    def formula(self) -> Formula:
        graph, folds = self.graph, self.graph.folds
        if not folds:
            lines, results = self.statements(graph.outputs)
            return Formula(graph.variant, lines, results, ["element"] * len(results))
        where = extents(graph)
        scans = any(node.entry.scans for node in folds)
        if scans and len(folds) > 1:
            raise NoDraft("its definition holds a scan beside another scan or a reduction")
        depth: dict[Node, int] = dict.fromkeys(graph.inputs, 0)  # the sweeps that must come before a value
        for node in graph.nodes:
            depth[node] = max((depth[each] for each in node.data), default=0) + (node in folds)
        sweeps = []
        for number in range(1, max(depth[node] for node in folds) + 1):
            ready = [node for node in graph.nodes if depth[node] == number and where[node] in ("kept", "dropped")]
            sweeps.append(self.sweep([node for node in folds if depth[node] == number], ready))
        lines, results = self.statements(graph.outputs)
        axis = self.number(int(folds[0].operands[1].value or 0))
        outputs = [where[node] for node in graph.outputs]
        return Formula(graph.variant, lines, results, outputs, "scan" if scans else "reduction", axis, sweeps)

    def sweep(self, nodes: list[Node], ready: list[Node]) -> Sweep:
        lines, operands = self.statements([node.operands[0] for node in nodes])
        folds: list[Fold] = []
        after: list[str] = []
        for node, text in zip(nodes, operands, strict=True):
            entry, rule = node.entry, FOLDS[str(node.entry.fold)]
            if entry.each:
                text = self.declare(lines, self.real, "term", self.code(entry.each).format(text))
            name = self.lasting[node] = self.names.new("total" if entry.finish else node.name or node.type)
            flags = (bool(node.attributes.get(key)) for key in ("exclusive", "reverse"))
            folds.append(Fold(str(entry.fold), name, text, rule["start"], self.code(rule["combine"]), *flags))
            if entry.finish:
                finished = self.code(entry.finish).format(name)
                self.lasting[node] = self.declare(after, self.real, node.name or node.type, finished)
        return Sweep(lines, folds, after + self.statements(ready, last=True)[0])

    def statements(self, wanted: list[Node], last: bool = False) -> tuple[list[str], list[str]]:
        """The statements that compute `wanted`, and its names. With `last`, they stay in scope."""
        known = self.lasting if last else dict(self.lasting)
        lines: list[str] = []

        def text(node: Node) -> str:
            if node in known:
                return known[node]
            if node.element not in self.kinds:
                raise NoDraft(f"its definition computes in {node.element}")
            if node.type == "Constant" and node.value is not None:
                return self.number(node.value if node.is_real else int(node.value))
            converts_nothing = node.type in CONVERSIONS and (
                self.kinds.get(node.data[0].element) == self.kinds[node.element]
            )
            if converts_nothing or node.entry.along:
                return text(node.data[0])
            if not node.entry.scalar:
                raise NoDraft(f"kernel drafts do not cover {node.type}")
            attributes = {key: self.number(value) for key, value in node.attributes.items()}
            expression = self.code(node.entry.scalar).format(*map(text, node.data), **attributes)
            known[node] = self.declare(lines, self.kinds[node.element], node.name or node.type, expression)
            return known[node]

        return lines, [text(node) for node in wanted]

    def declare(self, lines: list[str], kind: str, wish: str, expression: str) -> str:
        name = self.names.new(wish)
        lines.append(f"const {kind} {name} = {expression};")
        return name

    def code(self, text: str) -> str:
        return text if self.language == "opencl" else re.sub(r"\b([a-z]\w*)\(", r"std::\1(", text)

    def number(self, value: object) -> str:
        return operand(self.lowered.variable(value) or literal(value))
