"""Draft a fusion from the graphs that OpenVINO really makes of the op.

A pattern printed from the definition would match nothing: `convert_model` folds constants, forms ops such as Swish
and drops factors of 1. So the op is converted in each of its variants, pinnings and types, and every distinct graph
becomes a pattern. Its constants are checked against the attributes that are recovered from them. A user's definition
is also converted written out, which is how an exported model holds it.
"""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..cases import Array
from ..frameworks.onnx.expand import expand
from ..frameworks.onnx.models import inferred, input_types, op_model
from ..spec import FLOATS
from ..targets.target import EXPANSION, Package
from . import table
from .derive import derive
from .graph import CONVERSIONS, Graph, Lowered, Node, describe
from .source import CPP_TYPES, literal, render

SAMPLES = 5  # values of the attributes: enough to tell a formula with two free numbers from a coincidence
ROUNDING = {"float32": 2**-22, "float64": 2**-22, "float16": 2**-9, "bfloat16": 2**-6}
NOT_FOR_FLOATS = ("m_pythondiv", "destination_type", "axis", *table.IMPLIED)  # an axis has a check of its own


@dataclass(frozen=True)
class Conversion:
    """One way in which the op reaches OpenVINO."""

    fixed: dict[str, Any]  # the variant and the pinned attributes
    free: dict[str, Array]  # the other attributes' values, one for each sample
    type: str
    converted: bool
    dynamic: bool
    written_out: bool

    def tasks(self, lowered: Lowered) -> Iterator[dict[str, Any]]:
        spec, axis = lowered.spec, _axis(lowered)
        rank = 2 if axis is None else 3 if isinstance(axis, str) else max(3, axis + 1, -axis)
        shape: list[int | str] = [f"size{index}" if self.dynamic else 3 + 2 * index for index in range(rank)]
        signature = [(kind, shape) for kind in input_types(spec, self.type)]
        along = {lowered.attributes[axis].name: 1} if isinstance(axis, str) else {}
        for sample in range(SAMPLES if self.free else 1):
            attributes = self.fixed | along | {name: values[sample].item() for name, values in self.free.items()}
            model = op_model(spec, attributes, signature)
            model = inferred(expand(spec, model)) if self.written_out else model
            yield {"model": model.SerializeToString(), "converted": self.converted}


@dataclass(frozen=True)
class Form:
    conversion: Conversion
    shape: tuple[Any, ...]  # the ops and their wiring, without the numbers
    lines: list[str]
    recover: dict[str, str]
    checks: list[str]
    inputs: list[str]
    outputs: list[str]


def fusion(lowered: Lowered, package: Package | None) -> dict[str, str]:
    """`package` holds the op's translator, unless OpenVINO's own is used."""
    spec = lowered.spec
    expanded = any(path.endswith(EXPANSION) for path in package or {})  # then no graph but the written-out one exists
    converted = _convert(lowered, expanded, package)
    if spec.definition_source == "user" and not expanded:
        with suppress(table.NoDraft):  # it may use an op that only its translator can express
            converted += _convert(lowered, True, package)
    forms: list[Form] = []
    headers: set[str] = set()
    for conversion, samples in converted:
        shape = samples[0].shape
        covered = any(f.shape == shape and f.conversion.fixed.items() <= conversion.fixed.items() for f in forms)
        if not covered and samples[0].is_whole and all(sample.shape == shape for sample in samples):
            forms += filter(None, [_form(lowered, conversion, samples, headers)])
    if not forms:
        raise table.NoDraft("its attributes cannot be recovered from the constants of its converted graph")
    forms.sort(key=lambda form: -len(form.shape))  # a smaller form may be a part of a larger one
    return render(
        "fusion.cpp", spec=spec, attributes=lowered.attributes, cpp=CPP_TYPES, forms=forms, headers=sorted(headers)
    )


def _convert(lowered: Lowered, written_out: bool, package: Package | None) -> list[tuple[Conversion, list["_Pattern"]]]:
    tasks = [(conversion, list(conversion.tasks(lowered))) for conversion in _conversions(lowered, written_out)]
    graphs = iter(describe([task for _, group in tasks for task in group], package))
    return [(conversion, [*map(_Pattern, itertools.islice(graphs, len(group)))]) for conversion, group in tasks]


def _conversions(lowered: Lowered, written_out: bool) -> Iterator[Conversion]:
    spec, axis = lowered.spec, _axis(lowered)
    along = lowered.attributes[axis].name if isinstance(axis, str) else None
    numbers = [a for a in spec.numbers if a.name != along]
    rng = np.random.default_rng(0)
    primes = np.array([n for n in range(19, 128) if all(n % d for d in range(2, n))])
    drawn = {a.name: rng.choice(primes, SAMPLES, replace=False) for a in numbers}
    values = {a.name: drawn[a.name] / 32 if a.type == "float" else drawn[a.name] for a in numbers}  # exact in bf16
    others = [
        (name, True, False) for name in FLOATS[1 : 2 if written_out else None] if name in spec.types[spec.main_type]
    ]
    ways = [("float32", True, False), ("float32", True, True), ("float32", False, False), *others]
    pinnings = [pinned for pinned in spec.pinnings() if along not in pinned]
    for (kind, converted, dynamic), pinned, variant in itertools.product(ways, pinnings, spec.variants()):
        free = {name: series for name, series in values.items() if name not in pinned}
        yield Conversion(variant | pinned, free, kind, converted, dynamic, written_out)


def _axis(lowered: Lowered) -> int | str | None:
    """The one axis that the op works along: a number, or the variable of an attribute."""
    value = next((node.operands[1].value for node in lowered.graphs[0].folds), None)
    return None if value is None else lowered.variable(value) or int(value)


