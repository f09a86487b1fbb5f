"""Targets: the places where an op's parts live, and how they are built there."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, cast

from ..errors import RequestError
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


def open_target(path: Path) -> Target:
    if is_checkout(path):
        raise RequestError(
            f"{path} is a checkout of a project's source, and this needs an extension workspace. "
            "In a checkout, use enable with op names or op specs, status and verify."
        )
    return Extension(path)
