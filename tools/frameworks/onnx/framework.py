"""ONNX as a source framework."""

from collections.abc import Sequence
from pathlib import Path

from ...cases import Case, Suite
from ...spec import OpSpec
from . import generate, node_tests, schemas
from .cuts import cut_cases

ONLY_NODES = "its only cases are nodes of your model, since ONNX has no test of it and there is no example file"


class Onnx:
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


FRAMEWORK = Onnx()
