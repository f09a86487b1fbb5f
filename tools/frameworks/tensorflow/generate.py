"""Seeded cases: those that an op's example file describes, or else generic ones."""

import configparser
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import jinja2
import numpy as np

from ...cases import Case, Feed
from ...errors import RequestError
from ...spec import FLOATS, OpSpec
from ..onnx import examples
from ..onnx.example_files import Drawing, Lines, sections
from ..onnx.generate import Plan, elementwise_plans
from ..onnx.reference import Invalid
from . import graphs, registry
from .reference import expected

FOLDER = registry.FOLDER / "examples"
GUESS = "guess"  # the example file of ops that have none


def families(spec: OpSpec, own: Path = FOLDER) -> dict[str, Lines]:
    """The user's own example file comes before the one that ships."""
    try:
        return sections(spec.name, own) or sections(spec.name, FOLDER)
    except (configparser.Error, UnicodeDecodeError) as error:
        raise RequestError(f"{own / spec.name}.ini is not an example file: {error}") from error


def _can_guess(spec: OpSpec) -> bool:
    plain = registry.is_plain(spec) and "float32" in spec.types[spec.inputs[0].type]
    return plain and len(spec.inputs) <= 2 and not spec.elementwise


def cases(
    spec: OpSpec, written: dict[str, Lines], seed: int, full: bool = False, most: int | None = None
) -> list[Case]:
    """`most` bounds the uses that are tried of each family."""
    if not all(spec.types.values()):
        return []
    if guessed := not written and _can_guess(spec):
        each = sections(GUESS, FOLDER).items()
        written = {label: {**lines, **{port.name: lines["each"] for port in spec.inputs}} for label, lines in each}
    groups = [_drawn(spec, label, lines, seed, examples.FULL if full else 1) for label, lines in written.items()]
    if spec.elementwise and not written:
        rng = np.random.default_rng(seed)
        rounds = range(8 if full else 1)
        groups.append((plan, None) for _ in rounds for (plan,) in elementwise_plans(spec, rng))

    found: list[Case] = []
    for plan, tolerance in (use for group in groups for use in islice(group, most)):
        with suppress(Invalid):
            case = _case(spec, plan, tolerance, len(found))
            if not guessed or all(np.isfinite(out.values).all() for feed in case.feeds for out in feed.outputs):
                found.append(case)
    return found


def _drawn(spec: OpSpec, label: str, lines: Lines, seed: int, times: int) -> Iterator[tuple[Plan, float | None]]:
    try:
        for number in range(Drawing(lines, seed).get("cases", examples.CASES) * times):
            drawings = (Drawing(lines, seed, number, attempt) for attempt in range(examples.ATTEMPTS))
            if drawing := next((each for each in drawings if examples.typed(spec, each).get("valid", True)), None):
                yield _plan(spec, label, drawing), drawing.get("tolerance")
    except (jinja2.TemplateError, ValueError, TypeError, LookupError, RecursionError) as error:
        raise RequestError(f"[{label}] in the example file of {spec.name} cannot be used: {error}") from error


def _plan(spec: OpSpec, label: str, drawing: Drawing) -> Plan:
    if absent := [port.name for port in spec.inputs if port.name not in drawing.lines]:
        raise ValueError(f"it has no line for the input {absent[0]}")
    inputs = [value for value in examples.drawn_inputs(spec, drawing) if value is not None]
    attributes = examples.drawn_attributes(spec, drawing)
    held = {port for port in drawing.get("constant", []) if drawing.draws("held").pick(True, True, False)}
    held |= set(drawing.get("always_constant", []))
    ports = [port for port in spec.inputs for _ in (drawing.get(port.name) if port.variadic else [port])]
    constants = {index: inputs[index] for index, port in enumerate(ports) if port.name in held}
    dynamic = drawing.draws("dynamic").pick(True, False)
    feeds = [inputs, *examples.second_feed(spec, drawing, attributes, constants, dynamic)]
    typed = (value.dtype.name for value, port in zip(inputs, ports, strict=True) if port.type == spec.main_type)
    return Plan(label, next(typed, spec.types[spec.main_type][0]), attributes, feeds, dynamic, tuple(constants))


def _case(spec: OpSpec, plan: Plan, tolerance: float | None, number: int) -> Case:
    feeds = [Feed(inputs, expected(spec, inputs, plan.attributes, tolerance)) for inputs in plan.feeds]
    shapes = {index: _declared(spec, plan, index) for index in range(len(plan.feeds[0])) if index not in plan.constants}
    outputs = [np.empty(0, output.type) for output in feeds[0].outputs]
    usual = all(not isinstance(value, float) or value > 0 for value in plan.attributes.values())
    return Case(
        f"{plan.label}_{number}",
        graphs.model(spec, plan.attributes, plan.feeds[0], shapes, outputs, in_function=number % 3 == 1),
        feeds,
        plan.type,
        plan.attributes,
        plan.constants,
        dynamic=any(-1 in shape for shape in shapes.values()),
        must_fuse=plan.type in FLOATS and usual and not plan.constants and all(v.size > 1 for v in plan.feeds[-1]),
    )


def _declared(spec: OpSpec, plan: Plan, index: int) -> list[int]:
    """In a dynamic case, the sizes that change are open, and so is the first input's first, as a batch would be."""
    seen = zip(*(inputs[index].shape for inputs in plan.feeds), strict=True)
    return [
        -1 if len(set(sizes)) > 1 or (plan.dynamic and (spec.elementwise or index == axis == 0)) else sizes[0]
        for axis, sizes in enumerate(seen)
    ]
