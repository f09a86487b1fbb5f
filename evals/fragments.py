"""Compile the code that a skill shows. Each function gives the errors, or None."""

import re
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ..tools.errors import Blocked, RequestError
from ..tools.frameworks.onnx.definition import parse
from ..tools.gate import jobs
from ..tools.gate.opencl import NO_DEVICE
from ..tools.targets.extension.layout import skeleton
from ..tools.workspace import build

TEMPLATES = Path(__file__).with_name("templates")
PORTS = 4  # inputs, and outputs, whose macros an OpenCL fragment may use
# A fragment for one of these libraries is checked only where it is installed.
OPTIONAL_HEADER = re.compile(r"(xbyak|dnnl)[\w/.]*: No such file")


def cpp(code: str) -> str | None:
    source = "ops/example/extension.cpp"  # by this name it is not optimised
    tree = {**skeleton(), "ops/example/op.hpp": (TEMPLATES / "example_op.hpp").read_text(), source: code}
    try:
        build.compile_all(tree, [source])
    except build.BuildError as error:
        return None if OPTIONAL_HEADER.search(str(error)) else str(error)
    return None


def opencl(code: str) -> str | None:
    attributes = "".join(f"#define {name} 1\n" for name in sorted(set(re.findall(r"\bATTRIBUTE_\w+", code))))
    files = {
        **{path: text for path, text in skeleton().items() if path.endswith(".cl")},
        "ops/example/gpu.xml": (TEMPLATES / "example_layer.xml").read_text(),
        "ops/example/gpu.cl": f"{attributes}#line 1\n{code}\n__kernel void do_nothing() {{}}\n",
    }
    launch = {"type_name": "ExtExample", "elementwise": False, "attributes": {}}
    tensors = {"feeds": [[np.zeros(1, np.float32)] * PORTS], "output_types": [[((1,), "float32")] * PORTS]}
    (result,) = jobs.run("opencl", [launch | tensors], {path: text.encode() for path, text in files.items()})
    if result.facts == {"device": None}:
        raise Blocked(NO_DEVICE)
    return result.error


def xml(code: str) -> str | None:
    try:
        ElementTree.fromstring(f"<fragment>{code}</fragment>")
    except ElementTree.ParseError as error:
        return str(error)
    return None


def onnxtxt(code: str) -> str | None:
    try:
        parse(code)
    except RequestError as error:
        return str(error)
    return None


# By a fence's label. A label with a further word, such as `cpp in-tree`, marks code that only a checkout can build.
COMPILERS: dict[str, Callable[[str], str | None]] = {
    "cpp": cpp,
    "c++": cpp,
    "opencl": opencl,
    "cl": opencl,
    "xml": xml,
    "onnxtxt": onnxtxt,
}
