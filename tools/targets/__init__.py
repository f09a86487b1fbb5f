"""Targets: the places where an op's parts live, and how they are built there."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ..errors import RequestError
from ..spec import OpSpec
from .extension.workspace import Extension
from .target import Target

if TYPE_CHECKING:
    from .checkout.project import Project

# Each package's `project.py` has a `PROJECT`. A checkout is known by a folder that only its project has.
CHECKOUTS = {"openvino": "src/core/include/openvino", "onnx": "onnx/defs", "onnx_mlir": "src/Dialect/ONNX"}


def is_checkout(path: Path) -> bool:
    return any((path / marker).is_dir() for marker in CHECKOUTS.values())


def project_of(path: Path) -> "Project":
    package = next(package for package, marker in CHECKOUTS.items() if (path / marker).is_dir())
    return cast("Project", import_module(f"{__name__}.{package}.project").PROJECT)


def status_in(path: Path, op: str) -> dict[str, Any]:
    if not is_checkout(path):
        return Extension(path).status(op)
    from .checkout.tree import Tree

    project = project_of(path)
    return {"target": project.name, "parts": project.status(Tree(path), op.strip())}


def specs_in(path: Path) -> list[OpSpec]:
    """The ops of a workspace, or those for which opwright has made a branch in a checkout."""
    from .checkout.branch import records

    return [record.spec for record in records(path)] if is_checkout(path) else Extension(path).specs()


def open_target(path: Path) -> Target:
    if is_checkout(path):
        raise RequestError(
            f"{path} is a checkout of a project's source, and this needs an extension workspace. "
            "In a checkout, use enable with op names or op specs, status and verify."
        )
    return Extension(path)
