"""Seeded cases that vary shapes, ranks, types, attributes and values."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx
import onnx.version_converter
from numpy.random import Generator

from ...cases import Array, Case, Feed, is_float
from ...spec import FLOATS, OpSpec
from . import examples, schemas, values
from .axes import axis_attributes
from .models import input_types, make_model, op_model
from .reference import Invalid, Reference

Shape = tuple[int, ...]
Fill = Callable[[Generator, Sequence[int], str], Array]
THREADED = 70_000  # more elements than a kernel would leave to one thread


@dataclass(frozen=True)
class Plan:
    """A case before the reference has seen it."""

    label: str
    type: str
    attributes: dict[str, Any]
    feeds: list[list[Array]]
    dynamic: bool = False
    constants: tuple[int, ...] = ()
    like: onnx.ModelProto | None = field(default=None, repr=False)  # a test whose node it reuses


def cases(spec: OpSpec, seed: int, full: bool, tests: list[Case]) -> list[Case]:
    if not all(spec.types.values()):
        return []
    written = examples.cases(spec, seed, full) if spec.standard else []
    if written and not spec.elementwise:
        return written
    rng = np.random.default_rng(seed)
    found: list[Case] = []
    for _ in range(8 if full else 1):
        plans: Iterable[Iterable[Plan]]
        if spec.elementwise:
            plans = elementwise_plans(spec, rng)
        elif not spec.standard and (axes := axis_attributes(spec)) is not None:
            plans = _along_an_axis(spec, rng, axes)
        else:
            plans = _variations(spec, rng, tests)
        for options in plans:
            for plan in options:  # the first that ONNX accepts
                with contextlib.suppress(Invalid):
                    found.append(_case(spec, plan, f"{plan.label}_{len(found)}"))
                    break
    return found + (written or list(_older(spec, found)))


def _attribute_sets(spec: OpSpec, rng: Generator) -> list[dict[str, Any]]:
    """Every variant and pinning, with the other numbers random but exact in every float type."""
    sets = []
    for variant, pinned in itertools.product(spec.variants(), spec.pinnings()):
        drawn = iter(rng.permutation(np.arange(5, 48, 2)).tolist() * len(spec.numbers))
        free = {a.name: next(drawn) / 16 if a.type == "float" else next(drawn) // 8 + 2 for a in spec.numbers}
        given = variant | free | pinned
        sets.append({name: value for name, value in given.items() if value != spec.defaults.get(name)})
    return sorted(sets, key=len)


def elementwise_plans(spec: OpSpec, rng: Generator) -> Iterator[list[Plan]]:
    types, sets = spec.types[spec.main_type], _attribute_sets(spec, rng)
    main, count = types[0], len(spec.inputs)
    turns = itertools.cycle(sets)

    def plan(label: str, dtype: str, *feeds: Sequence[Shape], fill: Fill = values.typical, **more: Any) -> list[Plan]:
        kinds = input_types(spec, dtype)
        arrays = [[fill(rng, shape, kind) for shape, kind in zip(shapes, kinds, strict=True)] for shapes in feeds]
        return [Plan(label, dtype, more.pop("attributes", None) or next(turns), arrays, **more)]

    def alike(shape: Shape) -> list[Shape]:
        return [shape] * count

    for rank in range(6):
        shape = _shape(rng, rank)
        yield plan(f"rank{rank}", main, alike(shape), alike(shape))
    yield plan("empty", main, alike((0, 3)))
    yield plan("tails", main, *(alike((size,)) for size in [1, 0, 7, 16, 33, int(rng.integers(64, 300))]), dynamic=True)
    yield plan("dynamic", main, *(alike(_shape(rng, 3)) for _ in range(2)), dynamic=True)
    # In four dimensions, so that a GPU launch that leaves one out shows.
    yield plan("threaded", main, alike((3, 2, 5, THREADED // 30 + int(rng.integers(99)))))
    for dtype in types:
        yield plan(dtype, dtype, alike(_shape(rng, 2, 20)), alike(_shape(rng, 2, 20)), dynamic=True)
        if dtype in FLOATS:
            yield plan(f"wide_{dtype}", dtype, alike((601,)), fill=values.wide)
            yield [_special(spec, rng, dtype, next(turns))]
    for attributes in sets if len(sets) > 1 else ():
        yield [replace(_special(spec, rng, main, attributes), label="attributes")]
    floats = [a.name for a in spec.numbers if a.type == "float"]
    for name in floats[:2]:
        yield plan("negative_attribute", main, alike((67,)), attributes=sets[-1] | {name: -0.8125})
    if floats:
        inexact = {name: float(np.float32(round(rng.uniform(0.1, 3), 3))) for name in floats}
        yield plan("inexact_attributes", main, alike((67,)), attributes=sets[-1] | inexact)
    if spec.broadcasts:
        for rank in (1, 2, 3, 4):
            yield plan("broadcast", main, _broadcast(rng, _shape(rng, rank), count))
        for index in range(count):
            yield plan("scalar_operand", main, [() if i == index else (5, 7) for i in range(count)])
        grown = [[(4, 1) if i == index else (4, 5) for i in range(count)] for index in range(count)]
        yield plan("dynamic_broadcast", main, *grown, dynamic=True)
        large = (3, 5, THREADED // 15 + int(rng.integers(99)))
        yield plan("threaded_broadcast", main, [large, *[(5, 1)] * (count - 1)])
        yield plan("threaded_rows", main, [*[large[2:]] * (count - 1), large])
        yield plan("constant_operand", main, [(2, 3, 9), *[(3, 1)] * (count - 1)], constants=(count - 1,))


def _along_an_axis(spec: OpSpec, rng: Generator, axes: list[str]) -> Iterator[list[Plan]]:
    """A kernel takes another path for each layout of its lines. Where the axis is fixed, only some plans are valid."""
    types, turns = spec.types[spec.main_type], itertools.cycle(_attribute_sets(spec, rng))
    main = types[0]

    def plan(label: str, dtype: str, axis: int, *shapes: Shape, fill: Fill = values.typical, **more: Any) -> Plan:
        kinds = input_types(spec, dtype)
        others = more.pop("others", None)
        feeds = [[fill(rng, others if i and others else s, kind) for i, kind in enumerate(kinds)] for s in shapes]
        return Plan(label, dtype, next(turns) | dict.fromkeys(axes, axis), feeds, **more)

    def holding(*specials: float) -> Fill:
        def fill(rng: Generator, shape: Sequence[int], dtype: str) -> Array:
            made = values.typical(rng, shape, dtype)
            made.flat[rng.choice(made.size, 2 * len(specials), replace=False)] = specials * 2
            return made

        return fill

    for rank in range(1, 6):
        for axis in {int(rng.integers(rank)), int(rng.integers(-rank, 0))}:
            shape = _shape(rng, rank, 7 if rank < 5 else 4)
            yield [plan(f"rank{rank}", main, axis, shape, shape)]
    for dtype in types:
        yield [plan(dtype, dtype, -1, _shape(rng, 3), _shape(rng, 3), dynamic=True)]
    for axis in range(3):
        for label, size in (("single", 1), ("long", int(rng.integers(100, 300)))):
            shape = tuple(size if index == axis else int(rng.integers(2, 4)) for index in range(3))
            fill = values.near_one if label == "long" else values.typical
            yield [plan(label, main, axis, shape, fill=fill)]
        emptied = [tuple(size if index == axis else 3 for index in range(3)) for size in (2, 0)]
        yield [plan("empty", main, 1, *emptied, dynamic=True)]
    rows = int(rng.integers(260, 300))
    for axis, shape in [(-1, (rows, 251)), (0, (rows, 251)), (-1, (3, 1, 2309)), (1, (2, 3, 2309)), (1, (5, 1031, 7))]:
        yield [plan("threaded", main, axis, shape, fill=values.near_one)]
    if main in FLOATS:
        for axis, specials in itertools.product((0, -1), [(np.nan,), (np.inf, -np.inf, 0.0)]):
            yield [plan("special", main, axis, (5, 6, 37), fill=holding(*specials))]
    if len(spec.inputs) > 1:
        yield from ([plan("broadcast", main, axis, (4, 5, 6), others=(6,))] for axis in (1, -1))


def _shape(rng: Generator, rank: int, largest: int = 7) -> Shape:
    return tuple(rng.integers(2, largest + 1, rank).tolist())


def _broadcast(rng: Generator, shape: Shape, count: int) -> list[Shape]:
    """Shapes that broadcast together: some sizes become 1, and leading ones are dropped."""
    ones = [[1 if rng.random() < 0.4 else size for size in shape] for _ in range(count)]
    whole = rng.integers(count)
    return [tuple(sizes if index == whole else sizes[rng.integers(len(shape)) :]) for index, sizes in enumerate(ones)]


def _special(spec: OpSpec, rng: Generator, dtype: str, attributes: dict[str, Any]) -> Plan:
    """Special values in every pairing, and typical ones after them."""
    numbers = [value for value in (spec.defaults | attributes).values() if isinstance(value, float)]
    kinds = input_types(spec, dtype)
    pools = [values.special(kind, [*numbers, *_literals(spec)]) for kind in kinds]
    pairs = [grid.ravel() for grid in np.meshgrid(*pools[:2])]
    columns = pairs + [rng.choice(pool, pairs[0].size) for pool in pools[2:]]
    feed = [
        np.concatenate([column, values.typical(rng, [99], kind)]) for column, kind in zip(columns, kinds, strict=True)
    ]
    return Plan(f"special_{dtype}", dtype, attributes, [feed])


def _literals(spec: OpSpec) -> list[float]:
    """The definition's constants: a comparison with one must be right at that very value."""
    nodes = onnx.parser.parse_function(spec.definition).node if spec.definition and not spec.standard else []
    given = [a for node in nodes for a in node.attribute if not a.ref_attr_name]
    tensors = [onnx.numpy_helper.to_array(a.t) for a in given if a.type == a.TENSOR]
    found = [a.f for a in given if a.type == a.FLOAT] + [float(t.item()) for t in tensors if t.size == 1]
    return sorted(set(map(abs, found)))[:12]


