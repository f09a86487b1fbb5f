"""The benchmark's workloads, and the shapes and models that a seed draws for them."""

import math
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.random import Generator
from pydantic import BaseModel

from ...tools.frameworks import framework
from ...tools.frameworks.onnx.definition import spec_from_definition
from ...tools.frameworks.onnx.expand import expand
from ...tools.frameworks.onnx.models import inferred, op_model
from ...tools.spec import OpSpec

FOLDER = Path(__file__).parent
SMALL = 1000
BANDS = ((100_000, 340_000), (340_000, 1_200_000), (1_200_000, 4_000_000))  # a shape is drawn in each
RUNTIME_OPSET = 26  # the newest that the workloads need and ONNX Runtime loads


class Forest(BaseModel):
    trees: int
    depth: int
    certain: int
    splits: float

    def attributes(self, rng: Generator, features: int) -> dict[str, Any]:
        """Each threshold lies within what its ancestors have left of (-1, 1), as in a tree that was trained."""
        rows = []
        for tree in range(self.trees):
            waiting = [(0, np.tile([-1.0, 1.0], (features, 1)))]
            for number, (level, ranges) in enumerate(waiting):
                if level >= self.depth or (level >= self.certain and rng.random() >= self.splits):
                    rows.append((tree, number, 0, 0.0, 0, 0, "LEAF"))
                    continue
                feature = int(rng.integers(features))
                threshold = float(np.interp(rng.beta(2, 2), [0, 1], ranges[feature]))
                rows.append((tree, number, feature, threshold, len(waiting), len(waiting) + 1, "BRANCH_LEQ"))
                for side in (1, 0):
                    waiting.append((level + 1, ranges.copy()))
                    waiting[-1][1][feature, side] = threshold
        names = ("treeids", "nodeids", "featureids", "values", "truenodeids", "falsenodeids", "modes")
        leaves = [row for row in rows if row[-1] == "LEAF"]
        return {f"nodes_{name}": list(column) for name, column in zip(names, zip(*rows, strict=True), strict=True)} | {
            "n_targets": 1,
            "target_treeids": [leaf[0] for leaf in leaves],
            "target_nodeids": [leaf[1] for leaf in leaves],
            "target_ids": [0] * len(leaves),
            "target_weights": rng.normal(size=len(leaves)).tolist(),
        }


class Workload(BaseModel, extra="forbid"):
    op: str
    label: str = ""
    shape: list[int]
    values: tuple[float, float]
    attributes: dict[str, int | float] = {}
    constants: list[int] = []
    torch: str | None = None
    runtime: str | None = None
    forest: Forest | None = None

    @property
    def name(self) -> str:
        return self.op.rpartition(".")[2]

    def spec(self) -> OpSpec:
        path = FOLDER / f"{self.op}.onnxtxt"
        return spec_from_definition(path.read_text()) if path.exists() else framework("onnx").spec(self.op)

    def shapes(self, rng: Generator) -> list[list[int]]:
        """One of about SMALL elements, then one in each band."""
        sizes = (math.exp(rng.uniform(math.log(1.02 * low), math.log(0.98 * high))) for low, high in BANDS)
        return [self._shape(rng, size) for size in (SMALL, *sizes)]

    def _shape(self, rng: Generator, elements: float) -> list[int]:
        left, sizes = elements / math.prod(size for size in self.shape if size), []
        for free in range(self.shape.count(0), 0, -1):
            sizes.append(max(1, round(left ** (1 / free) * (3 ** rng.uniform(-1, 1) if free > 1 else 1))))
            left /= sizes[-1]
        return [size or sizes.pop() for size in self.shape]

    def models(self, spec: OpSpec, shape: list[int], rng: Generator) -> tuple[bytes, bytes]:
        """For OpenVINO, and for ONNX Runtime."""
        attributes = self.attributes | (self.forest.attributes(rng, shape[-1]) if self.forest else {})
        constants = {port: np.array(value, np.int64) for port, value in enumerate(self.constants, 1)}
        model = op_model(spec, attributes, [("float32", shape), *[("int64", ())] * len(constants)], constants)
        other = inferred(model if spec.standard else expand(spec, model))
        model.graph.output[0].CopyFrom(other.graph.output[0])
        if self.runtime:
            del other.graph.node[:], other.graph.value_info[:]
            other.graph.node.extend(onnx.parser.parse_graph(f"g (float X) => (float Y) {{ {self.runtime} }}").node)
        for opset in other.opset_import:
            opset.version = min(opset.version, RUNTIME_OPSET)
        return model.SerializeToString(), other.SerializeToString()


def workloads() -> list[Workload]:
    return [Workload(**each) for each in tomllib.loads((FOLDER / "workloads.toml").read_text())["workloads"]]
