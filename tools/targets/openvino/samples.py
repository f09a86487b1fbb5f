"""A few of the gate's cases, small enough to stand in a test's source. Their values come from the framework."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...cases import Array, Case, is_float
from ...drafts.source import element_type, literal
from ...drafts.table import NoDraft

MOST_CASES, MOST_ELEMENTS, MOST_BYTES = 4, 40, 4000
CPP = {
    **{f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{"float32": "float", "float64": "double", "float16": "ov::float16", "bfloat16": "ov::bfloat16", "bool": "char"},
}


@dataclass(frozen=True)
class Tensor:
    array: Array
    dtype: str

    @property
    def cpp(self) -> str:
        return CPP[self.dtype]

    @property
    def element(self) -> str:
        return element_type(self.dtype)

    @property
    def shape(self) -> str:
        return ", ".join(map(str, self.array.shape))

    @property
    def values(self) -> str:
        if self.dtype == "float64":
            return ", ".join(map(repr, self.array.ravel().tolist()))
        real = self.dtype.startswith(("float", "bfloat"))
        return ", ".join(literal(float(value) if real else int(value)) for value in self.array.flat)

    @property
    def python(self) -> str:
        values = [float(f"{value:.7g}") for value in self.array.flat] if self.dtype[0] == "f" else self.array.tolist()
        return f"np.array({values}, np.{self.dtype}).reshape({list(self.array.shape)})"


@dataclass(frozen=True)
class Sample:
    case: Case
    inputs: list[Tensor]
    outputs: list[Tensor]
    tolerance: float  # 0 where every output is exact

    @property
    def attributes(self) -> dict[str, Any]:
        return self.case.attributes


def samples(cases: Iterable[Case], keep: Callable[[Case], object]) -> list[Sample]:
    """They differ in type, in attributes, or in whether they broadcast. The first is in f32 if any is."""
    usable = [case for case in cases if keep(case) and _is_plain(case)]
    usable.sort(key=lambda case: (case.type != "float32", abs(case.feeds[0].outputs[0].values.size - 8)))
    chosen: dict[str, Case] = {}
    traits: list[Callable[[Case], object]] = [
        lambda case: len({value.shape for value in case.feeds[0].inputs}) > 1,
        lambda case: bool(case.attributes),
        lambda case: case.type,
    ]
    for trait in traits:
        chosen |= {case.name: case for case in reversed({trait(case): case for case in reversed(usable)}.values())}
    if not chosen:
        raise NoDraft("none of its cases is small and plain enough for a test's source")
    return [_sample(case) for case in sorted(chosen.values(), key=usable.index)[:MOST_CASES]]


def _is_plain(case: Case) -> bool:
    feed = case.feeds[0]
    arrays = [*feed.inputs, *(output.values for output in feed.outputs)]
    if case.constants or not case.types <= set(CPP) or not all(0 < each.size <= MOST_ELEMENTS for each in arrays):
        return False
    ordinary = not any(np.any(output.extreme) or not np.all(np.isfinite(output.allowed)) for output in feed.outputs)
    return ordinary and all(np.all(np.abs(each.astype(float)) < 1e4) for each in arrays)


def _sample(case: Case) -> Sample:
    feed = case.feeds[0]
    allowed = [max(float(np.max(output.allowed)), 1e-6) for output in feed.outputs if is_float(output.type)]
    return Sample(
        case,
        [Tensor(value, value.dtype.name) for value in feed.inputs],
        [Tensor(output.values, output.type.name) for output in feed.outputs],
        float(f"{max(allowed, default=0):.2g}"),
    )
