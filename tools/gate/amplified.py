"""Judge by subgraph a model that amplifies rounding, whose outputs differ between any two runtimes."""

import copy
from functools import cached_property

import numpy as np
import onnx
from onnx import helper

from ..cases import is_float
from ..frameworks.onnx.model_file import op_of
from ..targets.target import Package
from .model_check import SAMPLE, ModelCheck, Values, differs

MOST_ROUNDS = 10
WHOLE = 1 << 62  # as a sample's size


def judgement(check: ModelCheck, package: Package | None) -> str | None:
    """Why the model counts as right although its outputs differ, or None if it does not."""
    if check.model.data_files or not _is_unstable(check):
        return None
    pieces = _Pieces(check)
    for _ in range(MOST_ROUNDS):
        if not pieces.cut_before_wrong_nodes(package):
            break
    if not pieces.amplifiers or not pieces.outputs_match(package):
        return None
    return (
        f"it amplifies rounding: {check.reference}'s own outputs change when its inputs move by one rounding step. So "
        f"its ops were judged by subgraph: cut before {', '.join(pieces.amplifiers)}, and given the reference's values "
        f"there, each part matches the reference, and so do the outputs"
    )


def _is_unstable(check: ModelCheck) -> bool:
    nudged = {name: np.nextafter(v, v * 2) for name, v in check.inputs.items() if v.dtype.kind == "f"}
    moved = ModelCheck(check.model, check.inputs | {name: np.asarray(value) for name, value in nudged.items()})
    moved.reference = check.reference
    return bool(nudged) and any(differs(moved.expected[name], value) for name, value in check.expected.items())


class _Pieces(ModelCheck):
    """The model with some inner tensors made into inputs, which hold the reference's values."""

    def __init__(self, whole: ModelCheck) -> None:
        super().__init__(copy.copy(whole.model), dict(whole.inputs))
        self.model.proto = onnx.ModelProto.FromString(whole.model.proto.SerializeToString())
        self.whole = whole
        self.amplifiers: dict[str, None] = {}  # the ops before which it is cut
        self._given: set[str] = set()

    def cut_before_wrong_nodes(self, package: Package | None) -> bool:
        """Whether there was anything to cut. A node that is wrong on the reference's own values leaves nothing."""
        expected = self.whole._trace[0]
        got = self._openvino(list(expected), package, SAMPLE)
        wrong = {name for name, value in got.items() if differs(value, expected[name])}
        tainted, names = set(wrong), set()
        for node in self.whole.model.nodes:
            if tainted.intersection(set(node.input) - self._given):
                tainted.update(node.output)
            elif wrong.intersection(node.output) and (found := self._checked_sources(node, got)):
                self.amplifiers[op_of(node)] = None
                names |= found
        if names:
            self._give(self.whole._referenced(sorted(names))[0])
        return bool(names)

    def outputs_match(self, package: Package | None) -> bool:
        got = self._openvino(self.model.outputs, package, WHOLE)
        return all(name in got and not differs(got[name], value.ravel()) for name, value in self.whole.expected.items())

    @cached_property
    def _makers(self) -> dict[str, onnx.NodeProto]:
        return {name: node for node in self.whole.model.nodes for name in node.output}

    def _checked_sources(self, node: onnx.NodeProto, got: Values) -> set[str]:
        """The nearest floats above the node that were compared, so that no step between them goes unjudged."""
        seen, waiting = set(self._given), list(node.input)
        while waiting:
            if (name := waiting.pop()) not in seen and name in self._makers:
                seen.add(name)
                waiting += [] if name in got else self._makers[name].input
        return {name for name in seen - self._given if name in got and is_float(got[name].dtype)}

    def _give(self, values: Values) -> None:
        graph, renamed = self.model.proto.graph, {name: f"{name}/given" for name in values}
        for node in graph.node:
            node.input[:] = [renamed.get(name, name) for name in node.input]
        for name, value in values.items():
            kind = helper.np_dtype_to_tensor_dtype(value.dtype)
            graph.input.append(helper.make_tensor_value_info(renamed[name], kind, value.shape))
            self.inputs[renamed[name]] = value
        self._given |= set(values)