def _variations(spec: OpSpec, rng: Generator, tests: list[Case]) -> Iterator[Iterator[Plan]]:
    """For other ops, vary the framework's tests. ONNX's checks and its reference say which variations are valid."""
    types = spec.types[spec.main_type]
    if spec.standard and not tests:
        return
    wishes = [("typical", dtype) for dtype in [*types, *[types[0]] * 14]]
    wishes += [
        (label, types[0]) for label in ("deeper", "deeper", "deeper", "empty", "empty", "special", "long", "long")
    ]
    for index, (label, dtype) in enumerate(wishes):
        yield (_variation(spec, rng, tests, label, dtype, dynamic=index % 2 == 1) for _ in range(6))


def _variation(spec: OpSpec, rng: Generator, tests: list[Case], label: str, dtype: str, dynamic: bool) -> Plan:
    sets = _attribute_sets(spec, rng) if not spec.standard else [{}]
    if tests:
        test = tests[rng.integers(len(tests))]
        like, given, attributes = onnx.load_from_string(test.model), test.feeds[0].inputs, dict(test.attributes)
        present = [index for index, name in enumerate(like.graph.node[0].input) if name]
        ports = [spec.inputs[min(index, len(spec.inputs) - 1)] for index in present]
    else:
        shape = _shape(rng, int(rng.integers(1, 4)))
        like, attributes, ports = None, sets[rng.integers(len(sets))], list(spec.inputs)
        given = [values.typical(rng, shape, kind) for kind in input_types(spec, dtype)]
    data = [port.type == spec.main_type for port in ports]

    def feed(leading: Shape) -> list[Array]:
        # Equal sizes stay equal, which keeps most constraints between inputs. Size 1 usually has a meaning.
        sizes = sorted(
            {size for value, varies in zip(given, data, strict=False) if varies for size in value.shape} - {1}
        )
        resized = {size: int(rng.integers(2, 10)) if rng.random() < 0.7 else size for size in sizes}
        if sizes and label in ("empty", "long"):
            resized[sizes[rng.integers(len(sizes))]] = 0 if label == "empty" else int(rng.integers(200, 300))
        fill = (
            values.near_one
            if label == "long" or (not is_float(np.dtype(dtype)) and rng.random() < 0.5)
            else values.typical
        )
        arrays = []
        for index, (value, varies) in enumerate(zip(given, data, strict=False)):
            shape = (*(leading if index == 0 else ()), *(resized.get(int(size), int(size)) for size in value.shape))
            fresh = varies and (value.ndim > 0 or index == 0) and np.prod(shape) < 4 * THREADED
            # A further input that the test keeps positive may have to be: a scale, a variance, a bound.
            positive = np.dtype(dtype).kind == "u" or (index > 0 and value.dtype.kind in "fiu" and (value > 0).all())
            made = fill(rng, shape, dtype) if fresh else value
            made = np.asarray(np.abs(made)) if varies and positive and made.dtype.kind not in "Ob" else made
            arrays.append(made.astype(dtype) if varies else value)
        if label == "special" and dtype in FLOATS and arrays and data[0] and arrays[0].size:
            arrays[0].flat[rng.integers(arrays[0].size, size=3)] = [np.nan, np.inf, 0]
        return arrays

    leading = _shape(rng, int(rng.integers(1, 3))) if label == "deeper" else ()
    leading = (int(rng.integers(200, 300)),) if label == "long" and rng.random() < 0.7 else leading
    feeds = [feed(leading) for _ in range(2 if dynamic else 1)]
    rank = max(feeds[0][0].ndim, 1) if given else 1
    for index, port in enumerate(ports[: len(given)]):
        if port.name == "axis":
            axis = np.full(given[index].shape, rng.integers(-rank, rank), rng.choice(spec.types[port.type]))
            for arrays in feeds:
                arrays[index] = axis
    for attribute in spec.attributes if spec.standard else ():
        if attribute.choices and rng.random() < 0.5:
            attributes[attribute.name] = attribute.choices[rng.integers(len(attribute.choices))]
        elif attribute.name == "axis" and rng.random() < 0.5:
            attributes["axis"] = int(rng.integers(-rank, rank))
    controls = tuple(index for index, varies in enumerate(data[: len(given)]) if index and not varies)
    return Plan(label, dtype, attributes, feeds, dynamic, controls if rng.random() < 0.7 else (), like)


