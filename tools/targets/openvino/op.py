"""An op's names in an OpenVINO tree. A file's stem does not follow from the class, so both are looked up."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from ..checkout.lists import places
from ..checkout.rendering import camel_case
from ..checkout.tree import Tree

CORE = "src/core"
HEADERS, OPSETS = f"{CORE}/include/openvino/op", f"{CORE}/include/openvino/opsets"
REFERENCE, SHAPES = f"{CORE}/reference/include/openvino/reference", f"{CORE}/shape_inference/include"
COMMON = "src/frontends/common_translators/**/*"
REGISTERED = r"^_OPENVINO_OP_REG\((?P<key>\w+),"


@dataclass(frozen=True)
class Op:
    name: str
    opset: int
    stem: str

    @classmethod
    def of(cls, tree: Tree, wish: str) -> "Op":
        """The newest version of the class, or else the names that a new one gets. Frameworks differ in case."""
        name = camel_case(wish) or wish
        declared = re.compile(rf'\bOPENVINO_OP\(\s*"({name})",\s*"opset(\d+)"', re.I)
        headers = (path for path in tree.glob(f"{HEADERS}/*.hpp") if declared.search(tree.read(path)))
        found = [
            cls(each[1], int(each[2]), PurePosixPath(path).stem)
            for path in headers
            for each in declared.finditer(tree.code(path))
        ]
        new = cls(name, open_opset(tree), snake_case(name))
        return max(found, key=lambda op: (op.name == name, op.opset), default=new)

    @property
    def type(self) -> str:
        return f"ov::op::v{self.opset}::{self.name}"

    @property
    def namespaces(self) -> str:
        """A pattern. The classes of the first two opsets may lie in v0."""
        return f"(?:v{self.opset}|v0)" if self.opset < 3 else f"v{self.opset}"

    @property
    def pattern(self) -> str:
        """The class as code names it."""
        return rf"\b(?:{self.namespaces}|opset{self.opset})::{self.name}\b"

    @property
    def header(self) -> str:
        return f"openvino/op/{self.stem}.hpp"

    def uses(self, tree: Tree, *patterns: str) -> list[str]:
        return sorted(set(places(tree, self.name, self.pattern, *patterns)))


def table(opset: int) -> str:
    return f"{OPSETS}/opset{opset}_tbl.hpp"


def tables(tree: Tree) -> dict[int, int]:
    """How many ops each opset has."""
    numbers = [int(found[1]) for path in tree.glob(f"{OPSETS}/*") if (found := re.search(r"opset(\d+)_tbl", path))]
    return {number: len(re.findall(REGISTERED, tree.code(table(number)), re.M)) for number in sorted(numbers)}


def open_opset(tree: Tree) -> int:
    """An open table holds little but its new ops. One that is as long as the one before it is closed."""
    sizes = tables(tree)
    last = max(sizes, default=0)
    return last + 1 if not last or sizes[last] >= sizes.get(last - 1, sizes[last] + 1) else last


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
