"""Expand the ops of an exported program's graph."""

import operator
from typing import Any

import torch
from torch import fx
from torch._ops import OpOverload
from torch.utils._pytree import tree_map_only

from .rules import Rules
from .steps import TYPE_CODES, Step, Subgraph, Value, bound, is_view, values_in

SIZE_OPS = {torch.sym_min: "aten::minimum", torch.sym_max: "aten::maximum"}  # which export's translators lack


class Scripted:
    """A node's target under its TorchScript name. Those translators read every argument; export's miss keywords."""

    def __init__(self, kind: str) -> None:
        self.kind, self.__name__ = kind, kind.replace("::", "_")

    def __call__(self, *_: Any) -> None:
        raise NotImplementedError("This graph is only for conversion.")

    def __str__(self) -> str:
        return self.kind


def expand(decoder: Any, rules: Rules) -> Any:
    """The decoder holds a copy of the program's graph."""
    module = decoder.pt_module
    names = [name for name, _ in decoder._outputs]
    for inner in [each for each in module.modules() if isinstance(each, fx.GraphModule)]:
        nodes = [node for node in inner.graph.nodes if isinstance(node.target, OpOverload)]
        written = _written(nodes)
        for node in [node for node in inner.graph.nodes if node.target in SIZE_OPS]:
            node.target = Scripted(SIZE_OPS[node.target])
        for node in nodes:
            if rules.covers(node.target._schema.name, True, node.target._schema.__str__):
                _replace(node, rules, node in written)
    fresh = type(decoder)(
        module, input_shapes=decoder.input_shapes, op_type_mapping=decoder._module_extension_target_ops
    )
    fresh._outputs = [(name, index) for name, (_, index) in zip(names, fresh._outputs, strict=True)]
    return fresh


def _replace(node: fx.Node, rules: Rules, is_written: bool) -> None:
    handles: dict[Value, fx.Node] = {}

    def held(source: fx.Node) -> Value:
        handles[value := Value(_example(source.meta["val"]))] = source
        return value

    arguments = {
        name: tree_map_only(fx.Node, held, list(argument) if isinstance(argument, list) else argument)
        for name, argument in bound(node.target, node.args, node.kwargs).items()
    }
    if not (subgraph := rules.subgraph(node.target, arguments, lambda: is_written)):
        return
    known = {each: handles[value] for each, value in zip(subgraph.inputs, values_in(arguments), strict=True)}
    with node.graph.inserting_before(node):
        result = subgraph.emit(known, lambda step, operands: _add(node.graph, step, operands))
    # Export takes a tuple or a list apart at once.
    pairs = [(node, result)] if isinstance(result, fx.Node) else [(each, result[each.args[1]]) for each in node.users]
    for old, new in pairs:
        old.replace_all_uses_with(new)
        node.graph.erase_node(old)
    if not isinstance(result, fx.Node):
        node.graph.erase_node(node)


def _example(known: Any) -> Any:
    if isinstance(known, torch.Tensor):
        return torch.empty(list(map(_example, known.shape)), dtype=known.dtype, device="meta")
    if isinstance(known, torch.SymInt):  # a size that depends on data has no example
        return 2 if known.node.hint is None else known.node.hint
    return known


def _add(graph: fx.Graph, step: Step, operands: list[Any]) -> list[fx.Node]:
    if step.body:
        return _loop(graph, step.body, operands)
    operands = tree_map_only(torch.Tensor, lambda constant: _stored(graph, constant), operands)
    node = graph.call_function(Scripted(step.kind), tuple(operands))
    if len(step.results) > 1 or (step.schema and isinstance(step.schema.returns[0].type, torch.ListType)):
        return _items(node, step.results)
    node.meta["val"] = step.results[0].example
    return [node]


def _items(node: fx.Node, results: list[Value]) -> list[fx.Node]:
    node.meta["val"] = tuple(result.example for result in results)
    items = [node.graph.call_function(operator.getitem, (node, index)) for index in range(len(results))]
    for item, result in zip(items, results, strict=True):
        item.meta["val"] = result.example
    return items


def _stored(graph: fx.Graph, attribute: Any) -> fx.Node:
    setattr(graph.owning_module, name := f"expansion{len(graph.nodes)}_{id(attribute)}", attribute)
    return graph.create_node("get_attr", name)


def _loop(graph: fx.Graph, body: Subgraph, operands: list[Any]) -> list[fx.Node]:
    """Export has only a while loop, which here carries the index along and compares it with the count."""
    index, limit, size = body.inputs[0], Value(body.inputs[0].example), len(body.result)
    inputs = [*body.inputs, limit]
    step = Step("aten::add", [index, 1], [Value(index.example)])
    test = Step("aten::lt", [index, limit], [Value(index.example.bool())])
    # OpenVINO takes what the body only reads for state too.
    carried = (*step.results, *body.result, *inputs[size + 1 :])
    parts = [Subgraph([test], inputs, test.results[0]), Subgraph([*body.steps, step], inputs, carried)]
    zero, count = (
        _add(graph, Step("aten::scalar_tensor", [], [limit]), [each, TYPE_CODES[torch.int64], None, None, None])[0]
        for each in (0, operands[0])
    )
    arguments = (*(_stored(graph, _module(part)) for part in parts), (zero, *operands[1:], count), ())
    return _items(graph.call_function(torch.ops.higher_order.while_loop, arguments), inputs[: size + 1])[1:]


def _module(subgraph: Subgraph) -> fx.GraphModule:
    module = fx.GraphModule(torch.nn.Module(), graph := fx.Graph())
    known = {value: graph.placeholder(f"input{index}") for index, value in enumerate(subgraph.inputs)}
    for value, node in known.items():
        node.meta["val"] = value.example if isinstance(value.example, torch.Tensor) else torch.tensor(value.example)
    graph.output(subgraph.emit(known, lambda step, operands: _add(graph, step, operands)))
    return module


def _written(nodes: list[fx.Node]) -> set[fx.Node]:
    """The nodes whose memory some op changes in place."""

    def base(node: Any) -> Any:
        schema = getattr(node.target, "_schema", None)
        aliases = node.target is operator.getitem or is_view(schema) or (schema and schema.is_mutable)
        return base(node.args[0]) if aliases and isinstance(node.args[0], fx.Node) else node

    changed = {base(node) for node in nodes if node.target._schema.is_mutable}
    return {node for node in nodes if base(node) in changed} if changed else set()
