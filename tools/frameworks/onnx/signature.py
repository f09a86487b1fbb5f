"""An op spec from a reference in Python: its signature gives the inputs and attributes, and a call the outputs."""

import ast
from collections.abc import Sequence
from typing import Any

import numpy as np
import pydantic

from ...cases import is_float
from ...errors import RequestError
from ...spec import FLOATS, Attribute, OpSpec, Port
from . import python_reference
from .definition import MAX_INPUTS, bad_name, type_names
from .probe import with_shape_rules
from .values import typical

TRIED_SHAPES = [(4, 4), (4, 4, 4), (4,)]


def spec_from_reference(op: str, source: str, types: Sequence[str] = (), doc: str = "") -> OpSpec:
    domain, _, name = op.rpartition(".")
    function = python_reference.function_in(source, name)
    inputs, defaults = _parameters(function.args)
    try:
        spec = OpSpec(
            name=name,
            domain=domain,
            inputs=tuple(Port(name=each) for each in inputs),
            outputs=(),
            attributes=tuple(Attribute(name=n, type=type(v).__name__, default=v) for n, v in defaults.items()),
            types={"T": tuple(type_names(types)) or FLOATS},
            doc=doc or ast.get_docstring(function) or "",
            standard=False,
            reference=source,
        )
    except pydantic.ValidationError as error:
        raise bad_name(error) from error
    kinds = _output_types(spec)
    outputs = tuple(Port(name=f"output{index}", type=kind) for index, kind in enumerate(kinds))
    typed = {kind: (kind,) for kind in kinds} | spec.types
    return with_shape_rules(spec.model_copy(update={"outputs": outputs, "types": typed}))


def with_reference(spec: OpSpec, source: str) -> OpSpec:
    """An op that has a definition, which then only feeds the drafts."""
    spec = spec.model_copy(update={"reference": source})
    if (count := len(_output_types(spec))) != len(spec.outputs):
        raise RequestError(f"its reference returns {count} output(s), and its definition {len(spec.outputs)}.")
    return spec


def _parameters(given: ast.arguments) -> tuple[list[str], dict[str, Any]]:
    plain = [each.arg for each in [*given.posonlyargs, *given.args]]
    inputs = plain[: len(plain) - len(given.defaults)]
    names = [*plain[len(inputs) :], *(each.arg for each in given.kwonlyargs)]
    if given.vararg or not 0 < len(inputs) <= MAX_INPUTS:
        raise RequestError(f"its reference must name 1 to {MAX_INPUTS} inputs, as parameters with no default.")
    defaults = {}
    for name, node in zip(names, [*given.defaults, *given.kw_defaults], strict=True):
        number = node.operand if isinstance(node, ast.UnaryOp) else node
        if not (node and isinstance(number, ast.Constant) and type(number.value) in (int, float)):
            raise RequestError(f"the attribute {name} of its reference needs a number as its default.")
        value = ast.literal_eval(node)
        defaults[name] = float(np.float32(value)) if isinstance(value, float) else value  # as ONNX stores it
    return inputs, defaults


def _output_types(spec: OpSpec) -> list[str]:
    rng, errors = np.random.default_rng(0), []
    attributes = {a.name: a.stand_in for a in spec.numbers} | spec.defaults
    for shape in TRIED_SHAPES:
        inputs = [typical(rng, shape, spec.types[port.type][0]) for port in spec.inputs]
        try:
            outputs = python_reference.call(spec.reference or "", spec.name, inputs, attributes)
            return ["T" if is_float(y.dtype) or y.dtype == inputs[0].dtype else y.dtype.name for y in outputs]
        except python_reference.Raises as error:
            errors.append(f"its reference raises {error}, for inputs of shape {list(shape)}.")
    raise RequestError(errors[0])
