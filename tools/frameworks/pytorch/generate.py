"""An op's cases: OpInfo's samples on both capture paths, variations of them, and generated ones if it is pointwise."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from itertools import cycle, islice

import numpy as np
import torch
from numpy.random import Generator

from ...cases import Case
from ...spec import FLOATS, OpSpec
from ...targets.extension.skeleton.pytorch.traits import traits
from ..onnx.generate import elementwise_plans
from . import op_infos, reference, schemas, variations
from .calls import CAPTURES, Call, Capture, as_tensor, name_of
from .reference import Invalid

COMPARISONS: dict[str, str] = tomllib.loads(files(__package__).joinpath("comparisons.toml").read_text())
SAMPLED, RESIZED, MOST_LOOKED_AT, MOST_ELEMENTS = 12, 4, 300, 20_000


def first_samples(spec: OpSpec) -> list[Case]:
    sources = [source for source in op_infos.sources(spec.op) if "float32" in source.types and not source.inner]
    return [
        case
        for source in sources
        for call in islice(_calls(spec, source, "float32"), 1)
        for capture in CAPTURES
        for case in _first_valid(spec, f"{source.name}_{capture}", capture, [(call, [])])
    ]


def cases(spec: OpSpec, seed: int, full: bool) -> list[Case]:
    rng, sources = np.random.default_rng(seed), op_infos.sources(spec.op)
    found = first_samples(spec)
    turns = cycle(rng.permutation(CAPTURES).tolist())

    def add(label: str, options: Iterable[tuple[Call, list[torch.Tensor]]], both: bool = full) -> None:
        options = list(options)
        for capture in CAPTURES if both else [next(turns)]:
            found.extend(_first_valid(spec, f"{label}_{len(found)}_{capture}", capture, options))

    def fed_twice(calls: Iterable[Call]) -> list[tuple[Call, list[torch.Tensor]]]:
        return [(call, second) for call in calls for second in (variations.other_values(call, rng), [])]

    for number, dtype in enumerate(dict.fromkeys(name for source in sources for name in source.types)):
        most = None if full else MOST_LOOKED_AT if number == 0 else SAMPLED
        calls = [call for each in sources if dtype in each.types for call in islice(_calls(spec, each, dtype), most)]
        small = [call for call in calls if sum(map(torch.numel, call.tensors)) <= MOST_ELEMENTS]
        calls = calls if full else small or calls[:2]
        calls = _varied([calls[index] for index in rng.permutation(len(calls))])
        usual = [call for call in calls if call.tensors[0].numel() > 1] or calls
        for call in calls if full else calls[:SAMPLED] if number == 0 else usual[:1]:
            add(dtype, fed_twice([call]))
        for call in usual[: None if full else RESIZED] if number == 0 else ():
            add("resized", ((call, other) for other in variations.other_sizes(call, rng)))
        forms: dict[str, list[Call]] = {}
        for call in usual[:RESIZED] if number == 0 else ():
            with suppress(Exception):
                for label, form in variations.forms(call):
                    forms.setdefault(label, []).append(form)
        for label, options in forms.items():
            add(label, fed_twice(options), both=full or not label.startswith("mixed"))
    return found + (list(_pointwise(spec, rng)) if spec.elementwise and found else [])


def _calls(spec: OpSpec, source: op_infos.Source, dtype: str) -> Iterator[Call]:
    compared = f"(lambda y: ({COMPARISONS[spec.name]}))({{}})" if spec.name in COMPARISONS else "{}"
    return (replace(call, around=compared) for call in op_infos.calls(spec.op, source, dtype))


def _varied(calls: list[Call]) -> list[Call]:
    """Each call in turn brings the most that is new: an overload, a kind of argument, a rank, an empty tensor."""

    def features(call: Call) -> set[object]:
        settings = {(name, re.sub(r"[1-9][\d.]*", "n", repr(value))) for name, value in call.settings.items()}
        shapes = {
            (i, min(each.ndim, 3), min(each.numel(), 2), bool(each.isfinite().all()))
            for i, each in enumerate(call.tensors)
        }
        return {(call.function, len(call.tensors), *call.settings), *settings, *shapes}

    waiting, chosen, seen = [(call, features(call)) for call in calls], list[Call](), set[object]()
    while waiting and len(chosen) < SAMPLED:
        call, new = waiting.pop(max(range(len(waiting)), key=lambda index: len(waiting[index][1] - seen)))
        chosen.append(call)
        seen |= new
    return chosen + [call for call, _ in waiting]


def _first_valid(
    spec: OpSpec, name: str, capture: Capture, options: Iterable[tuple[Call, list[torch.Tensor]]]
) -> list[Case]:
    for call, second in options:
        with suppress(Invalid):
            return [case(spec, name, capture, call, [call.tensors, second] if second else [call.tensors])]
    return []


def case(
    spec: OpSpec, name: str, capture: Capture, call: Call, feeds: Sequence[list[torch.Tensor]], official: bool = True
) -> Case:
    resized = [feed for feed in feeds if [each.shape for each in feed] != [each.shape for each in feeds[0]]]
    settings = {key: value for key, value in call.settings.items() if value is not None}
    # A schema gives a dtype or a layout as an int.
    kinds = {a.name: a.type for a in spec.attributes if isinstance(settings.get(a.name), int | float | str | list)}
    is_plain = call.function == str(schemas.primary(spec.op)) and call.around == "{}" and set(settings) <= set(kinds)
    expected = [reference.feed(call, feed, spec.elementwise) for feed in feeds]
    if len({len(each.outputs) for each in expected}) > 1:
        raise Invalid("a captured model has a fixed number of outputs")
    return Case(
        name=name,
        model=call.model(capture, [feeds[0], *resized[-1:]], values=not spec.elementwise),
        feeds=expected,
        type=name_of(feeds[0][0].dtype),
        attributes={key: schemas.as_attribute(settings[key], kinds[key]) for key in kinds},
        dynamic=bool(resized),
        official=official,
        direct=is_plain and not (spec.elementwise and official),
        call=call.text,
        traits=frozenset(traits(call.function, feeds[0])),
    )


def _pointwise(spec: OpSpec, rng: Generator) -> Iterator[Case]:
    """Every rank, tails, broadcasts and special values, which kernels need and OpInfo's samples lack."""
    op = schemas.primary(spec.op)
    floats = spec.model_copy(update={"types": spec.types | {"T": tuple(t for t in spec.types["T"] if t in FLOATS)}})
    for number, (plan,) in enumerate(elementwise_plans(floats, rng)):
        feeds = [list(map(as_tensor, feed)) for feed in plan.feeds]
        operands = dict(zip((port.name for port in spec.inputs), feeds[0], strict=True))
        call = Call.of_op(op, [], operands | plan.attributes)
        capture = CAPTURES[plan.label in ("rank2", "dynamic", "broadcast")]
        with suppress(Invalid):
            made = case(spec, f"{plan.label}_{number}_{capture}", capture, call, feeds, official=False)
            yield replace(made, dynamic=plan.dynamic, must_fuse=all(each.numel() > 1 for each in feeds[0]))
