"""What the gate found."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..cases import Case
from ..spec import OpSpec
from .jobs import Result

SHOWN = 5
MISSING = re.compile(r"(?:No conversion rule found for operations|no translator found for operation\(s\)): (.*)")


def missing_ops(errors: Iterable[str]) -> set[str]:
    ops = (op.strip() for error in errors for found in MISSING.findall(error) for op in found.split(","))
    # ONNX adds the opset, and an exported program's aten.var.correction is an overload of aten::var.
    return {re.sub(r"^aten\.(\w+)\.\w+$", r"aten::\1", re.sub(r"-\d+$", "", op)) for op in ops}


def shortened(failure: str, most: int = 400) -> str:
    """One line. A case with many attributes gives way to what went wrong with it."""
    case, mark, fault = " ".join(failure.split()).partition("): ")
    room = max(most // 3, most - len(fault) - len("...): "))
    return (f"{case[:room]}...{mark}{fault}" if mark and len(case) > room else case + mark + fault)[:most]


@dataclass
class Verdict:
    passed: set[str] = field(default_factory=set)
    failures: dict[str, str] = field(default_factory=dict)  # by case
    error: str | None = None  # a fault of the whole stage, such as a build error
    refused: set[str] = field(default_factory=set)  # failing cases that stop with an error, and so give no wrong values
    wrong: set[str] = field(default_factory=set)  # failing cases that run to their end
    inherited: set[str] = field(default_factory=set)  # wrong on the stock wheel too, and beyond the reach of a refusal
    limits: dict[str, str] = field(default_factory=dict)  # by kind, so that one example stands for many
    scalar_nodes: bool = False  # the stock graph holds a node that the CPU plugin runs one element at a time
    emits_op: bool = False  # the converted graph holds the custom op
    graph_nodes: int = 0
    registered: list[str] | None = None  # what the library says that it holds
    device: str | None = None
    more: dict[str, Any] = field(default_factory=dict)  # further fields of the stage's report
    uses: set[str] = field(default_factory=set)  # the ops that a decomposition went through

    @property
    def ok(self) -> bool:
        return bool(self.passed) and not self.failures and self.error is None

    @property
    def is_sound(self) -> bool:
        """Some cases pass, and the rest are refused rather than answered wrongly, unless that is inherited."""
        return bool(self.passed) and self.error is None and self.refused | self.inherited >= set(self.failures)

    @property
    def missing(self) -> set[str]:
        """The ops that OpenVINO says that it cannot translate."""
        return missing_ops(self.failures.values())

    @property
    def findings(self) -> str:
        """For a model or a person: the first failure of each kind."""
        if self.error or self.ok:
            return self.error or f"All {len(self.passed)} cases pass."
        if not self.failures:
            return "No case could run, and zero cases is a failure."
        kinds = {text.partition("): ")[2][:60]: text for text in reversed(self.failures.values())}
        lines = [f"- {text}" for text in list(reversed(kinds.values()))[:SHOWN]]
        names = ", ".join(list(self.failures)[:40])
        lines += [f"Failing: {names}"] if self.passed else []
        return "\n".join([f"{len(self.failures)} of {len(self.failures) + len(self.passed)} cases fail.", *lines])

    @property
    def summary(self) -> str:
        """One line."""
        return shortened(" ".join(self.findings.splitlines()[:2]).replace(". - ", "; first: "))

    def note_graphs(self, spec: OpSpec, cases: Sequence[Case], results: Sequence[Result]) -> None:
        """What the converted graphs are like."""
        for case, result in zip(cases, results, strict=True):
            if spec.type_name in result.facts.get("ops", ()):
                self.emits_op = True
            elif case.type == "float32" and case.must_fuse and not result.error:
                self.graph_nodes = max(self.graph_nodes, len(result.facts["ops"]))
                self.scalar_nodes |= any(
                    kind in ("Eltwise", "Math", "Reference") and how.startswith("ref")
                    for kind, how in result.facts["runtime"]
                )

    def merge(self, other: "Verdict") -> "Verdict":
        """A case passes only if it failed in neither."""
        failures = other.failures | self.failures
        return Verdict(
            passed=(self.passed | other.passed) - set(failures),
            failures=failures,
            error=self.error or other.error,
            refused=(self.refused | other.refused)
            - (set(self.failures) - self.refused)
            - (set(other.failures) - other.refused),
            wrong=self.wrong | other.wrong,
            inherited=self.inherited | other.inherited,
            limits=other.limits | self.limits,
            scalar_nodes=self.scalar_nodes or other.scalar_nodes,
            emits_op=self.emits_op or other.emits_op,
            graph_nodes=max(self.graph_nodes, other.graph_nodes),
            registered=self.registered,
            device=self.device or other.device,
            more=other.more | self.more,
        )
