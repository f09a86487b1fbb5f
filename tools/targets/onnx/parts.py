"""Where an op's parts are in a checkout of ONNX. Names match exactly, and comments do not count."""

import re
from typing import NamedTuple

from ..checkout.tree import Tree
from . import cpp

SETS = "onnx/defs/operator_sets.h"
CONVERTER = "onnx/version_converter/convert.h"
NODE_TESTS = "onnx/backend/test/case/node"
TEST_FOLDERS = ("tests/python", "onnx/test")  # since mid-2026, and before
# The infix of a domain's schema macro, and the folder of its reference implementations.
DOMAINS = {
    "": ("", ""),
    "ai.onnx.ml": ("ML_", "aionnxml/"),
    "ai.onnx.preview": ("PREVIEW_", "aionnx_preview/"),
    "ai.onnx.preview.training": ("PREVIEW_TRAINING_", "aionnx_preview_training/"),
}


class Schema(NamedTuple):
    path: str
    version: int
    item: cpp.Item
    text: str  # from the macro's name to its semicolon, with spaces for comments
    helpers: str  # the same for all that it uses from its folder

    @property
    def has_inference(self) -> bool:
        return bool(re.search(r"\bTypeAndShapeInferenceFunction\s*\(", self.text + self.helpers))

    @property
    def has_body(self) -> bool:
        return bool(
            re.search(r"\b(FunctionBody|SetContextDependentFunctionBodyBuilder)\s*\(", self.text + self.helpers)
        )


