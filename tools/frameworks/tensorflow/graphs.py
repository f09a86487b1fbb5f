"""A case's model: a GraphDef around one op, as text. OpenVINO reads it without TensorFlow."""

from collections.abc import Mapping, Sequence
from typing import Any

from google.protobuf import text_format

from ...cases import Array
from ...spec import OpSpec
from .registry import FIELDS
from .runtime import by_argument, op_def, tensorflow

FORMAT = b"tensorflow\n"  # names the workspace's testing/tensorflow.py


def model(
    spec: OpSpec,
    attributes: Mapping[str, Any],
    inputs: Sequence[Array],
    shapes: Mapping[int, Sequence[int]],
    outputs: Sequence[Array],
    in_function: bool,
) -> bytes:
    """An input is fed if it has one of `shapes`, where -1 is any size, and is a constant otherwise.

    A SavedModel holds its ops in functions, where outputs go by their names and not by their numbers.
    """
    tf = tensorflow()
    graph = tf.compat.v1.GraphDef()
    for index, shape in shapes.items():
        fed = graph.node.add(name=f"x{index}", op="Placeholder")
        fed.attr["dtype"].type = _code(inputs[index])
        fed.attr["shape"].shape.CopyFrom(tf.TensorShape([None if size < 0 else size for size in shape]).as_proto())

    function = graph.library.function.add() if in_function else None
    nodes = function.node_def if function else graph.node
    names = [f"x{index}" for index in range(len(inputs))]
    for index in sorted(set(range(len(inputs))) - set(shapes)):
        constant = nodes.add(name=names[index], op="Const")
        constant.attr["dtype"].type = _code(inputs[index])
        tensor = constant.attr["value"].tensor
        tensor.dtype, tensor.tensor_content = _code(inputs[index]), inputs[index].tobytes()
        tensor.tensor_shape.CopyFrom(tf.TensorShape(inputs[index].shape).as_proto())
        names[index] += ":output:0" if function else ""
    _describe(nodes.add(name="op", op=spec.name, input=names), spec, attributes, inputs)

    if function:
        function.signature.name = "body"
        for index in shapes:
            function.signature.input_arg.add(name=f"x{index}", type=_code(inputs[index]))
        for index, (output, name) in enumerate(zip(outputs, _output_names(spec, len(outputs)), strict=True)):
            function.signature.output_arg.add(name=f"y{index}", type=_code(output))
            function.ret[f"y{index}"] = f"op:{name}"
        call = graph.node.add(name="op", op="PartitionedCall", input=[f"x{index}" for index in shapes])
        call.attr["f"].func.name = "body"
        call.attr["Tin"].list.type.extend(_code(inputs[index]) for index in shapes)
        call.attr["Tout"].list.type.extend(map(_code, outputs))
    for index, output in enumerate(outputs):
        graph.node.add(name=f"y{index}", op="Identity", input=[f"op:{index}"]).attr["T"].type = _code(output)
    return FORMAT + str(text_format.MessageToString(graph, as_one_line=True)).encode()


def _code(value: Any) -> int:
    return int(tensorflow().as_dtype(getattr(value, "dtype", value)).as_datatype_enum)


def _describe(node: Any, spec: OpSpec, attributes: Mapping[str, Any], inputs: Sequence[Array]) -> None:
    """The attributes that are given, and those that the inputs imply. A saved graph leaves out the defaults too."""
    for argument, given in zip(op_def(spec.name).input_arg, by_argument(spec.name, inputs), strict=True):
        if argument.number_attr:
            node.attr[argument.number_attr].i = len(given)
        if argument.type_attr:
            node.attr[argument.type_attr].type = _code(given[0] if argument.number_attr else given)
    for attribute in (each for each in spec.attributes if each.name in attributes):
        kind, value = attribute.type.removesuffix("s"), attributes[attribute.name]
        items = [value] if kind == attribute.type else value
        stored = [_code(item) if kind == "type" else item.encode() if kind == "string" else item for item in items]
        if kind == attribute.type:
            setattr(node.attr[attribute.name], FIELDS[kind], stored[0])
        else:
            getattr(node.attr[attribute.name].list, FIELDS[kind]).extend(stored)


def _output_names(spec: OpSpec, count: int) -> list[str]:
    lists = [port.variadic for port in spec.outputs]
    length = (count - lists.count(False)) // max(lists.count(True), 1)
    return [f"{port.name}:{index}" for port in spec.outputs for index in range(length if port.variadic else 1)]
