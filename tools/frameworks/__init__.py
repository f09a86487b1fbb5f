"""Source frameworks: each turns an op's name into a spec, and a spec into cases with expected outputs."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from ..cases import Case, Suite
from ..errors import RequestError
from ..extras import require
from ..spec import OpSpec

PACKAGES = {"onnx": None, "pytorch": "torch", "tensorflow": "tensorflow"}  # each with the extra that it needs


class Framework(Protocol):
    def names(self) -> list[str]:
        """Every op that the framework knows."""

    def spec(self, op: str) -> OpSpec: ...

    def tests(self, spec: OpSpec) -> list[Case]:
        """The framework's own tests of the op."""

    def suite(self, spec: OpSpec, seed: int, full: bool = False, cuts: Sequence[Path] = ()) -> Suite:
        """The framework's own tests, seeded generated cases, and the op's among `cuts`, nodes of a user's model."""


def framework(name: str) -> Framework:
    """Each is FRAMEWORK in its package's framework.py, which is slow to import."""
    if name not in PACKAGES:
        raise RequestError(f"'{name}' is not a framework. Give one of {', '.join(PACKAGES)}.")
    if extra := PACKAGES[name]:
        require(extra, f"An op from {name}")
    return cast(Framework, import_module(f".{name}.framework", __package__).FRAMEWORK)