class Op(NamedTuple):
    tree: Tree
    name: str
    domain: str = ""

    @property
    def stem(self) -> str:
        return snake_case(self.name)

    def schemas(self) -> list[Schema]:
        """Oldest first."""
        macro = rf"\bONNX_{DOMAINS[self.domain][0]}OPERATOR_SET_SCHEMA\s*\(\s*{re.escape(self.name)}\s*,\s*(\d+)\s*,"
        found = []
        for path in self._naming("onnx/defs/**/*.cc"):
            text = self.tree.read(path)
            for call in re.finditer(macro, cpp.masked(text)):
                item = next((i for i in cpp.items(text) if i.start <= call.start() < i.end), None)
                if item:
                    code = self.tree.code(path)[call.start() : item.end]
                    found.append(Schema(path, int(call[1]), item, code, self._helpers(path, item)))
        return sorted(found, key=lambda schema: schema.version)

    def registrations(self) -> tuple[list[int], list[int]]:
        """The versions that are declared, and those that an opset's `ForEachSchema` lists."""
        owner = {"": r"Onnx\s*,\s*", "ai.onnx.ml": r"OnnxML\s*,\s*"}.get(self.domain, r"(?:OnnxPreview\s*,\s*)?")
        name = rf"\w*SCHEMA_CLASS_NAME\(\s*{owner}(\d+)\s*,\s*{re.escape(self.name)}\s*\)"
        code = "".join(map(self.tree.code, self._naming("onnx/defs/operator_sets*.h")))
        declared, listed = (re.findall(rf"{before}\s*{name}", code) for before in (r"\bclass", "GetOpSchema<"))
        return list(map(int, declared)), list(map(int, listed))

    @property
    def reference_list(self) -> str:
        return f"onnx/reference/ops/{DOMAINS[self.domain][1]}_op_list.py"

    @property
    def classes(self) -> str:
        """A pattern for the names of its reference's classes."""
        return rf"{re.escape(self.name)}(?:_\d+)?\b"

    def reference(self) -> str | None:
        files = self._naming(self.reference_list.replace("_op_list", "*"))
        return next((path for path in files if re.search(rf"(?m)^class {self.classes}", self.tree.code(path))), None)

    def listed(self) -> tuple[list[str], list[str]]:
        """The classes that the list imports, and those that it exports."""
        code = self.tree.code(self.reference_list)
        imports = " ".join(re.findall(r"(?m)^from \S+ import (\([^)]*\)|.*)", code))
        exports = " ".join(re.findall(r"(?ms)^__all__ = \[(.*?)\]", code))
        return re.findall(rf"\b{self.classes}", imports), re.findall(rf'"({self.classes})"', exports)

    def node_tests(self) -> str | None:
        """The op's own file. Other ops' tests may use it too, as a loop's body does."""
        key = self.name.lower()
        for path in self._naming(f"{NODE_TESTS}/**/*.py"):
            code = self.tree.code(path)
            names = [path.rpartition("/")[2].removesuffix(".py"), *re.findall(r"(?m)^class (\w+)", code)]
            names += re.findall(r'"test_(\w+)"', code)
            if self.mentions(path) and "expect(" in code and key in {n.replace("_", "").lower() for n in names}:
                return path
        return None

    def tests(self, *names: str) -> list[str]:
        return self.tree.glob(*(f"{folder}/{name}" for folder in TEST_FOLDERS for name in names))

    def inference_tests(self) -> int:
        return sum(map(self.mentions, self.tests("*inference*_test.py")))

    def converter_tests(self, direction: str = "upgrade") -> int:
        return sum(map(self.mentions, self.tests(f"version_converter/automatic_{direction}_test.py")))

    def is_documented(self) -> bool:
        anchor = f'<a name="{self.domain}.{self.name}">' if self.domain else f'<a name="{self.name}">'
        return any(anchor in self.tree.code(path) for path in self.tree.glob("docs/Operators*.md"))

    def mentions(self, path: str) -> int:
        """How often a test names the op as a string, or calls it in ONNX's text syntax."""
        if self.name not in self.tree.read(path):
            return 0
        code = re.sub(r"(?s)excluded_ops = \{.*?\}", "", self.tree.code(path))
        name = re.escape(self.name)
        return len(re.findall(rf"""["']{name}["']|= *(?:ai\.onnx[a-z.]*\.)?{name} *[(<]""", code))

    def status(self) -> dict[str, bool]:
        schemas, (declared, listed), (imported, _) = self.schemas(), self.registrations(), self.listed()
        wanted = {schemas[-1].version} if schemas else set(declared)
        return {
            "schema": bool(schemas),
            "registration": bool(wanted & set(declared) & set(listed)),
            "inference": bool(schemas) and schemas[-1].has_inference,
            "reference": bool(self.reference() and imported),
            "node_tests": bool(self.node_tests()),
            "inference_tests": bool(self.inference_tests()),
            "converter_tests": bool(self.converter_tests()),
            "docs": self.is_documented(),
        }

    def _naming(self, pattern: str) -> list[str]:
        return [path for path in self.tree.glob(pattern) if self.name in self.tree.read(path)]

    def _helpers(self, path: str, schema: cpp.Item) -> str:
        users, found = [schema], list[str]()
        folder = path.rpartition("/")[0]  # old.cc may declare a function of defs.cc as extern
        for file in dict.fromkeys([path, *(f"{folder}/{name}" for name in ("defs.cc", "utils.h", "utils.cc"))]):
            code = self.tree.code(file)
            used = cpp.used_by(users, helpers_in(self.tree.read(file)))
            users, found = users + used, found + [code[item.start : item.end] for item in used]
        return "\n".join(found)


def snake_case(name: str) -> str:
    """As ONNX names its files, with a run of capitals kept whole: QLinearConv is qlinear_conv."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def helpers_in(text: str) -> list[cpp.Item]:
    return [item for item in cpp.items(text) if item.name and not item.name.startswith("ONNX_")]


def op_named(tree: Tree, typed: str) -> Op:
    """`Relu`, `ai.onnx.ml.Scaler`, `Scaler`, or a custom domain's op, which ONNX takes into its default domain."""
    domain, _, name = typed.removeprefix("onnx::").rpartition(".")
    if domain:
        return Op(tree, name, domain if domain in DOMAINS else "")
    return next((op for op in (Op(tree, name, each) for each in DOMAINS) if op.schemas()), Op(tree, name))
