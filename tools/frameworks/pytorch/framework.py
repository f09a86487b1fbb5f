"""PyTorch as a source framework."""

from collections.abc import Sequence
from pathlib import Path

from ...cases import Case, Suite
from ...spec import OpSpec
from .. import Framework
from . import definition, generate, schemas


class PyTorch(Framework):
    decomposes = True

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

    def is_beyond_expansion(self, spec: OpSpec, case: Case, fails_as_before: bool) -> bool:
        """Tracing records an alias as the op that it stands for."""
        return fails_as_before and case.name.endswith("traced")

    def fault_of_decomposition(self, spec: OpSpec, text: str) -> str | None:
        return definition.fault(text, spec.name)


FRAMEWORK = PyTorch()
