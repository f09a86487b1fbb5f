"""Source frameworks: each turns an op's name into a spec, and a spec into cases with expected outputs."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from ..cases import Case, Suite
from ..errors import RequestError
from ..extras import require
from ..spec import DECOMPOSITION, OpSpec


class Listing(NamedTuple):
    """What is known of a framework without importing it."""

    title: str
    extra: str | None = None  # that installs it
    prefixes: tuple[str, ...] = ()  # by which people qualify its ops, as in torch.lgamma


FRAMEWORKS = {
    "onnx": Listing("ONNX"),
    "pytorch": Listing("PyTorch", "torch", ("pytorch", "torch", "aten")),
    "tensorflow": Listing("TensorFlow", "tensorflow", ("tensorflow", "tf")),
}


class Framework(Protocol):
    """A subclass writes the first four methods. The rest matter only where a workspace can expand its ops."""

    decomposes: bool = False  # its expansions run its own decompositions, and list every op that those go through

    def names(self) -> list[str]:
        """Every op that the framework knows."""

    def spec(self, op: str) -> OpSpec: ...

    def tests(self, spec: OpSpec) -> list[Case]:
        """The framework's own tests of the op."""

    def suite(self, spec: OpSpec, seed: int, full: bool = False, cuts: Sequence[Path] = ()) -> Suite:
        """The framework's own tests, seeded generated cases, and the op's among `cuts`, nodes of a user's model."""

    def is_beyond_expansion(self, spec: OpSpec, case: Case, fails_as_before: bool) -> bool:
        """Whether a case that stays wrong is one that no expansion of the op can reach."""
        return False

    def fault_of_decomposition(self, spec: OpSpec, text: str) -> str | None:
        """Why this definition.py may not be used."""
        return f"An op from {spec.framework} has no {DECOMPOSITION}."


def framework(name: str) -> Framework:
    """Each is FRAMEWORK in its package's framework.py, which is slow to import."""
    if name not in FRAMEWORKS:
        raise RequestError(f"'{name}' is not a framework. Give one of {', '.join(FRAMEWORKS)}.")
    if extra := FRAMEWORKS[name].extra:
        require(extra, f"An op from {name}")
    return cast(Framework, import_module(f".{name}.framework", __package__).FRAMEWORK)
