"""Expand the ops of a TorchScript graph."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import torch
from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves, tree_map_only

from .rules import Rules
from .steps import Step, Subgraph, Value, bound, values_in


def expand(decoder: Any, rules: Rules) -> Any:
    """The decoder holds a copy of the module's graph. Ops inside a script's loops and branches stay as they are."""
    graph = decoder.graph_element
    nodes = [node for node in graph.nodes() if rules.covers(node.kind(), False, node.schema)]

    observed = cache(lambda: _observe(decoder, [each for node in nodes for v in node.inputs() for each in _leaves(v)]))
    handles: dict[Value, torch.Value] = {}

    def held(value: torch.Value, example: Any) -> Any:
        if isinstance(example, list):
            items = graph.insertNode(graph.create("prim::ListUnpack", [value], len(example))).outputs()
            return [held(item.setType(_type_of(each)), each) for item, each in zip(items, example, strict=True)]
        handles[made := Value(example.to("meta") if isinstance(example, torch.Tensor) else example)] = value
        return None if example is None else made

    def argument(value: torch.Value) -> Any:
        if value.node().kind() == "prim::ListConstruct":
            return list(map(argument, value.node().inputs()))
        if _is_constant(value):
            return value.toIValue()
        return held(value, observed()[value.unique()] if (typed := _typed(value)) is None else typed)

    def plan(node: torch.Node) -> tuple[Subgraph | None, list[Value]]:
        op = _overload(node)
        with graph.insert_point_guard(node):
            arguments = bound(op, list(map(argument, node.inputs())), {})
        is_written = partial(any, map(decoder.alias_db.has_writers, node.inputs()))
        return rules.subgraph(op, arguments, is_written), values_in(arguments)

    replaced: dict[torch.Value, torch.Value] = {}
    for node, (subgraph, values) in zip(nodes, list(map(plan, nodes)), strict=True):
        if not subgraph:
            continue
        known = {each: replaced.get(handles[v], handles[v]) for each, v in zip(subgraph.inputs, values, strict=True)}
        with graph.insert_point_guard(node):
            result = subgraph.emit(known, lambda step, arguments: _add(graph, step, arguments))
            is_list = isinstance(next(node.outputs()).type(), torch.ListType)
            for old, each in zip(node.outputs(), [list(result)] if is_list else tree_leaves(result), strict=True):
                new = _operand(graph, each, old.type())
                if old.debugName() != str(old.unique()) and new.debugName() == str(new.unique()):
                    new.setDebugName(old.debugName())
                old.replaceAllUsesWith(new)
                replaced[old] = new
    for node in {old.node(): None for old in replaced}:
        node.destroy()
    decoder.alias_db, decoder.raw_outputs = graph.alias_db(), list(graph.outputs())
    decoder._output_ids = [value.unique() for value in decoder.raw_outputs]
    return decoder


def _overload(node: torch.Node) -> OpOverload:
    schema = torch._C.parse_schema(node.schema())
    return getattr(getattr(torch.ops.aten, schema.name.partition("::")[2]), schema.overload_name or "default")


def _is_constant(value: torch.Value) -> bool:
    return bool(value.node().kind() == "prim::Constant" and not isinstance(value.type(), torch.TensorType))


def _leaves(value: torch.Value) -> Iterator[torch.Value]:
    if value.node().kind() == "prim::ListConstruct":
        yield from (leaf for each in value.node().inputs() for leaf in _leaves(each))
    elif not _is_constant(value):
        yield value


def _typed(value: torch.Value) -> torch.Tensor | None:
    """Tracing records each tensor's type and sizes, but saving the module loses them."""
    kind = value.type()
    complete = isinstance(kind, torch.TensorType) and kind.dtype() and kind.sizes() is not None
    return torch.empty(kind.sizes(), dtype=kind.dtype(), device="meta") if complete else None