def _case(spec: OpSpec, plan: Plan, name: str) -> Case:
    model = _model(spec, plan, plan.feeds[0], plan.dynamic)
    feeds = []
    reference = Reference(spec, model)
    for inputs in plan.feeds:
        outputs = reference.expected(inputs)
        if not spec.elementwise:
            _confirm(Reference(spec, _model(spec, plan, inputs, dynamic=False)), inputs, outputs)
        feeds.append(Feed(inputs, outputs))
    if spec.standard:
        model = reference.model
    else:
        del model.graph.output[:]
        model.graph.output.extend(reference.model.graph.output)
    node = model.graph.node[0]
    usual = all(not isinstance(value, float) or value > 0 for value in plan.attributes.values())
    sized = all(value.size > 1 for value in plan.feeds[-1])
    return Case(
        name,
        model.SerializeToString(),
        feeds,
        plan.type,
        plan.attributes,
        plan.constants,
        plan.dynamic,
        direct=all(node.input) and all(node.output) and len(node.attribute) == len(plan.attributes),
        must_fuse=plan.type in FLOATS and usual and sized and not plan.constants,
    )


def _model(spec: OpSpec, plan: Plan, inputs: list[Array], dynamic: bool) -> onnx.ModelProto:
    def shape(index: int) -> list[int | str]:
        sizes = zip(*(feed[index].shape for feed in plan.feeds), strict=True)
        free = [dynamic and (spec.elementwise or len(set(seen)) > 1) for seen in sizes]
        return [f"d{index}_{axis}" if free[axis] else size for axis, size in enumerate(inputs[index].shape)]

    if len({tuple(value.ndim for value in feed) for feed in plan.feeds}) > 1:
        raise Invalid("one model cannot take inputs of several ranks")
    signature = [(value.dtype.name, shape(index)) for index, value in enumerate(inputs)]
    constants = {index: inputs[index] for index in plan.constants}
    if plan.like is None:
        return op_model(spec, plan.attributes, signature, constants)
    node = onnx.NodeProto()
    node.CopyFrom(plan.like.graph.node[0])
    others = [attribute for attribute in node.attribute if attribute.name not in plan.attributes]
    del node.attribute[:]
    try:
        node.attribute.extend([*others, *itertools.starmap(onnx.helper.make_attribute, plan.attributes.items())])
        return make_model(node, signature, {opset.domain: opset.version for opset in plan.like.opset_import}, constants)
    except ValueError as error:
        raise Invalid(str(error)) from error


