"""Check a whole model against a reference, and find the nodes that are to blame when it fails."""

import os
from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from math import prod
from pathlib import Path

import numpy as np
import onnx

from ..cases import Array, is_float
from ..errors import Blocked
from ..frameworks.onnx.model_file import ModelFile, has_subgraph, op_of
from ..targets.target import Package
from . import jobs
from .verdict import missing_ops

REFERENCES = {"onnxruntime": "ONNX Runtime", "onnx": "ONNX's reference evaluator"}
# Of each element's own size, and a tenth as much of its tensor's largest. Rounding adds up over a model's depth.
TOLERANCES = {2: 2e-2, 4: 1e-3, 8: 1e-3}  # by the size of the type
SAMPLE = 1024  # elements of each inner tensor that a trace compares
MOST_CUTS, MOST_CUT_ELEMENTS, MOST_FETCHED_ELEMENTS = 400, 2_000_000, 30_000_000
SECONDS, MEMORY_MB = 900, 4096

Values = dict[str, Array]
Cut = tuple[onnx.NodeProto, onnx.ModelProto, list[Array]]


class Stops(Exception):
    """OpenVINO does not convert or run the model."""

    def __init__(self, result: jobs.Result) -> None:
        super().__init__(result.error)
        self.log = str(result.facts.get("error", result.error))  # uncut
        self.phase = str(result.facts.get("phase", "run"))
        self.names_missing_ops = bool(missing_ops([self.log]))


