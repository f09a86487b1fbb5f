"""Runs inside the sandbox: graphs that differ from an op's own in one place, to show a fusion that is too eager."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import openvino as ov
from openvino import opset13 as ops

Edit = Callable[[ov.Model, ov.Node, list[Any]], None]
MOST_NODES = 40
UNARY = ("abs", "atan", "cos", "erf", "exp", "log", "negative", "relu", "sigmoid", "sin", "sqrt", "tanh")
BINARY = ("add", "divide", "maximum", "minimum", "multiply", "power", "subtract")
INDICES, ALONG = (ov.Type.i32, ov.Type.i64), ("Reduce", "MVN", "CumSum")
COMPARISONS = ("equal", "greater", "greater_equal", "less", "less_equal", "not_equal")
COMMUTATIVE = ("Add", "Multiply")


class Changed(NamedTuple):
    words: str
    model: ov.Model
    inputs: list[Any]
    alters: bool  # what it computes; otherwise only the plugin's rounding may differ


def changed(original: ov.Model, inputs: list[Any], as_is: bool) -> Iterator[Changed]:
    """The first, or only, is the graph as it is."""
    yield Changed("nothing was changed", original, inputs, alters=False)
    if as_is:
        return
    for position, node in list(enumerate(original.get_ordered_ops()))[-MOST_NODES:]:
        for change, edit in edits(node):
            model, feed = original.clone(), list(inputs)
            with contextlib.suppress(RuntimeError):  # the change made no valid graph
                edit(model, model.get_ordered_ops()[position], feed)
                model.validate_nodes_and_infer_types()
                keeps = edit in (as_constant, other_reader) or (edit is swapped and node.get_type_name() in COMMUTATIVE)
                yield Changed(f"{node.get_type_name()} (node {position}) {change}", model, feed, alters=not keeps)


def edits(node: ov.Node) -> Iterator[tuple[str, Edit]]:
    kind = node.get_type_name()
    if kind.lower() in (name.replace("_", "") for name in COMPARISONS):
        for name in COMPARISONS:
            yield f"is the op {name}", partial(other_comparison, name=name)
    if kind == "Constant" and node.get_output_element_type(0) in INDICES and node.get_data().size == 1:
        for step in (-1, 1):
            yield "is another axis", partial(other_axis, step=step)
    if kind == "Result" or not node.get_output_element_type(0).is_real():
        return
    if kind == "Constant":
        for factor in (1.5, -1, 400):  # the last for a term that is too small to show otherwise
            yield "has another value", partial(other_value, factor=factor)
    elif kind == "Parameter":
        yield "is broadcast", broadcast
        yield "is a constant", as_constant
    else:
        for name in BINARY if node.get_input_size() > 1 else UNARY:
            yield f"is the op {name}", partial(other_op, name=name)
        yield "has another reader", other_reader
        if node.get_input_size() > 1:
            yield "has its last operands swapped", swapped
        for port in range(node.get_input_size()):
            yield f"reads another tensor at input {port}", partial(other_operand, port=port)


def other_value(model: ov.Model, node: ov.Node, feed: list[Any], factor: float) -> None:
    value = np.asarray(node.get_data(dtype=np.float32) * factor + 0.25, np.float32)
    node.output(0).replace(ops.constant(value).output(0))


def broadcast(model: ov.Model, node: ov.Node, feed: list[Any]) -> None:
    index = model.get_parameter_index(node)
    feed[index] = feed[index][..., :1] if feed[index].ndim else feed[index]
    node.set_partial_shape(ov.PartialShape(feed[index].shape))


def other_axis(model: ov.Model, node: ov.Node, feed: list[Any], step: int) -> None:
    readers = [target.get_node() for target in node.output(0).get_target_inputs()]
    if not any(reader.get_type_name().startswith(ALONG) for reader in readers):
        raise RuntimeError("not an axis")
    node.output(0).replace(ops.constant(np.asarray(node.get_data() + step, node.get_data().dtype)).output(0))


def as_constant(model: ov.Model, node: ov.Node, feed: list[Any]) -> None:
    if len(feed) < 2 or node.get_output_element_type(0) != ov.Type.f32:
        raise RuntimeError("not one of several f32 inputs")
    node.output(0).replace(ops.constant(feed.pop(model.get_parameter_index(node))).output(0))
    model.remove_parameter(node)


def other_op(model: ov.Model, node: ov.Node, feed: list[Any], name: str) -> None:
    if node.get_type_name().lower() == name.replace("_", ""):
        raise RuntimeError("no change")
    node.output(0).replace(getattr(ops, name)(*node.input_values()[-2:]).output(0))


def other_comparison(model: ov.Model, node: ov.Node, feed: list[Any], name: str) -> None:
    """< and <= differ only at a tie, so every third input becomes one."""
    limits = [value.get_node() for value in node.input_values() if value.get_node().get_type_name() == "Constant"]
    tie = limits[0].get_data(dtype=np.float32).flat[0] if limits else 1
    for index, value in enumerate(feed):
        if value.dtype.kind == "f":
            feed[index] = value.copy()
            feed[index].flat[::3] = tie
    other_op(model, node, feed, name)


def other_reader(model: ov.Model, node: ov.Node, feed: list[Any]) -> None:
    readers = {target.get_node().get_type_name() for target in node.output(0).get_target_inputs()}
    if node.get_type_name() == "Convert" or readers & {"Result", "Convert"}:
        raise RuntimeError("not an inner value")
    model.add_results([ops.result(node.output(0))])


def swapped(model: ov.Model, node: ov.Node, feed: list[Any]) -> None:
    (first, second), values = node.inputs()[-2:], node.input_values()[-2:]
    first.replace_source_output(values[1])
    second.replace_source_output(values[0])


def other_operand(model: ov.Model, node: ov.Node, feed: list[Any], port: int) -> None:
    if node.get_input_element_type(port) != ov.Type.f32:
        raise RuntimeError("not an f32 operand")
    parameter = ops.parameter(feed[0].shape, np.float32)
    model.add_parameters([parameter])
    feed.append(np.random.default_rng(port).standard_normal(feed[0].shape).astype(np.float32))
    node.input(port).replace_source_output(parameter.output(0))
