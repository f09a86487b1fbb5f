"""Find out from its reference whether a definition works along an axis."""

import re
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from ...spec import OpSpec
from .models import input_types, op_model
from .reference import Reference
from .values import typical


def axis_attributes(spec: OpSpec) -> list[str] | None:
    """The attributes that are axes. None unless it reduces or scans, and makes nothing larger than its input."""
    nodes = onnx.parser.parse_function(spec.definition or "").node if spec.definition_source == "user" else []
    if not any(re.fullmatch(r"Reduce\w+|\w*Cum\w+|\w*Softmax", node.op_type) for node in nodes):
        return None
    rng = np.random.default_rng(0)
    inputs = [typical(rng, (5, 6, 7), dtype) for dtype in input_types(spec, spec.types[spec.main_type][0])]
    feed = {port.name: value for port, value in zip(spec.inputs, inputs, strict=True)}
    usual = spec.variants()[0] | {a.name: a.stand_in if a.type == "float" else 1 for a in spec.numbers}

    def largest(attributes: dict[str, Any]) -> int | None:
        try:
            model = Reference(spec, op_model(spec, attributes, [(v.dtype.name, v.shape) for v in inputs])).model
            values: Any = ReferenceEvaluator(model).run(None, feed, intermediate=True)
        except Exception:  # ONNX raises a dozen unrelated types
            return None
        return max(np.size(value) for value in values.values())

    if largest(usual) != inputs[0].size:
        return None
    return [a.name for a in spec.numbers if a.type == "int" and largest(usual | {a.name: 99}) is None]