class ModelCheck:
    def __init__(self, model: ModelFile, inputs: Values) -> None:
        self.model, self.inputs = model, inputs
        self.reference: str | None = None

    def failure(self, package: Package | None) -> str | None:
        """The first output that is wrong. Raises Stops, or Blocked when no reference runs the model."""
        got = self._openvino(self.model.outputs, package)
        faults = (f"output {name} {fault}" for name in got if (fault := differs(got[name], self.expected[name])))
        return next(faults, None)

    def sample_nodes(self) -> list[Cut]:
        """The smallest node of each kind."""
        kinds = {self._kind(node): node for node in sorted(self.model.nodes, key=self._size, reverse=True)}
        return self._cuts(kinds.values())

    def stopping_nodes(self, package: Package | None) -> list[tuple[Cut, str]]:
        """One node of each kind that does not convert or run on its own, with its error."""
        cuts = self.sample_nodes()
        tasks = [
            {
                "model": model.SerializeToString(),
                "type_name": "",
                "feeds": [[jobs.packed(value) for value, held in zip(inputs, _held(model), strict=True) if not held]],
            }
            for _, model, inputs in cuts
        ]
        results = jobs.run("portable", tasks, package)
        return [(cut, result.error) for cut, result in zip(cuts, results, strict=True) if result.error]

    def diverging_nodes(self, package: Package | None) -> list[Cut]:
        """The nodes whose outputs are wrong although all that can be seen before them is right."""
        expected = self._trace[0]
        got = self._openvino(list(expected), package, SAMPLE)
        wrong = {name for name, value in got.items() if differs(value, expected[name])}
        makers = {name: node for node in self.model.nodes for name in node.output}
        tainted, first = set(wrong), []
        for node in self.model.nodes:
            if tainted.intersection(node.input):
                tainted.update(node.output)
            elif wrong.intersection(node.output):
                first += [node, *(makers[name] for name in node.input if name in makers and name not in got)]
        return self._cuts({self._kind(node): node for node in reversed(first)}.values())

    @cached_property
    def expected(self) -> Values:
        return self._referenced(self.model.outputs)[0]

    @cached_property
    def _trace(self) -> tuple[Values, dict[str, list[int]]]:
        made = [name for node in self.model.nodes for name in node.output if name and name not in self.model.constants]
        samples, shapes = self._referenced(made, SAMPLE)
        shapes |= {name: list(value.shape) for name, value in self.inputs.items()}
        return samples, shapes | {name: list(tensor.dims) for name, tensor in self.model.constants.items()}

    def _size(self, node: onnx.NodeProto) -> int:
        return sum(prod(self._trace[1][name]) for name in [*node.input, *node.output] if name)

    def _kind(self, node: onnx.NodeProto) -> tuple[object, ...]:
        samples, shapes = self._trace
        known = ChainMap(samples, self.inputs)  # all but the constants
        ports = [name and (len(shapes[name]), name in known and known[name].dtype.name) for name in node.input]
        return op_of(node), *ports, *(attribute.SerializeToString() for attribute in node.attribute)

    def _cuts(self, nodes: Iterable[onnx.NodeProto]) -> list[Cut]:
        chosen = list(self._affordable(node for node in nodes if node.input and not has_subgraph(node)))
        inner = sorted({name for node in chosen for name in node.input} & set(self._trace[0]))
        values = self.inputs | (self._referenced(inner)[0] if inner else {})
        return [(node, *self.model.cut(node, values)) for node in chosen]

    def _affordable(self, nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
        """The smallest node of every op comes before any op's second."""
        ranked: list[tuple[int, int, onnx.NodeProto]] = []
        seen, total = Counter[str](), 0
        for node in sorted(nodes, key=self._size):
            seen[op_of(node)] += 1
            ranked.append((seen[op_of(node)], len(ranked), node))
        for _, _, node in sorted(ranked)[:MOST_CUTS]:
            if self._size(node) <= MOST_CUT_ELEMENTS and (total := total + self._size(node)) <= MOST_FETCHED_ELEMENTS:
                yield node

    def _openvino(self, names: Sequence[str], package: Package | None, sample: int = 0) -> Values:
        """A trace names tensors inside local functions, so it needs the inlined model. The verdict needs the file."""
        inlined = self.model.exposing([], for_reference=False) if sample and not self.model.data_files else None
        result = self._run("openvino", inlined, names, sample, package)
        if result.error:
            raise Stops(result)
        return dict(zip(result.facts["shapes"], result.outputs[0], strict=True))

    def _referenced(self, names: Sequence[str], sample: int = 0) -> tuple[Values, dict[str, list[int]]]:
        model, errors = self.model.exposing(names, for_reference=True), []
        for engine, title in REFERENCES.items():
            if self.reference in (None, title):
                result = self._run(engine, model, names, sample)
                if not result.error:
                    self.reference = title
                    return dict(zip(names, result.outputs[0], strict=True)), result.facts["shapes"]
                errors.append(f"{title}: {' '.join(result.error.split())[:300]}")
        raise Blocked(f"No reference runs the model on these inputs (--inputs gives real ones). {' '.join(errors)}")

    def _run(
        self, engine: str, model: bytes | None, names: Sequence[str], sample: int, package: Package | None = None
    ) -> jobs.Result:
        files = (self.model.path, *self.model.data_files)
        inputs = {name: jobs.packed(value) for name, value in self.inputs.items()}
        task = {"engine": engine, "path": str(self.model.path), "model": model, "inputs": inputs, "names": list(names)}
        # The weights are held as read, as converted and as compiled. A trace also holds every inner tensor.
        memory_mb = MEMORY_MB + 4 * sum(path.stat().st_size >> 20 for path in files)
        room = jobs.Room(files, SECONDS, max(memory_mb, (machine_memory() >> 20) * 3 // 4) if sample else memory_mb)
        return jobs.run("whole", [task | {"sample": sample, "seconds": SECONDS}], package, room=room)[0]


def machine_memory() -> int:
    """In bytes; a container's limit counts."""
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):
        return min(physical, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return physical


def _held(model: onnx.ModelProto) -> list[bool]:
    constants = {tensor.name for tensor in model.graph.initializer}
    return [name in constants for name in model.graph.node[0].input if name]


def differs(got: Array, expected: Array) -> str | None:
    if got.shape != expected.shape or got.dtype != expected.dtype:
        return f"is {got.dtype}{list(got.shape)}, not {expected.dtype}{list(expected.shape)}"
    right = np.asarray(got == expected)
    if is_float(expected.dtype):
        exact, tolerance = expected.astype(float), TOLERANCES[expected.dtype.itemsize]
        largest = np.abs(exact[np.isfinite(exact)]).max(initial=0)
        right = np.isclose(got.astype(float), exact, tolerance, tolerance / 10 * largest, equal_nan=True)
    if right.all():
        return None
    index = tuple(np.argwhere(~right)[0].tolist())
    example = f"at {list(index)}, {got[index]} instead of {expected[index]}"
    return f"has {(~right).sum()} of {right.size} elements wrong; {example}"
