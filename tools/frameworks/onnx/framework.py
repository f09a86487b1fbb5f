"""ONNX as a source framework."""

from collections.abc import Sequence
from pathlib import Path

from ...cases import Case, Suite
from ...spec import OpSpec
from .. import Framework
from . import generate, node_tests, schemas
from .cuts import cut_cases
from .models import opset_of

ONLY_NODES = "its only cases are nodes of your model, since ONNX has no test of it and there is no example file"


class Onnx(Framework):
    def names(self) -> list[str]:
        return schemas.names()

    def spec(self, op: str) -> OpSpec:
        return schemas.spec(op)

    def tests(self, spec: OpSpec) -> list[Case]:
        return node_tests.cases(spec)[0]

    def suite(self, spec: OpSpec, seed: int, full: bool = False, cuts: Sequence[Path] = ()) -> Suite:
        if not spec.standard:
            return Suite([*cut_cases(spec, cuts), *generate.cases(spec, seed, full, tests=[])], limits=[])
        spec = self.spec(spec.op)  # what is expected never depends on a spec that someone could have edited
        tests, limits = node_tests.cases(spec)
        nodes, general = [*cut_cases(spec, cuts)], [*tests, *generate.cases(spec, seed, full, tests)]
        return Suite(nodes + general, limits + [ONLY_NODES] * bool(nodes and not general))

    def is_beyond_expansion(self, spec: OpSpec, case: Case, fails_as_before: bool) -> bool:
        """Older opsets are left to the built-in."""
        return case.is_generated and opset_of(case, spec) < spec.version


FRAMEWORK = Onnx()
