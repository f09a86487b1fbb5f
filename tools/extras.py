"""The optional parts of an installation, and how one that is missing gets installed."""

import importlib
import os
import shlex
import subprocess
import sys
from importlib.metadata import distributions
from importlib.util import find_spec

from .errors import Blocked

MODULES = {
    "torch": ("torch", "expecttest"),  # PyTorch's test samples import the second
    "tensorflow": ("tensorflow",),
    "hub": ("huggingface_hub", "transformers", "torch"),
    "bench": ("torch", "matplotlib"),
    "dask": ("distributed",),
}


def install_line(extra: str) -> str:
    return f"{shlex.quote(sys.executable)} -m pip install 'opwright[{extra}]'"


def require(extra: str, what: str, only: str | None = None) -> None:
    """`only` is the one module of the extra that is needed. Under bin/opwright, what is missing is installed."""
    modules = [only] if only else MODULES[extra]
    if not all(map(find_spec, modules)) and (installer := os.environ.get("OPWRIGHT_INSTALLER")):
        before = _versions()
        subprocess.run([installer, "--install", extra], stdin=subprocess.DEVNULL)
        importlib.invalidate_caches()
        if replaced := sorted(name for name, _ in before - _versions() if name in sys.modules):
            raise Blocked(f"The extra '{extra}' is installed, with another {replaced[0]}. Start opwright again.")
    if not all(map(find_spec, modules)):
        raise Blocked(f"{what} needs an extra. Install it with: {install_line(extra)}")


def _versions() -> set[tuple[str, str]]:
    return {(each.name, each.version) for each in distributions()}
