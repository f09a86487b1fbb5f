"""PyTorch as a source framework."""

from collections.abc import Sequence
from pathlib import Path

from ...cases import Case, Suite
from ...spec import OpSpec
from . import generate, schemas


class PyTorch:
    def names(self) -> list[str]:
        return schemas.names()

    def spec(self, op: str) -> OpSpec:
        return schemas.spec(op)

    def tests(self, spec: OpSpec) -> list[Case]:
        return generate.first_samples(spec)

    def suite(self, spec: OpSpec, seed: int, full: bool = False, cuts: Sequence[Path] = ()) -> Suite:
        cases = generate.cases(self.spec(spec.op), seed, full)
        absent = "None of PyTorch's OpInfo samples calls it on real tensors with a result that is not random."
        return Suite(cases, [] if cases else [absent])


FRAMEWORK = PyTorch()