def _confirm(reference: Reference, inputs: list[Array], outputs: Sequence[Any]) -> None:
    """Refuse a case on which ONNX's shape inference and its reference, in f64 and in the case's type, disagree."""
    natives = reference.native(inputs)
    reference.check_shapes(natives)
    for native, expected in zip(natives, outputs, strict=True):
        if native.shape != expected.values.shape or native.dtype != expected.type:
            raise Invalid("the result depends on the width of its floats")
        if native.dtype.kind in "iu" and native.size and np.abs(native.astype(float)).max() >= 2**24:
            raise Invalid("the CPU plugin computes integers in f32")
        if native.dtype.kind in "biu" and not np.array_equal(native, expected.values):
            raise Invalid("the result depends on the width of its floats")


def _older(spec: OpSpec, current: list[Case]) -> Iterator[Case]:
    """A translator serves every opset version, so try a few cases under each older schema."""
    if not spec.standard or spec.domain:
        return
    versions = sorted(schemas.signatures(spec.op))[:-1]
    usual = [case for case in current if case.type == current[0].type and case.must_fuse]
    for version, case in itertools.product(versions, usual[:2]):
        try:
            model = onnx.version_converter.convert_version(onnx.load_from_string(case.model), version)
            onnx.checker.check_model(model, full_check=True)
        except (
            RuntimeError,
            onnx.version_converter.ConvertError,
            onnx.checker.ValidationError,
            onnx.shape_inference.InferenceError,
        ):
            continue
        yield replace(case, name=f"{case.name}_opset{version}", model=model.SerializeToString(), direct=False)
