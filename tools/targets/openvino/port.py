"""What the drafts port from: the op as the gate passed it in an extension of the released wheel."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from ...cases import Case
from ...drafts import forms, gpu, kernels
from ...drafts.graph import Lowered, lower
from ...drafts.source import element_type
from ...drafts.table import NoDraft
from ...frameworks import framework
from ...report import Stage
from ...spec import FLOATS, OpSpec
from ..checkout.project import Proof, Request
from ..checkout.rendering import renderer
from ..checkout.tree import Edits, Tree, without_comments
from .op import CORE, REFERENCE, Op
from .samples import Sample, samples

render = renderer(__file__)
SEED = 0  # a rerun writes the same tests


@dataclass
class Port:
    request: Request | None = None  # None where only the status is wanted
    stages: tuple[Stage, ...] = ()

    @property
    def asked(self) -> Request:
        assert self.request
        return self.request

    @cached_property
    def proof(self) -> Proof:
        return self.asked.prove(self.stages)

    @property
    def spec(self) -> OpSpec:
        return self.proof.spec

    @cached_property
    def cases(self) -> list[Case]:
        return framework(self.asked.spec.framework).suite(self.asked.spec, SEED).cases

    @cached_property
    def direct_samples(self) -> list[Sample]:
        return samples(self.cases, lambda case: case.direct and case.type in FLOATS)

    @property
    def lowered(self) -> Lowered:
        if isinstance(self._lowered, NoDraft):
            raise self._lowered
        return self._lowered

    @cached_property
    def _lowered(self) -> Lowered | NoDraft:
        """Only a graph from which the extension's own class was printed has been through the gate."""
        if self.proof.report.stages["core"].result != "passed":
            return NoDraft("its class has not passed the gate as an extension")
        if not self.spec.elementwise:
            return NoDraft("it is not element-wise")
        cause = NoDraft("its class in the extension was not printed from a definition")
        for built_in in (False, True) if self.spec.framework == "onnx" else (False,):
            try:
                lowered = lower(self.spec, built_in, None)
                if kernels.core(lowered)["op.cpp"] == self.proof.parts.get("op.cpp"):
                    return lowered
            except NoDraft as error:
                cause = cause if built_in else error
        return cause

    def was_drafted(self, stage: Literal["cpu", "gpu"]) -> bool:
        """The formula in single precision passed there, or could not be tried."""
        report = self.proof.report.stages[stage]
        if report.result != "passed":
            return report.result == "blocked"
        # To a later run, an earlier one's draft is existing code.
        draft, file = (kernels.cpu, "cpu.cpp") if stage == "cpu" else (gpu.draft, "gpu.cl")
        try:
            return report.author == "draft" or draft(self.lowered)[file] == self.proof.parts.get(file)
        except NoDraft:
            return False

    def context(self, op: Op, language: forms.Language = "reference") -> dict[str, Any]:
        given = forms.context(self.lowered, language)
        tensors = given["inputs"] + given["outputs"]
        if odd := [each["name"] for each in tensors if not (each["real"] and each["generic"])]:
            raise NoDraft(f"its tensor {odd[0]} is not of the op's own floating-point type")
        if given["least_rank"]:
            raise NoDraft("its definition holds a constant that is not a scalar")
        types = [name for name in FLOATS if name in self.spec.types[self.spec.main_type]]
        attributes = self.lowered.attributes
        other = {"float": 0.75, "int": 3}
        return given | {
            "op": op,
            "inputs": [each["name"] for each in given["inputs"]],
            "outputs": [each["name"] for each in given["outputs"]],
            "unary": len(tensors) == 2,
            "types": list(map(element_type, types)),
            # No attribute is at its default here, so a test shows one that is lost.
            "example": {
                name: self.spec.variants()[-1][a.name] if a.choices else other[a.type] + index + (a.default or 0)
                for index, (name, a) in enumerate(attributes.items())
            },
        }

    def files(self, op: Op, templates: dict[str, str], **more: Any) -> Edits:
        """The file at each path from its template."""
        context = self.context(op) | more
        return {path: render(template, **context) for path, template in templates.items()}

    def is_ours(self, tree: Tree, op: Op) -> bool:
        """The tree's class is the drafted one, so other drafts know its constructor and its meaning."""
        header, reference = f"{CORE}/include/{op.header}", f"{REFERENCE}/{op.stem}.hpp"
        if not tree.exists(header) or "core" not in self.stages:
            return False
        try:
            drafted = self.files(op, {header: "core/op.hpp", reference: "core/reference.hpp"})
        except NoDraft:
            return False
        return all(_tokens(text) == _tokens(tree.read(path)) for path, text in drafted.items())

    def beside_core(self, tree: Tree, op: Op, templates: dict[str, str], **more: Any) -> Edits:
        """Files that use the drafted class."""
        edits = self.files(op, templates, **more)
        if not self.is_ours(tree, op):
            raise NoDraft(f"the tree's {op.name} is not the class that the drafts write")
        return new_files(tree, edits)


def new_files(tree: Tree, edits: Edits) -> Edits:
    if taken := [path for path in edits if tree.exists(path) and _tokens(tree.read(path)) != _tokens(edits[path])]:
        raise NoDraft(f"{taken[0]} exists, and holds something else")
    return {path: text for path, text in edits.items() if not tree.exists(path)}


def _tokens(text: str) -> str:
    """What no formatter changes: it also sorts includes, and splits strings."""
    return re.sub(r'#include .*|\s+|"', "", without_comments(text, ".cpp"))
