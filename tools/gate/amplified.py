"""Judge by subgraph a model that amplifies rounding, whose outputs differ between any two runtimes."""

import copy
from functools import cached_property

import numpy as np
import onnx
from onnx import helper

from ..cases import is_float
from ..frameworks.onnx.model_file import op_of
from ..targets.target import Package
from .model_check import SAMPLE, ModelCheck, Stops, Values, differs

MOST_ROUNDS = 10
WHOLE = 1 << 62  # as a sample's size


def judgement(check: ModelCheck, package: Package | None) -> str | None:
    """Why the model counts as right although its outputs differ, or None if it does not."""
    if check.model.data_files or not _is_unstable(check):
        return None
    pieces = _Pieces(check)
    for _ in range(MOST_ROUNDS):
        if pieces.cut_before(pieces.wrong_samples(package)):
            continue
        if not (wrong := pieces.wrong_ends(package)):
            return _words(check, pieces) if pieces.amplifiers else None
        if not pieces.cut_before(wrong):
            break
    return None


def _words(check: ModelCheck, pieces: "_Pieces") -> str:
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
        self._given: Values = {}
        self._compared: Values = {}

    def wrong_samples(self, package: Package | None) -> set[str]:
        """Conversion may leave a tensor's name on another one, such as its transpose, which is not compared."""
        expected, shapes = self.whole._trace
        result = self._run("openvino", self.model.exposing([], for_reference=False), list(expected), SAMPLE, package)
        if result.error:
            raise Stops(result)
        got = zip(result.facts["shapes"].items(), result.outputs[0], strict=True)
        self._compared = {name: value for (name, shape), value in got if shape == shapes[name]}
        return {name for name, value in self._compared.items() if differs(value, expected[name])}

    def wrong_ends(self, package: Package | None) -> set[str]:
        """The model's outputs and the tensors at which it is cut, compared in full."""
        expected = self.whole.expected | self._given
        got = self._openvino(list(expected), package, WHOLE)
        return {name for name, value in expected.items() if name not in got or differs(got[name], value.ravel())}

    def cut_before(self, wrong: set[str]) -> bool:
        """Whether there was anything to cut. A node that is wrong on the reference's own values leaves nothing."""
        names = set()
        for node in self.whole.model.nodes:
            sources = self._compared_sources(node) if wrong.intersection(node.output) else set()
            floats = {name for name in sources if is_float(self._compared[name].dtype)}
            if floats and not sources & wrong:
                self.amplifiers[op_of(node)] = None
                names |= floats
        if names:
            self._give(self.whole._referenced(sorted(names))[0])
        return bool(names)

    @cached_property
    def _makers(self) -> dict[str, onnx.NodeProto]:
        return {name: node for node in self.whole.model.nodes for name in node.output}

    def _compared_sources(self, node: onnx.NodeProto) -> set[str]:
        """The nearest tensors above the node that were compared, so that no step between them goes unjudged."""
        seen, waiting = set(self._given), list(node.input)
        while waiting:
            if (name := waiting.pop()) not in seen and name in self._makers:
                seen.add(name)
                waiting += [] if name in self._compared else self._makers[name].input
        return (seen - set(self._given)) & set(self._compared)

    def _give(self, values: Values) -> None:
        graph, renamed = self.model.proto.graph, {name: f"{name}/given" for name in values}
        for node in graph.node:
            node.input[:] = [renamed.get(name, name) for name in node.input]
        for name, value in values.items():
            kind = helper.np_dtype_to_tensor_dtype(value.dtype)
            graph.input.append(helper.make_tensor_value_info(renamed[name], kind, value.shape))
            graph.output.extend([] if name in self.model.outputs else [onnx.ValueInfoProto(name=name)])
            self.inputs[renamed[name]] = value
        self._given |= values
