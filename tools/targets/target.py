"""What the orchestrator, the agents and the gate need from a target."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from ..cases import Array, Case
from ..report import OpReport, Origin, Stage
from ..spec import OpSpec
from ..workspace.sandbox import Outcome

Parts = Mapping[str, str]  # the text of an op's files, by their names
Package = Mapping[str, bytes]  # a built workspace: all that a sandboxed process needs in order to run its ops
EXPANSION = "expansion.json"  # takes the place of the frontend stage's files


def expansion_uses(parts: Parts) -> set[str]:
    """The ops that an expansion leaves in a model."""
    return set(json.loads(parts[EXPANSION]).get("uses", ())) if EXPANSION in parts else set()


class Conflict(Exception):
    """Someone else changed the op's files during the run, so the gate has not seen them as they would now stand."""


@dataclass(frozen=True)
class Change:
    spec: OpSpec
    base: Parts  # the op's files when the run began
    parts: Parts
    report: OpReport
    graph_nodes: int  # the size of the subgraph that its fusion replaces
    origin: Origin | None = None  # set when a model wrote any of it
    verb: str = "Enable"  # of its commit


class Target(Protocol):
    root: Path

    def specs(self) -> list[OpSpec]: ...

    def status(self, op: str) -> dict[str, Any]: ...

    def stage_files(self, stage: Stage) -> tuple[str, ...]:
        """The names of the files that make up a stage."""

    def read(self, spec: OpSpec) -> Parts: ...

    def written_by_model(self, spec: OpSpec) -> tuple[list[Stage], Origin | None]:
        """The stages that a model wrote, and the run in which it did."""

    def package(self, spec: OpSpec, parts: Parts, whole: bool = False, sanitize: bool = False) -> Package:
        """Build `parts` without touching the target; with `whole`, beside its other ops. Raises BuildError."""

    def as_built(self) -> Package:
        """The target's files as they are, built. Raises BuildError."""

    def lay_out(self, spec: OpSpec, parts: Parts, folder: Path) -> Path:
        """Write a scratch copy for an agent. Returns the folder of the op's files in it."""

    def with_tests(self, spec: OpSpec, parts: Parts, cases: Sequence[Case]) -> Parts:
        """`parts` with the spec, and with a test for each stage that has none."""

    def run_tests(self, spec: OpSpec, parts: Parts, stage: Stage) -> Outcome:
        """Run a stage's tests in the sandbox. Raises BuildError."""

    def neighbours(self, spec: OpSpec) -> list[tuple[bytes, list[Array]]]:
        """A small model and its inputs for each of the other ops, which a new fusion must not harm."""

    def create(self) -> None:
        """Make the target, with no ops, unless it exists."""

    def commit(self, change: Change, always: bool) -> list[str]:
        """Move in what the gate passed. Returns notes for the user. Raises Conflict."""

    def fingerprint(self, spec: OpSpec) -> str:
        """Changes whenever the op's files or those that it builds on change."""

    def build(self) -> None:
        """Bring the built library up to date with the files. Raises BuildError."""

    def refresh(self) -> list[str]:
        """Rebuild a library that was built for another OpenVINO version. Returns notes for the user."""

    def load(self) -> ModuleType:
        """The target as a Python package, built first if need be."""
