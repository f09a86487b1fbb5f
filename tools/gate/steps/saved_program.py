"""A TensorFlow SavedModel, for strategy.py."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import tensorflow as tf

strategy = import_module("strategy")


class Program:
    def __init__(self, task: dict[str, Any]) -> None:
        self.constants: dict[str, Any] = {}
        self.path = task["path"]
        self.loaded = tf.saved_model.load(self.path)  # the signature's variables live only as long as this
        signatures = dict(self.loaded.signatures)
        if not signatures:
            raise strategy.Refused("it has no signature. Save it with tf.saved_model.save(..., signatures=...).")
        self.function = signatures.get("serving_default") or next(iter(signatures.values()))
        self.ports = dict(sorted(self.function.structured_input_signature[1].items()))
        self.names, self.output_names = list(self.ports), sorted(self.function.structured_outputs)

    def fitted(self, given: dict[str, Any]) -> Any:
        return strategy.ordered(given, self.names, [port.dtype.as_numpy_dtype for port in self.ports.values()])

    def examples(self) -> Any:
        shapes = [[None] * 2 if port.shape.rank is None else port.shape.as_list() for port in self.ports.values()]
        types = [port.dtype.as_numpy_dtype for port in self.ports.values()]
        return strategy.generated(list(zip(shapes, types, strict=True)))

    def eager(self, feed: list[Any]) -> list[Any]:
        outputs = self.function(**dict(zip(self.names, map(tf.constant, feed), strict=True)))
        return [np.asarray(outputs[name]) for name in self.output_names]

    def capture(self, *_: Any) -> tuple[str, dict[str, Any], None]:
        return self.path, {}, None

    def calls(self, _: str, feed: list[Any]) -> Iterator[tuple[str, Any, list[Any], list[Any]]]:
        freezing = import_module("tensorflow.python.framework.convert_to_constants")
        frozen = freezing.convert_variables_to_constants_v2(self.function, lower_control_flow=False)
        graph = frozen.graph.as_graph_def()
        whole = tf.compat.v1.wrap_function(lambda: tf.import_graph_def(graph, name=""), [])
        kinds = {
            (op.type, *(value.shape.rank for value in op.inputs), str(sorted(op.node_def.attr.items()))): op
            for op in whole.graph.get_operations()
            if op.inputs and op.outputs and not op.op_def.is_stateful
            if all(value.dtype.is_numpy_compatible for value in [*op.inputs, *op.outputs])
        }
        fed = {op: list({v.ref(): v for v in op.inputs if v.op.type != "Const"}.values()) for op in kinds.values()}
        fetch = whole.prune([value.name for value in frozen.inputs], [[fed[op], list(op.outputs)] for op in fed])
        for op, (inputs, outputs) in zip(fed, fetch(*map(tf.constant, feed)), strict=True):
            arrays = [list(map(np.asarray, values)) for values in (inputs, outputs)]
            if inputs and sum(value.size for value in arrays[0]) <= strategy.MOST_ELEMENTS:
                yield op.type, partial(_alone, op, fed[op], arrays[0]), arrays[0], arrays[1]


def _alone(op: Any, fed: list[Any], values: list[Any]) -> tuple[Any, dict[str, Any]]:
    graph = tf.Graph()
    with graph.as_default():
        held = {
            port.ref(): tf.compat.v1.placeholder(port.dtype, value.shape)
            for port, value in zip(fed, values, strict=True)
        }
        inputs = [
            held[port.ref()] if port.ref() in held else tf.constant(tf.get_static_value(port)) for port in op.inputs
        ]
        made = graph.create_op(op.type, inputs, attrs=dict(op.node_def.attr))
        outputs = [tf.identity(value).name for value in made.outputs]
    return graph.as_graph_def(), {"input": [port.name for port in held.values()], "output": outputs}
