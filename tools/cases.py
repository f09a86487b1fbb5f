"""A case: a one-op model, the inputs to feed it, and what must come out."""

import re
import reprlib
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import RequestError

Array = NDArray[Any]
# A model is ONNX, unless it is text whose first line names the workspace's testing/ module that reads the rest.
NAMED_FORMAT = re.compile(rb"[a-z_]+\n")
BRIEF = reprlib.Repr()  # a tree ensemble's attributes would crowd out what went wrong
BRIEF.maxlist, BRIEF.maxstring = 10, 80


@dataclass(frozen=True)
class Expected:
    values: Array  # in f64 for a float output
    type: np.dtype[Any]
    allowed: Array | float = 0.0  # how far each element may be off
    # Elements whose inputs, intermediate values or result are not finite, or come near f32's largest value.
    extreme: Array | bool = False
    only_nan: Array | bool = False  # those among them where NaN is the only such value
    in_f32: Array | None = None  # what f32 arithmetic gives, which is also right where `extreme`


@dataclass(frozen=True)
class Feed:
    inputs: list[Array]
    outputs: list[Expected]
    # For a framework's test in a type that the CPU plugin narrows: what the narrowed inputs give.
    narrowed: list[Expected] | None = None


@dataclass(frozen=True)
class Case:
    name: str
    model: bytes
    feeds: list[Feed]  # all go through one compiled model, so a result kept from an earlier call shows
    type: str
    attributes: dict[str, Any] = field(default_factory=dict)
    constants: tuple[int, ...] = ()  # inputs that the model holds as constants
    dynamic: bool = False
    official: bool = False  # one of the framework's own tests
    from_model: bool = False  # a node of the user's model, with its real inputs
    direct: bool = True  # the custom op can stand in for the model: today's signature, plain attributes
    must_fuse: bool = False
    call: str = ""  # the model in the framework's own words, where that is a line of code
    traits: frozenset[str] = frozenset()  # those by which an expansion could refuse it

    @property
    def is_onnx(self) -> bool:
        return not NAMED_FORMAT.match(self.model)

    @property
    def is_generated(self) -> bool:
        return not (self.official or self.from_model)

    @property
    def types(self) -> set[str]:
        """Of all its inputs and outputs."""
        return {value.dtype.name for value in self.feeds[0].inputs} | {out.type.name for out in self.feeds[0].outputs}

    def describe(self) -> str:
        shapes = ", ".join(f"{value.dtype}{list(value.shape)}" for value in self.feeds[0].inputs)
        attributes = "".join(f", {name}={BRIEF.repr(value)}" for name, value in self.attributes.items())
        attributes = f", {self.call[:200]}" if self.call else attributes
        return f"{self.name} ({shapes}{attributes}{', dynamic' if self.dynamic else ''})"


@dataclass(frozen=True)
class Suite:
    cases: list[Case]
    limits: list[str]  # what could not be made into a case

    def coverage(self) -> dict[str, int]:
        shapes = {tuple(value.shape for value in feed.inputs) for case in self.cases for feed in case.feeds}
        return {
            "shapes": len(shapes),
            "ranks": len({len(shape) for group in shapes for shape in group}),
            "types": len({case.type for case in self.cases}),
            "attributes": len({repr(sorted(case.attributes.items())) for case in self.cases}),
        }


def read_inputs(path: Path) -> dict[str, Array]:
    try:
        with np.load(path.expanduser()) as stored:
            return dict(stored)
    except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise RequestError(f"{path} is not an .npz file of plain arrays, as numpy.savez writes: {error}") from error


def is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or dtype.name == "bfloat16"
