"""The Framework protocol, for the ops of `tf.raw_ops`."""

from collections.abc import Sequence
from pathlib import Path

from ... import catalog
from ...cases import Case, Suite
from ...spec import OpSpec
from . import generate, registry

SURVEYED = 3  # cases of each family that stand in for tests, since TensorFlow's wheel holds none


class TensorFlow:
    def names(self) -> list[str]:
        return registry.names()

    def spec(self, op: str) -> OpSpec:
        return registry.spec(op)

    def tests(self, spec: OpSpec) -> list[Case]:
        return generate.cases(self.spec(spec.op), seed=0, most=SURVEYED)

    def suite(self, spec: OpSpec, seed: int, full: bool = False, cuts: Sequence[Path] = ()) -> Suite:
        spec = self.spec(spec.op)  # what is expected never depends on a spec that someone could have edited
        cases = generate.cases(spec, seed, full)
        limits = [f"no case holds {', '.join(kinds)} tensors"] if (kinds := registry.unfed(spec)) else []
        example = catalog.folders()[0] / spec.framework / f"{spec.name}.ini"
        if not cases and all(spec.types.values()):
            limits = [f"Say how to use it in an example file, {example}, as docs/tensorflow.md shows."]
        elif generate.is_guessed(spec):
            limits.append(f"its cases are guessed, with default attributes and one shape for all inputs; see {example}")
        return Suite(cases, limits)


FRAMEWORK = TensorFlow()