def _takes_axis(node: Node) -> bool:
    """As its second operand."""
    whole = [operand.element in ("i32", "i64") for operand in node.operands]
    return whole == [False, True] and node.type not in CONVERSIONS and node.operands[1].value is not None


class _Pattern:
    """A graph as the matcher sees it: constants are leaves, and conversions between floats at its edges are outside."""

    def __init__(self, graph: Graph) -> None:
        self.inputs = graph.inputs
        self.steps: list[tuple[Node, list[int]]] = [(node, []) for node in graph.inputs]
        self._positions = {node: position for position, node in enumerate(graph.inputs)}
        self.outputs = [self._visit(node.unconverted) for node in graph.outputs]
        used = {position for _, operands in self.steps for position in operands}
        computed = all(self.steps[position][1] for position in self.outputs)
        self.is_whole = computed and used >= set(range(len(graph.inputs)))
        steps = (("Constant" if node.value is not None else _kind(node), *operands) for node, operands in self.steps)
        self.shape = (*steps, *self.outputs)

    def _visit(self, node: Node) -> int:
        if node.unconverted in self.inputs:
            node = node.unconverted
        while node.type in CONVERSIONS and node.value is None and node.element == node.data[0].element:
            node = node.data[0]
        if node not in self._positions or node.value is not None:  # a constant is a leaf of its own at each use
            data = node.operands[:1] if _takes_axis(node) else node.data
            operands = [] if node.value is not None else [self._visit(operand) for operand in data]
            self._positions[node] = len(self.steps)
            self.steps.append((node, operands))
        return self._positions[node]


def _kind(node: Node) -> tuple[str, ...]:
    if node.type in CONVERSIONS:
        return ("Convert", "dynamic" if node.is_real else node.element)
    return (node.type, node.opset, *(value for value in _attributes(node).values() if isinstance(value, str)))


def _attributes(node: Node) -> dict[str, Any]:
    return {name: value for name, value in node.attributes.items() if name not in NOT_FOR_FLOATS}


def _form(lowered: Lowered, conversion: Conversion, samples: list[_Pattern], headers: set[str]) -> Form | None:
    names, variables = lowered.names()
    inputs = list(variables)
    lines = [f"const auto {name} = any_input();" for name in inputs]
    numbers: dict[str, Array] = {}  # what Match::value's arguments give in each sample
    checks = []
    axis = _axis(lowered)
    along: dict[str, str] = {}  # how to read an attribute that is the axis
    for position, (node, operands) in list(enumerate(samples[0].steps))[len(inputs) :]:
        twins = [sample.steps[position][0] for sample in samples]
        arguments = ", ".join(variables[operand] for operand in operands)
        if node.value is not None:
            series = np.array([twin.value for twin in twins])
            if len(np.unique(series)) == 1:  # which counts NaN once
                variables.append(f"scalar({literal(node.value)})")
                continue
            variables.append(names.new("factor"))
            numbers[variables[-1]] = series
            lines.append(f"const auto {variables[-1]} = any_scalar();")
            continue
        variables.append(names.new(node.name if position not in samples[0].outputs and node.name else node.type))
        if node.type in CONVERSIONS:
            lines.append(f"const auto {variables[-1]} = converted({arguments}, ov::element::{_kind(node)[1]});")
            continue
        if not operands or any(isinstance(value, list | dict) for value in _attributes(node).values()):
            return None
        cpp_class, header = table.cpp_class(node.type, node.opset)
        headers.add(header)
        if _takes_axis(node) or "axis" in node.attributes:
            if axis is None:
                return None
            arguments += ", any_input()" * _takes_axis(node)
            along = along or ({axis: f'match.value({variables[-1]}, "axis")'} if isinstance(axis, str) else {})
            checks.append(f'{variables[-1]}, "axis", {axis}')
        lines.append(f"const auto {variables[-1]} = wrap_type<{cpp_class}>({{{arguments}}});")
        for name, value in _attributes(node).items():
            if all(twin.attributes[name] == value for twin in twins):
                checks.append(
                    f'{variables[-1]}, "{name}", {literal(value if isinstance(value, str) else float(value))}'
                )
            else:
                numbers[f'{variables[-1]}, "{name}"'] = np.array([twin.attributes[name] for twin in twins])

    rounding = ROUNDING[conversion.type]
    free = {
        name: conversion.free[a.name].astype(float)
        for name, a in lowered.attributes.items()
        if a.name in conversion.free
    }
    recover = _recover(free, {f"match.value({key})": series for key, series in numbers.items()}, rounding)
    formulas = {key: derive(series, free, rounding) for key, series in numbers.items()}
    if recover is None or None in formulas.values():
        return None
    # A number that is read straight into a float attribute needs no check; an integer attribute is rounded.
    read = {formula for name, formula in recover.items() if lowered.attributes[name].type == "float"}
    checks += [f"{key}, {formula}" for key, formula in formulas.items() if f"match.value({key})" not in read]
    fixed = {
        name: literal(conversion.fixed[a.name]) for name, a in lowered.attributes.items() if a.name in conversion.fixed
    }
    if len(fixed | along | recover) < len(lowered.attributes):
        return None
    outputs = [variables[position] for position in samples[0].outputs]
    return Form(conversion, samples[0].shape, lines, fixed | along | recover, checks, inputs, outputs)


def _recover(free: dict[str, Array], numbers: dict[str, Array], rounding: float) -> dict[str, str] | None:
    """A formula for each attribute, from the graph's numbers and the attributes before it."""
    found: dict[str, str] = {}
    for _ in range(2):
        for name in [name for name in free if name not in found]:
            if formula := derive(free[name], numbers | {known: free[known] for known in found}, 2 * rounding):
                found[name] = formula
    return found if len(found) == len(free) else None
