"""What a project's module says about its checkouts. It only reads a `Tree` and returns edits; it runs no git."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ...drafts.table import NoDraft
from ...report import Check, OpReport, Stage
from ...spec import OpSpec
from ..target import Parts
from .tree import Edits, Tree


class Proof(NamedTuple):
    """The op as an extension of the released OpenVINO wheel, and the gate's word on that."""

    spec: OpSpec  # with the definition that the run found
    parts: Parts
    report: OpReport


@dataclass(frozen=True)
class Request:
    spec: OpSpec
    stages: tuple[Stage, ...]  # empty: only the stages that the op needs
    base: Tree  # the checkout where the branch begins. The same on a rerun, unlike the tree that steps are given
    prove: Callable[[tuple[Stage, ...]], Proof]  # runs once for these stages, and is reported as evidence of its own


def no_draft(_: Tree) -> Edits:
    raise NoDraft("this part is not drafted")


@dataclass(frozen=True)
class Generator:
    """One of the project's own scripts, which writes files that are committed. It runs in the sandbox."""

    command: str
    outputs: tuple[str, ...]  # patterns
    needs_build: bool = False


@dataclass(frozen=True)
class Step:
    """One commit. It is done when `faults` finds none; otherwise the draft, a model and the placeholder take turns."""

    name: str
    stage: Stage  # where the report counts it; several steps may share one
    subject: str  # of its commit
    faults: Callable[[Tree], list[str]]  # the structural checks: what is missing, doubled or stale, a sentence each
    draft: Callable[[Tree], Edits] = no_draft  # only what is missing. One that leaves faults is where a model starts
    placeholder: Callable[[Tree], Edits] = no_draft  # registered, and stops with a message that holds PLACEHOLDER
    skills: tuple[str, ...] = ()  # none: no model works on this step
    pages: tuple[str, ...] = ()  # pages of those skills that its model is given at once, such as `in-tree.md`
    writable: tuple[str, ...] = ()  # patterns of the files that its model may write
    briefing: Callable[[Tree], str] = lambda _: ""  # what else its model is shown, in Markdown
    # What can run without the project's build, such as compiling against a wheel's headers. Asked once `faults` is
    # empty. A failed check rejects the attempt, and a blocked one is only reported.
    checks: Callable[[Tree], Sequence[Check]] = lambda _: ()
    generator: Generator | None = None  # runs after each attempt's edits, and before `faults`


PLACEHOLDER = "is a placeholder, and is not implemented yet"


@dataclass(frozen=True)
class Commands:
    """Shell commands, run at the root of a copy of the tree. `$BUILD` is a folder that lasts from run to run."""

    build: str
    test: str  # its output must count the tests, as pytest, GoogleTest, CTest, lit and unittest do
    holds: str | None = None  # after any build: fails unless what was built holds the change
    # A command that fails, and prints why, where this default build cannot or should not run unasked.
    ready: str = "true"
    title: str | None = None  # of the pull request; otherwise its first commit's subject
    onward: OpSpec | None = None  # the op as this project now defines it, to be taken on into OpenVINO


class Project(Protocol):
    name: str  # in JSON: openvino, onnx, onnx-mlir
    title: str

    def status(self, tree: Tree, op: str) -> dict[str, bool]:
        """Which parts exist. `op` is as a person typed it, and may be unknown to every framework."""

    def steps(self, request: Request) -> list[Step]:
        """In the order of their commits, and also those that are done. Raises RequestError."""

    def format(self, tree: Tree, path: str, text: str) -> str:
        """`text`, which is to replace the file in `tree`, as the project's formatter leaves it."""

    def commands(self, tree: Tree, request: Request) -> Commands:
        """For a checkout whose owner has set none."""
