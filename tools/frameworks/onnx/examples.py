"""Cases from an op's example file, under every opset version that the op has had."""

import contextlib
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx import helper, numpy_helper

from ...cases import Array, Case, Expected, Feed, is_float
from ...spec import FLOATS, OpSpec
from . import runtime, schemas
from .example_files import Drawing, Lines, sections
from .models import make_model, opset_of, type_code
from .reference import Invalid, Reference

CASES, ATTEMPTS, FULL = 36, 6, 6
RUNTIME_TOLERANCE = 2e-5  # ONNX Runtime's own results are rounded to f32 at every step
REAL_DATA_TOLERANCE = 1e-3  # a model's own values were not chosen to keep sums exact
ML_BASE_OPSET = 17  # a model of another domain imports the default one too


@dataclass(frozen=True)
class Use:
    """A case before a reference has seen it. Its feeds have no outputs yet."""

    case: Case
    by_runtime: bool
    tolerance: float | None
    steps: int


def cases(spec: OpSpec, seed: int, full: bool) -> list[Case]:
    uses = [
        use
        for label, lines in sections(spec.op).items()
        for use in _uses(spec, label, lines, seed, FULL if full else 1)
    ]
    second = iter(runtime.outputs([use.case for use in uses if use.by_runtime]))
    found = []
    for use in uses:
        with contextlib.suppress(Invalid):
            found.append(_from_runtime(use, next(second)) if use.by_runtime else _from_onnx(spec, use))
    return found


def answered_by_runtime(spec: OpSpec, case: Case) -> Case | None:
    """Any case with its outputs filled in, if the op's file takes ONNX Runtime for the reference at its opset."""
    opset = opset_of(case, spec)
    families = sections(spec.op).values() if spec.standard else ()
    versions = sorted(schemas.signatures(spec.op)) if families else []
    for lines in families:
        drawing = Drawing(lines, seed=0, known={"version": opset})
        alike = any(bisect(versions, each) == bisect(versions, opset) for each in drawing.get("opsets", versions))
        if alike and _by_runtime(spec, drawing):
            use = Use(case, True, drawing.get("tolerance", 1) and REAL_DATA_TOLERANCE, drawing.get("steps", 0))
            return _from_runtime(use, runtime.outputs([case])[0])
    return None


def _by_runtime(spec: OpSpec, drawing: Drawing) -> bool:
    return spec.domain == runtime.DOMAIN or drawing.get("reference") == "onnxruntime"


