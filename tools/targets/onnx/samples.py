"""Small inputs for an op, with the outputs that its definition gives. No code in the checkout has a say in them."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeGuard

import numpy as np
import onnx
from onnx import helper
from onnx.reference import ReferenceEvaluator

from ...cases import Array, is_float
from ...drafts.table import NoDraft
from ...frameworks.onnx.expand import expand
from ...frameworks.onnx.models import inferred, input_types, make_model
from ...spec import Attribute, OpSpec

SHAPES = [(2, 3), (3, 3), (2, 2, 3), (1, 2, 3, 3), (4,)]
RANGES = [(-3.0, 3.0), (1.0, 4.0), (0.1, 0.9)]  # the first in which every output is finite is taken
TOLERANCES = {"float16": 1e-2, "bfloat16": 5e-2}
FACTORS = (0, 1 / 64, 4, 16, 1024)
MOST_VARIANTS = 6


class Sample(NamedTuple):
    label: str  # what it is about; empty for the plain one
    type: str
    attributes: dict[str, Any]
    inputs: list[Array]
    outputs: list[Array]


def samples(spec: OpSpec, seed: int = 0, shapes: Sequence[tuple[int, ...]] = SHAPES) -> list[Sample]:
    """The plain one first; then one for each attribute, for each other type, and for broadcasting."""
    rng = np.random.default_rng(seed)
    first, *others = [name for name in spec.types[spec.main_type] if name != "object"] or [""]
    needed = {each.name: _other_value(each) for each in spec.attributes if each.required}
    count = sum(not port.optional for port in spec.inputs)
    if not first or None in needed.values() or not all(spec.types.values()):
        raise NoDraft(f"{spec.name} needs an attribute or an input for which no sample can be made up")

    def find(label: str, dtype: str, attributes: dict[str, Any], *layouts: list[tuple[int, ...]]) -> Iterator[Sample]:
        types = input_types(spec, dtype)[:count]
        for layout, span in itertools.product(layouts or [[shape] * count for shape in shapes], RANGES):
            inputs = [_values(rng, shape, each, span) for shape, each in zip(layout, types, strict=True)]
            outputs = evaluate(spec, Sample(label, dtype, needed | attributes, inputs, []))
            if _is_finite(outputs):
                yield Sample(label, dtype, needed | attributes, inputs, outputs)
                return

    if not (found := list(find("", first, {}))):
        raise NoDraft(f"no small input was found on which {spec.name} gives finite values")
    if not agree(found[0].outputs, evaluate(spec, found[0])):
        raise NoDraft(f"{spec.name} gives other values each time")
    for attribute in spec.attributes:
        values = [each for each in attribute.choices if each != attribute.default] or [_other_value(attribute)]
        for value in [] if attribute.required or values == [None] else values[:MOST_VARIANTS]:
            label = f"{attribute.name}_{value}" if attribute.choices else attribute.name
            found += find(label.lower(), first, {attribute.name: value})
    for dtype in others:
        found += find(dtype, dtype, {})
    if spec.broadcasts:
        found += find("broadcast", first, {}, [(2, 1), (3,), *[()] * (count - 2)])
    return found


def stretched(spec: OpSpec, given: Sequence[Sample]) -> list[Sample]:
    """The f32 samples with far smaller and larger inputs, where the outputs stay finite."""
    found = []
    for sample, factor in itertools.product([each for each in given if each.type == "float32"], FACTORS):
        inputs = [np.asarray(each * np.float32(factor)) if each.dtype == np.float32 else each for each in sample.inputs]
        if _is_finite(outputs := evaluate(spec, sample._replace(inputs=inputs))):
            found.append(sample._replace(inputs=inputs, outputs=outputs))
    return found


def _is_finite(outputs: list[Array] | None) -> TypeGuard[list[Array]]:
    return outputs is not None and all(
        np.isfinite(each.astype(float)).all() for each in outputs if is_float(each.dtype)
    )


def evaluate(spec: OpSpec, sample: Sample, opset: int | None = None) -> list[Array] | None:
    """None where ONNX refuses. With `opset`, the definition is read as if it imported that one."""
    try:
        model = model_of(spec, sample)
        if opset or not spec.standard:
            model = expand(spec, model)
            model.opset_import[0].version = opset or model.opset_import[0].version
        model = inferred(model)
        for node in model.graph.node:
            onnx.checker.check_node(node, _context(model))
        with np.errstate(all="ignore"):
            feeds = {each.name: value for each, value in zip(model.graph.input, sample.inputs, strict=True)}
            outputs = ReferenceEvaluator(model).run(None, feeds)
    except Exception:  # ONNX raises a dozen unrelated types for an invalid model
        return None
    return None if any(isinstance(each, list) for each in outputs) else [np.asarray(each) for each in outputs]


def model_of(spec: OpSpec, sample: Sample) -> onnx.ModelProto:
    inputs = [port.name for port in spec.inputs[: len(sample.inputs)]]
    outputs = [port.name for port in spec.outputs if not port.optional]
    node = helper.make_node(spec.name, inputs, outputs, domain=spec.domain, **sample.attributes)
    opsets = {"": onnx.defs.onnx_opset_version(), spec.domain: spec.version}
    return make_model(node, [(value.dtype.name, value.shape) for value in sample.inputs], opsets)


def agree(expected: Sequence[Array], actual: Sequence[Array] | None) -> bool:
    def same(left: Array, right: Array) -> bool:
        if (left.shape, left.dtype) != (right.shape, right.dtype) or not is_float(left.dtype):
            return left.dtype == right.dtype and np.array_equal(left, right)
        tolerance = TOLERANCES.get(left.dtype.name, 1e-5)
        return np.allclose(right.astype(float), left.astype(float), tolerance, tolerance / 10, equal_nan=True)

    return actual is not None and len(expected) == len(actual) and all(map(same, expected, actual))


def _context(model: onnx.ModelProto) -> onnx.checker.C.CheckerContext:
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = model.ir_version, {o.domain: o.version for o in model.opset_import}
    return context


def _other_value(attribute: Attribute) -> Any:
    if attribute.choices:
        return attribute.choices[0]
    if attribute.type == "float":
        return float(np.float32(f"{attribute.default * 1.5:.2g}")) if attribute.default else 0.5
    return {None: 2, -1: 0}.get(attribute.default, (attribute.default or 0) + 1) if attribute.type == "int" else None


def _values(rng: np.random.Generator, shape: tuple[int, ...], dtype: str, span: tuple[float, float]) -> Array:
    """Eighths, which every float type holds exactly. Both signs occur, where the span has both."""
    spread = rng.permutation(np.linspace(*span, int(np.prod(shape)) + 2)[1:-1]).reshape(shape)
    values = np.round((spread + rng.uniform(-0.1, 0.1, shape) * (span[1] - span[0])) * 8) / 8
    if dtype == "bool":
        return np.asarray(values > np.mean(span))
    if dtype == "object":
        raise NoDraft("no sample can be made up for strings")
    return np.asarray(
        values if is_float(np.dtype(dtype)) else np.ceil(abs(values) if "uint" in dtype else values)
    ).astype(dtype)