def _observe(decoder: Any, values: list[torch.Value]) -> dict[int, Any]:
    """Run the graph on its example input to see the values."""
    graph, module = decoder.graph_element, decoder.pt_module
    own = [module._c] if isinstance(module, torch.nn.Module) else []
    examples = decoder._example_input
    if examples is None:
        examples = [_typed(value) for value in list(graph.inputs())[len(own) :]]
        if any(example is None for example in examples):
            raise RuntimeError("This workspace expands an op of this TorchScript module, so pass example_input.")
    if isinstance(examples, dict):
        examples = [examples[each.name] for each in module.forward.schema.arguments if each.name in examples]
    inputs = tree_map_only(
        torch.Tensor,
        lambda each: torch.ones_like(each, device="cpu") if each.is_meta else each.clone(),
        list(examples) if isinstance(examples, list | tuple) else [examples],
    )
    for value in values:
        graph.registerOutput(value)
    probe = graph.copy()
    for _ in values:
        graph.eraseOutput(len(list(graph.outputs())) - 1)
    probe.makeMultiOutputIntoTuple()
    with torch.no_grad(), torch.jit.optimized_execution(False):
        seen = torch._C._create_function_from_graph("probe", probe)(*own, *inputs)
    return {value.unique(): each for value, each in zip(values, seen[-len(values) :], strict=True)}


def _add(graph: torch.Graph, step: Step, arguments: list[Any]) -> list[torch.Value]:
    if step.body:
        return _loop(graph, step.body, arguments)
    declared = [each.type for each in step.schema.arguments] if step.schema else [None] * len(arguments)
    operands = [_operand(graph, argument, kind) for argument, kind in zip(arguments, declared, strict=True)]
    if step.schema and isinstance(kind := step.schema.returns[0].type, torch.ListType):
        operands = [graph.insertNode(graph.create(step.kind, operands)).output().setType(kind)]
        node = graph.create("prim::ListUnpack", operands, len(step.results))
    else:
        node = graph.create(step.kind, operands, len(step.results))
    outputs = graph.insertNode(node).outputs()
    return [output.setType(_type_of(result.example)) for output, result in zip(outputs, step.results, strict=True)]


def _loop(graph: torch.Graph, body: Subgraph, arguments: list[Any]) -> list[torch.Value]:
    count, *operands = arguments
    state, outer = operands[: len(body.result)], operands[len(body.result) :]
    if isinstance(count, torch.Value) and isinstance(count.type(), torch.TensorType):
        (count,) = _add(graph, Step("aten::Int", [], [Value(1)]), [count])
    always = graph.insertConstant(True)
    node = graph.insertNode(graph.create("prim::Loop", [_operand(graph, count, None), always, *state], len(state)))
    block = node.addBlock()
    index = block.addInputToBlock().setType(torch.IntType.get())
    carried = [block.addInputToBlock().setType(each.type()) for each in state]
    with graph.insert_point_guard(block):
        counted = _add(graph, Step("prim::NumToTensor", [], body.inputs[:1]), [index])
        known = dict(zip(body.inputs, [*counted, *carried, *outer], strict=True))
        for result in [always, *body.emit(known, lambda step, given: _add(graph, step, given))]:
            block.registerOutput(result)
    return [output.setType(each.type()) for output, each in zip(node.outputs(), state, strict=True)]


def _type_of(example: Any) -> torch.Type:
    if isinstance(example, torch.Tensor):
        return torch.TensorType.create_from_tensor(example)
    return (torch.FloatType if isinstance(example, float) else torch.IntType).get()


def _operand(graph: torch.Graph, argument: Any, declared: torch.Type | None) -> torch.Value:
    """TorchScript finds a node's overload by its operands' types, so they have to be the declared ones."""
    if isinstance(declared, torch.OptionalType):
        declared = declared.getElementType()
    if isinstance(declared, torch.TensorType) and isinstance(argument, int | float):
        argument = torch.tensor(argument, dtype=torch.double if isinstance(argument, float) else None)
    if isinstance(argument, torch.Value):
        if isinstance(declared, torch.TensorType) and not isinstance(argument.type(), torch.TensorType):
            return graph.insertNode(graph.create("prim::NumToTensor", [argument])).output()
        return argument
    if isinstance(declared, torch.NumberType) and isinstance(argument, bool):
        argument = int(argument)
    if isinstance(declared, torch.ListType) and argument is not None:
        items = argument if isinstance(argument, list | tuple) else [argument]
        operands = [_operand(graph, item, declared.getElementType()) for item in items]
        return graph.insertNode(graph.create("prim::ListConstruct", operands)).output().setType(declared)
    if isinstance(declared, torch.FloatType) and argument is not None:
        argument = float(argument)
    return graph.insertConstant(argument)