def _uses(spec: OpSpec, label: str, lines: Lines, seed: int, times: int) -> Iterator[Use]:
    settings, signatures = Drawing(lines, seed), schemas.signatures(spec.op)
    *older, newest = settings.get("opsets", sorted(signatures))
    count = settings.get("cases", CASES) * times
    opsets = [newest] * (count // 2) + sorted((older or [newest]) * count)[:: 2 * max(len(older), 1)]
    for number, opset in enumerate(opsets):
        signature = signatures[max(version for version in signatures if version <= opset)]
        drawings = (Drawing(lines, seed, number, attempt, known={"version": opset}) for attempt in range(ATTEMPTS))
        if drawing := next((each for each in drawings if typed(signature, each).get("valid", True)), None):
            yield _use(spec, signature, drawing, f"{label}_{number}_opset{opset}")


def typed(signature: OpSpec, drawing: Drawing) -> Drawing:
    """Unless a line says otherwise, half of the cases have the usual type, and the others take turns."""
    if "type" not in drawing.lines:
        usual, *others = signature.types[signature.inputs[0].type]
        turns = replace(drawing, case=drawing.case // 2).draws("type")
        drawing.known["type"] = turns.pick(*others) if others and drawing.case % 2 else usual
    return drawing


def _use(spec: OpSpec, signature: OpSpec, drawing: Drawing, name: str) -> Use:
    opset, given, attributes = (
        drawing.get("version"),
        drawn_inputs(signature, drawing),
        drawn_attributes(signature, drawing),
    )
    inputs = [value for value in given if value is not None]
    held = {port for port in drawing.get("constant", []) if drawing.draws("held").pick(True, True, False)}
    held |= set(drawing.get("always_constant", []))
    ports = [signature.inputs[min(i, len(signature.inputs) - 1)] for i, value in enumerate(given) if value is not None]
    constants = {index: inputs[index] for index, port in enumerate(ports) if port.name in held}
    dynamic = drawing.draws("dynamic").pick(True, False)
    feeds = [inputs, *second_feed(signature, drawing, attributes, constants, dynamic)]
    steady = all(a.shape == b.shape for a, b in zip(inputs, feeds[-1], strict=True))

    def declared(index: int) -> tuple[str, list[int | str]]:
        """Sizes that change are dynamic. So is the very first, where constants keep a dynamic case from changing."""
        pairs = enumerate(zip(inputs[index].shape, feeds[-1][index].shape, strict=True))
        shape = [f"d{index}_{i}" if a != b or (dynamic and steady and index == i == 0) else a for i, (a, b) in pairs]
        return inputs[index].dtype.name, shape

    outputs = drawing.get("outputs", sum(not port.optional for port in signature.outputs))
    names = ["" if value is None else f"x{index}" for index, value in enumerate(given)]
    node = helper.make_node(spec.name, names, [f"y{i}" for i in range(outputs)], domain=spec.domain, **attributes)
    shapes = [declared(index) for index in range(len(inputs))]
    model = make_model(node, shapes, {"": ML_BASE_OPSET, spec.domain: opset}, constants)
    plain = {key: value for key, value in attributes.items() if not isinstance(value, onnx.TensorProto)}
    data = [value for value, port in zip(inputs, ports, strict=True) if port.type == signature.main_type]
    dtype = data[0].dtype.name if data else spec.types[spec.main_type][0]
    direct = opset >= spec.version and all(names) and len(plain) == len(attributes)
    case = Case(
        name,
        model.SerializeToString(),
        [Feed(feed, []) for feed in feeds],
        dtype,
        plain,
        tuple(constants),
        dynamic=any(isinstance(size, str) for _, shape in shapes for size in shape),
        direct=direct,
        must_fuse=direct and dtype in FLOATS and not constants and all(value.size > 1 for value in feeds[-1]),
    )
    return Use(case, _by_runtime(spec, drawing), drawing.get("tolerance"), drawing.get("steps", 0))


def second_feed(
    signature: OpSpec, first: Drawing, attributes: dict[str, Any], constants: dict[int, Array], dynamic: bool
) -> list[list[Array]]:
    """Other data that the same model takes: of other sizes in a dynamic case, where its constants allow that."""
    for resized in dict.fromkeys([dynamic, False]):
        drawing = replace(first, feed=1, resized=resized, known={name: first.get(name) for name in ("version", "type")})
        inputs = [value for value in drawn_inputs(signature, drawing) if value is not None]
        same = all(np.array_equal(inputs[index], value) for index, value in constants.items())
        if same and drawing.get("valid", True) and repr(drawn_attributes(signature, drawing)) == repr(attributes):
            return [inputs]
    return []


def drawn_inputs(signature: OpSpec, drawing: Drawing) -> list[Array | None]:
    found: list[Array | None] = []
    for port in signature.inputs:
        value = drawing.get(port.name)
        if port.variadic:
            found += map(np.asarray, value)
        elif port.type == signature.inputs[0].type:
            found.append(None if value is None else np.asarray(value).astype(drawing.get("type")))
        else:
            dtype = drawing.get(port.type) or drawing.draws(port.type).pick(*signature.types[port.type])
            found.append(None if value is None else np.asarray(value).astype(dtype))
    while found and found[-1] is None:
        found.pop()
    return found


def drawn_attributes(signature: OpSpec, drawing: Drawing) -> dict[str, Any]:
    def converted(value: Any, kind: str) -> Any:
        if kind == "tensor":
            return numpy_helper.from_array(value.astype(object) if value.dtype.kind == "U" else value)
        if kind == "int" and isinstance(value, str):
            return type_code(value)
        return np.asarray(value, {"float": np.float32, "int": np.int64}.get(kind.rstrip("s"), object)).tolist()

    drawn = ((attribute, drawing.get(attribute.name)) for attribute in signature.attributes)
    return {a.name: converted(value, a.type) for a, value in drawn if value is not None and np.size(value)}


def _from_onnx(spec: OpSpec, use: Use) -> Case:
    # The spec's definition is today's, and takes today's inputs.
    reference = Reference(spec.model_copy(update={"definition_source": None}), onnx.load_from_string(use.case.model))
    feeds = []
    for feed in use.case.feeds:
        if use.tolerance is None:
            outputs = reference.expected(feed.inputs)
        else:
            results = reference.exact(feed.inputs) if use.tolerance else reference.native(feed.inputs)
            outputs = [
                within(*each, use.tolerance, use.steps) for each in zip(results, reference.output_types, strict=True)
            ]
        reference.check_shapes([output.values for output in outputs])
        feeds.append(Feed(feed.inputs, outputs))
    return _finished(use.case, reference.model, feeds)


def _from_runtime(use: Use, results: list[list[Array]]) -> Case:
    if not results:
        raise Invalid("ONNX Runtime refuses it")
    tolerance = RUNTIME_TOLERANCE if use.tolerance is None else use.tolerance
    feeds = [
        Feed(feed.inputs, [within(value, value.dtype, tolerance, use.steps) for value in outputs])
        for feed, outputs in zip(use.case.feeds, results, strict=True)
    ]
    return _finished(use.case, onnx.load_from_string(use.case.model), feeds)


def _finished(case: Case, model: onnx.ModelProto, feeds: list[Feed]) -> Case:
    """A valid model declares each output's type and rank, which ONNX cannot always infer."""
    inferred = onnx.shape_inference.infer_shapes(model).graph.output
    for port, known, output in zip(model.graph.output, inferred, feeds[0].outputs, strict=True):
        if known.type.HasField("sequence_type"):
            port.type.CopyFrom(known.type)
        elif not port.type.tensor_type.HasField("shape"):
            port.type.CopyFrom(helper.make_tensor_type_proto(type_code(output.type.name), [None] * output.values.ndim))
    return replace(case, model=model.SerializeToString(), feeds=feeds)


def within(value: Array, dtype: np.dtype[Any], tolerance: float, steps: int) -> Expected:
    if not is_float(dtype):
        return Expected(value.astype(dtype), dtype, allowed=float(steps))
    exact = value.astype(np.float64)
    relative = tolerance and max(tolerance, 4 * float(ml_dtypes.finfo(dtype).eps))
    return Expected(exact, dtype, allowed=relative * (1 + np.nan_to_num(np.abs(exact), posinf=0)))
