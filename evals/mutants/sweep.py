"""The far larger run for a mutant that the gate passes: is it the same function as the code that it came from?

It uses the gate's worker to run code, and none of the gate's cases, references or tolerances.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import ml_dtypes
import numpy as np
import onnx

from ...tools.cases import Array, Case, Feed
from ...tools.frameworks.onnx.expand import expand
from ...tools.frameworks.onnx.models import op_model
from ...tools.gate import jobs
from ...tools.gate.gate import Gate
from ...tools.gate.tasks import task
from ...tools.report import Stage
from ...tools.targets.target import Parts

MODES = {"core": "direct", "frontend": "portable", "cpu": "direct", "gpu": "opencl", "fusion": "fused"}
VALUES = 1 << 21  # in f32, for each set of attributes
STEPS = {2: 2, 4: 32}  # how many rounding steps two results may lie apart, by the size of their type
FAMILIES = [
    ["Add", "Sub", "Mul", "Div", "Max", "Min"],
    ["Less", "LessOrEqual", "Greater", "GreaterOrEqual"],
    ["Abs", "Log", "Exp", "Relu", "Sqrt", "Sigmoid", "Neg"],
]


@dataclass
class Sweep:
    """For an element-wise op. `gate` serves only to build."""

    gate: Gate
    original: Parts

    def difference(self, stage: Stage, mutant: Parts) -> str | None:
        cases = [*self._cases, *(self._other_graphs() if stage == "fusion" else [])]
        cases = [case for case in cases if stage != "gpu" or case.type != "bfloat16"]
        both = (self._run(stage, parts, cases) for parts in (self.original, mutant))
        for case, before, after in zip(cases, *both, strict=True):
            if before.error and case.direct:
                raise RuntimeError(f"The original code fails {case.describe()}: {before.error}")
            if not before.error and not all(before.outputs):
                raise RuntimeError(f"There are no outputs to compare for {case.describe()}.")
            if after.error != before.error:
                return f"{case.describe()}: {after.error}"
            if case.direct and stage == "fusion" and before.facts["ops"] != after.facts["ops"]:
                return f"{case.describe()}: it gives another graph"
            for old, new in zip(*(itertools.chain(*each.outputs) for each in (before, after)), strict=True):
                if count := _apart(old, new):
                    return f"{case.describe()}: {count} of {old.size} results differ"
        return None

    @cached_property
    def _cases(self) -> list[Case]:
        spec, rng = self.gate.spec, np.random.default_rng(0)
        drawn = [{a.name: round(rng.uniform(0.1, 3), 2) for a in spec.numbers} for _ in range(3 if spec.numbers else 0)]
        cases = []
        for attributes in [{}, *drawn]:
            lengths = [self._inputs(rng, "float32", size, attributes) for size in [*range(1, 130), VALUES]]
            cases.append(self._case("f32", attributes, lengths))
            cases += [
                self._case(dtype, attributes, [self._inputs(rng, dtype, VALUES // 8, attributes)])
                for dtype in ("float16", "bfloat16")
                if dtype in spec.types[spec.main_type]
            ]
        for index in range(len(spec.inputs) if spec.broadcasts else 0):
            inputs = [value.reshape(300, 500) for value in self._inputs(rng, "float32", 150_000, {})]
            cases.append(self._case("broadcast", {}, [[v[:, :1] if i == index else v for i, v in enumerate(inputs)]]))
        return cases

    def _inputs(self, rng: np.random.Generator, dtype: str, size: int, attributes: dict[str, Any]) -> list[Array]:
        """Any bit pattern, everyday values, and each number that the code names with its neighbours."""
        named = [float(text) for text in re.findall(r"\d+\.\d+(?=f)", self.original["cpu.cpp"])]
        edges = np.array([0, *named, *(self.gate.spec.defaults | attributes).values()], np.float32)
        edges = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])

        def column() -> Array:
            bits = rng.integers(1 << 32, size=size, dtype=np.uint32).view(np.float32)
            pools = [bits, rng.uniform(-1, 1, size), rng.normal(0, 6, size), rng.choice([*edges, *-edges], size)]
            return np.asarray(np.choose(rng.integers(len(pools), size=size), np.array(pools, np.float32)).astype(dtype))

        with np.errstate(all="ignore"):
            return [column() for _ in self.gate.spec.inputs]

    def _case(self, name: str, attributes: dict[str, Any], feeds: list[list[Array]]) -> Case:
        signature = [(v.dtype.name, [f"d{i}_{axis}" for axis in range(v.ndim)]) for i, v in enumerate(feeds[0])]
        model = op_model(self.gate.spec, attributes, signature).SerializeToString()
        return Case(name, model, [Feed(inputs, []) for inputs in feeds], feeds[0][0].dtype.name, attributes, (), True)

    def _other_graphs(self) -> Iterator[Case]:
        """The op's definition as plain ONNX, with one op or one constant changed."""
        feed = Feed(self._inputs(np.random.default_rng(1), "float32", 1 << 16, {}), [])
        plain = expand(self.gate.spec, onnx.load_from_string(self._cases[0].model))
        for index, node in enumerate(plain.graph.node):
            for change, other in _other_nodes(node):
                model = onnx.load_from_string(plain.SerializeToString())
                model.graph.node[index].CopyFrom(other)
                yield Case(f"{node.output[0]} as {change}", model.SerializeToString(), [feed], "float32", direct=False)

    def _run(self, stage: Stage, parts: Parts, cases: list[Case]) -> list[jobs.Result]:
        # These cases expect nothing, so they cannot say how many outputs to keep.
        kept: dict[str, Any] = {"output_count": len(self.gate.spec.outputs)}
        tasks = [task(self.gate.spec, case) | kept for case in cases]
        for each, case in zip(tasks, cases, strict=True) if stage == "gpu" else ():
            feeds = [*each["feeds"][:9], *each["feeds"][9:][-1:]]  # each shape is a kernel to compile
            shapes = [np.broadcast_shapes(*(value.shape for value in feed)) for feed in feeds]
            each |= {"feeds": feeds, "elementwise": True, "output_types": [[(shape, case.type)] for shape in shapes]}
            each["variant"] = "PORTABLE"  # sub-group code is slow to build, and no mutant changes it
        return jobs.run(
            MODES[stage], tasks, self.gate.target.package(self.gate.spec, self.gate.built_for(stage, parts))
        )


def _other_nodes(node: onnx.NodeProto) -> Iterator[tuple[str, onnx.NodeProto]]:
    for kind in (kind for family in FAMILIES if node.op_type in family for kind in family):
        yield kind, onnx.helper.make_node(kind, node.input, node.output)
    if node.op_type == "Constant":
        given = onnx.helper.get_attribute_value(node.attribute[0])
        value = onnx.numpy_helper.to_array(given) if isinstance(given, onnx.TensorProto) else np.float32(given)
        for factor in (-1, 0.5, 0.99, 1.001, 2, 50):
            other = onnx.numpy_helper.from_array(np.asarray(value * factor + (value == 0) * factor, value.dtype))
            yield f"{factor} times itself", onnx.helper.make_node("Constant", [], node.output, value=other)


def _apart(old: Array, new: Array) -> int:
    if (old.shape, old.dtype) != (new.shape, new.dtype):
        return max(old.size, 1)
    limits = ml_dtypes.finfo(old.dtype)
    rtol, atol = STEPS[old.itemsize] * float(limits.eps), float(limits.smallest_normal)
    with np.errstate(all="ignore"):
        return int(np.sum(~np.isclose(new.astype(float), old.astype(float), rtol, atol, equal_nan=True)))
