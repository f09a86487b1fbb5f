"""The core op: class, opset, shape inference, reference, template plugin, tests, specification and Python API."""

import keyword
import re
from collections.abc import Callable, Iterator

from ...drafts.table import NoDraft
from ..checkout import lists
from ..checkout.lists import places
from ..checkout.parts import Part, Parts
from ..checkout.tree import Edits, Tree
from .op import CORE, HEADERS, OPSETS, REFERENCE, REGISTERED, SHAPES, Op, open_opset, snake_case, table, tables
from .port import Port, new_files, render

UMBRELLA, DECLARATIONS = f"{HEADERS}/ops.hpp", f"{CORE}/dev_api/openvino/op/ops_decl.hpp"
COUNTS = f"{CORE}/tests/opset.cpp"
TEMPLATE = "src/plugins/template"
EVALUATES, INTERPRETED = f"{TEMPLATE}/backend/ops/ops_evaluates.hpp", f"{TEMPLATE}/backend/opset_int_tbl.hpp"
CONFORMANCE_ROOT = "src/tests/functional/plugin/conformance"
CONFORMANCE = f"{CONFORMANCE_ROOT}/test_runner/op_conformance_runner/src/op_impl_check/single_op_graph.cpp"
DOCS = "docs/articles_en/documentation/openvino-ir-format/operation-sets"
PYTHON, PYTHON_TESTS = "src/bindings/python/src/openvino", "src/bindings/python/tests/test_graph"
FOLDERS = (CORE, TEMPLATE, CONFORMANCE_ROOT, DOCS, "src/bindings/python")
COUNT = r"(OpsetTestParams\s*\{{\s*ov::get_opset{},\s*)(\d+)"


def parts(name: str, port: Port) -> Parts:
    return Parts(name, lambda tree: _Core(Op.of(tree, name), port).parts(), tuple(f"{each}/**/*" for each in FOLDERS))


def opset_faults(tree: Tree, base: Tree, name: str) -> Iterator[str]:
    op, first_open = Op.of(tree, name), open_opset(base)
    for number in tables(base):
        if number < first_open and tree.code(table(number)) != base.code(table(number)):
            yield f"opset{number} is closed, and its table was changed."
    if tree.exists(f"{CORE}/include/{op.header}") and not base.exists(f"{CORE}/include/{op.header}"):
        if op.opset < first_open:
            yield f"A new op belongs to opset{first_open}, and {op.name} says opset{op.opset}."
        if not _count(tree, op):
            yield f"{COUNTS} does not count the ops of opset{op.opset}."


def _count(tree: Tree, op: Op) -> re.Match[str] | None:
    return re.search(COUNT.format(op.opset), tree.code(COUNTS))


class _Core:
    def __init__(self, op: Op, port: Port) -> None:
        self.op, self.port = op, port
        self.header = f"{CORE}/include/{op.header}"
        self.package = f"{PYTHON}/opset{op.opset}"
        self.registration = f"_OPENVINO_OP_REG({op.name}, ov::op::v{op.opset})"

    def parts(self) -> list[Part]:
        op, name, stem = self.op, self.op.name, self.op.stem

        def matches(regex: str, *patterns: str) -> Callable[[Tree], list[str]]:
            return lambda tree: places(tree, name, regex, *patterns)

        def file(part: str, path: str, template: str, *patterns: str, samples: bool = False) -> Part:
            """Any file among `patterns` that uses the class will do."""

            def add(tree: Tree) -> Edits:
                more = {"samples": self.port.direct_samples} if samples else {}
                return self.port.beside_core(tree, op, {path: template}, **more)

            return Part(part, path, lambda tree: op.uses(tree, *patterns), add)

        def has(path: str) -> Callable[[Tree], bool]:
            return lambda tree: tree.exists(path)

        def is_evaluated_there(tree: Tree) -> bool:
            return bool(op.uses(tree, f"{TEMPLATE}/backend/ops/*.cpp"))

        return [
            Part(
                "class",
                f'a class with OPENVINO_OP("{name}", "opset{op.opset}", ...), in {HEADERS}/',
                matches(rf'\bOPENVINO_OP\(\s*"{name}",\s*"opset{op.opset}"', f"{HEADERS}/*.hpp"),
                self._class,
                once=True,
            ),
            Part(
                "source",
                f"{name}::clone_with_new_inputs and the class's other methods, in {CORE}/src/op/",
                matches(rf"\b{name}::clone_with_new_inputs\(", f"{CORE}/src/op/*.cpp"),
                lambda tree: self.port.beside_core(tree, op, {f"{CORE}/src/op/{stem}.cpp": "core/op.cpp"}),
            ),
            Part(
                "shape_inference",
                f"an element-wise base class, or shape_infer in {SHAPES}/",
                self._shape_inference,
                lambda tree: self.port.beside_core(
                    tree, op, {f"{SHAPES}/{stem}_shape_inference.hpp": "core/shape_inference.hpp"}
                ),
            ),
            Part("reference", f"the kernel {REFERENCE}/{stem}.hpp", self._reference),
            Part(
                "umbrella",
                f"the include of {op.header} in {UMBRELLA}",
                lambda tree: places(tree, op.header, f'^#include "{op.header}"', UMBRELLA),
                lambda tree: lists.included(tree, UMBRELLA, op.header),
                once=True,
            ),
            Part(
                "declaration",
                f"class {name}; in {DECLARATIONS}",
                self._declared,
                self._declare,
                once=True,
                applies=has(DECLARATIONS),
            ),
            Part(
                "opset",
                f"_OPENVINO_OP_REG({name}, ...) in {table(op.opset)}",
                matches(rf"^_OPENVINO_OP_REG\({name},", table(op.opset)),
                self._register,
                once=True,
            ),
            Part(
                "opset_count",
                f"the number of entries in opset{op.opset}'s table, as its count in {COUNTS}",
                self._counted,
                self._recount,
                applies=lambda tree: tree.exists(self.header) and bool(_count(tree, op)),
            ),
            Part(
                "template_plugin",
                f"evaluate_node for it in {TEMPLATE}/backend/ops/, unless the class has evaluate",
                self._evaluated,
                lambda tree: self.port.beside_core(
                    tree, op, {f"{TEMPLATE}/backend/ops/{stem}.cpp": "core/template.cpp"}
                ),
            ),
            Part(
                "template_declaration",
                f"its extern template in {EVALUATES}",
                matches(rf"extern template bool\s+evaluate_node<[\w:]*{op.pattern}>", EVALUATES),
                self._declare_evaluate,
                once=True,
                applies=lambda tree: tree.exists(EVALUATES) and is_evaluated_there(tree),
            ),
            Part(
                "template_registration",
                f"its line in {INTERPRETED}",
                matches(rf"^_OPENVINO_OP_REG\({name}, [\w:]*\b{op.namespaces}\)", INTERPRETED),
                self._interpret,
                once=True,
                applies=is_evaluated_there,
            ),
            file(
                "type_prop_tests",
                f"{CORE}/tests/type_prop/{stem}.cpp",
                "core/type_prop.cpp",
                f"{CORE}/tests/type_prop/*.cpp",
            ),
            file(
                "visitor_tests",
                f"{CORE}/tests/visitors/op/{stem}.cpp",
                "core/visitor.cpp",
                f"{CORE}/tests/visitors/op/*.cpp",
            ),
            file(
                "reference_tests",
                f"{TEMPLATE}/tests/functional/op_reference/{stem}.cpp",
                "core/reference_test.cpp",
                f"{TEMPLATE}/tests/functional/op_reference/*.cpp",
                samples=True,
            ),
            Part(
                "conformance",
                f"a graph for it in {CONFORMANCE}",
                lambda tree: op.uses(tree, CONFORMANCE),
                self._conformance,
                applies=has(CONFORMANCE),
            ),
            Part(
                "specification",
                f"a page with **Versioned name**: *{name}-{op.opset}*, under {DOCS}/operation-specs/",
                self._specification,
                lambda tree: self.port.beside_core(
                    tree,
                    op,
                    {f"{DOCS}/operation-specs/arithmetic/{stem.replace('_', '-')}-{op.opset}.rst": "core/spec.rst"},
                ),
                once=True,
            ),
            self._index(
                "opset_page",
                f"{DOCS}/available-opsets/opset{op.opset}.rst",
                r"^\* :doc:`(?P<key>\w+) <",
                "* :doc:`{name} <../{page}>`",
            ),
            self._index(
                "specification_index",
                f"{DOCS}/operation-specs.rst",
                r"^ +(?P<key>\w+)-\d+ <operation-specs/",
                "{name}-{opset} <{page}>",
            ),
            Part(
                "python",
                f'a function that calls create("{name}", ...), in {self.package}/ops.py',
                matches(rf'\.create\(\s*"{name}"', f"{self.package}/ops.py"),
                self._python,
            ),
            self._export("python_export", f"{self.package}/__init__.py"),
            self._export("python_export_stub", f"{self.package}/__init__.pyi"),
            Part(
                "python_stub",
                f"that function in {self.package}/ops.pyi",
                lambda tree: places(tree, "def ", rf"^def {self._function(tree)}\(", f"{self.package}/ops.pyi"),
                self._stub,
                once=True,
                applies=has(f"{self.package}/ops.pyi"),
            ),
            Part(
                "python_tests",
                f"a test of that function, under {PYTHON_TESTS}/",
                lambda tree: places(tree, self._function(tree), rf"\.{self._function(tree)}\b", f"{PYTHON_TESTS}/*.py"),
                lambda tree: self._python_file(tree, f"{PYTHON_TESTS}/test_{stem}.py", "core/test.py"),
            ),
        ]

    def _class(self, tree: Tree) -> Edits:
        op = self.op
        files = {self.header: "core/op.hpp", f"{REFERENCE}/{op.stem}.hpp": "core/reference.hpp"}
        edits = self.port.files(op, files)
        if not tree.exists(table(op.opset)):
            raise NoDraft(f"every opset in {OPSETS}/ is closed, and opset{op.opset} has to be opened first")
        template = {f"{TEMPLATE}/backend/ops/{op.stem}.cpp": "core/template.cpp"}
        return new_files(tree, {**edits, **self.port.files(op, template)})

    def _shape_inference(self, tree: Tree) -> list[str]:
        base = rf"\b{self.op.name} : public [\w:]*(?:Elementwise\w*|Base)\b"
        own = rf"\bshape_infer\(\s*const [\w:]*\b{self.op.name}\*"
        return places(tree, self.op.name, own, f"{SHAPES}/*.hpp") or places(tree, self.op.name, base, self.header)

    def _reference(self, tree: Tree) -> list[str]:
        stems = {self.op.stem, snake_case(self.op.name), self.op.name.lower()}
        return [path for path in tree.glob(*(f"{REFERENCE}/{each}.hpp" for each in stems)) if "(" in tree.code(path)]

    def _declared(self, tree: Tree) -> list[str]:
        blocks = re.findall(rf"namespace ov::op::{self.op.namespaces} \{{(.*?)\}}", tree.code(DECLARATIONS), re.S)
        return [DECLARATIONS for block in blocks for _ in re.findall(rf"\bclass {self.op.name};", block)]

    def _declare(self, tree: Tree) -> Edits:
        namespace, line = f"namespace ov::op::v{self.op.opset}", f"class {self.op.name};"
        if not re.search(rf"{namespace} \{{\s*class", tree.code(DECLARATIONS)):
            return lists.appended(tree, DECLARATIONS, f"{namespace} {{\n{line}\n}}  // {namespace}")
        within = lists.span(tree, DECLARATIONS, rf"{namespace} \{{.*?\}}")
        return lists.inserted(tree, DECLARATIONS, r"^class (?P<key>\w+);", self.op.name, line, within, cased=True)

    def _register(self, tree: Tree) -> Edits:
        if self.op.opset != open_opset(tree):
            raise NoDraft(f"opset{self.op.opset} is closed")
        return lists.appended(tree, table(self.op.opset), self.registration, gap=0)

    def _size(self, tree: Tree) -> int:
        return len(set(re.findall(REGISTERED, tree.code(table(self.op.opset)), re.M)))

    def _counted(self, tree: Tree) -> list[str]:
        count = _count(tree, self.op)
        return [COUNTS] if tree.exists(self.header) and count and int(count[2]) == self._size(tree) else []

    def _recount(self, tree: Tree) -> Edits:
        count = _count(tree, self.op)
        assert count
        return lists.spliced(tree, COUNTS, count.span(2), str(self._size(tree)))

    def _evaluated(self, tree: Tree) -> list[str]:
        """The class's own evaluate will do, unless the plugin declares one, which must then link."""
        in_core = [] if self.op.uses(tree, EVALUATES) else places(tree, "evaluate", r"\bbool evaluate\(", self.header)
        return self.op.uses(tree, f"{TEMPLATE}/backend/ops/*.cpp") or in_core

    def _declare_evaluate(self, tree: Tree) -> Edits:
        parameters = "std::shared_ptr<ov::Node> node, ov::TensorVector& outputs, const ov::TensorVector& inputs"
        return lists.appended(tree, EVALUATES, f"extern template bool evaluate_node<{self.op.type}>({parameters});")

    def _interpret(self, tree: Tree) -> Edits:
        entry = r"^_OPENVINO_OP_REG\(\w+, [\w:]*::v(?P<key>\d+)\)"
        return lists.inserted(tree, INTERPRETED, entry, str(self.op.opset), self.registration)

    def _conformance(self, tree: Tree) -> Edits:
        context = self.port.context(self.op)
        if not self.port.is_ours(tree, self.op):
            raise NoDraft(f"the tree's {self.op.name} is not the class that the drafts write")
        # An op with an element-wise base never reaches an overload of its own.
        start, _ = lists.span(tree, CONFORMANCE, r"^std::shared_ptr<ov::Model> generateUnaryEltwise\(")
        if not context["unary"]:
            return lists.spliced(
                tree, CONFORMANCE, (start, start), render("core/conformance.cpp", branch=None, **context)
            )
        branch = re.compile(r"^ +\} else if \(.*\n +(\w+) = std::make_shared<[\w:]+>\((\w+)\);", re.M)
        if not (found := branch.search(tree.code(CONFORMANCE), start)):
            raise NoDraft(f"{CONFORMANCE} is not laid out as the drafts expect")
        text = render("core/conformance.cpp", branch=found.groups(), **context)
        return lists.spliced(tree, CONFORMANCE, (found.start(),) * 2, text)

    def _specification(self, tree: Tree) -> list[str]:
        versioned = re.compile(rf"\*\*Versioned name\*\*: \*{self.op.name}-{self.op.opset}\*", re.I)
        return [path for path in tree.glob(f"{DOCS}/operation-specs/*/*.rst") if versioned.search(tree.read(path))]

    def _index(self, part: str, path: str, entry: str, line: str) -> Part:
        def pages(tree: Tree) -> list[str]:
            return [each.removeprefix(f"{DOCS}/").removesuffix(".rst") for each in self._specification(tree)]

        def add(tree: Tree) -> Edits:
            if not pages(tree):
                raise NoDraft("it has no specification")
            text = line.format(name=self.op.name, opset=self.op.opset, page=pages(tree)[0])
            return lists.inserted(tree, path, entry, self.op.name, text)

        def find(tree: Tree) -> list[str]:
            links = re.findall(r"^(?! *\.\. ).*[</](operation-specs/[\w/-]+)>", tree.read(path), re.M)
            return [path for link in links if link in pages(tree)] if links else []

        return Part(
            part,
            f"a link to its specification in {path}",
            find,
            add,
            once=True,
            applies=lambda tree: bool(re.search(entry, tree.read(path), re.M)),
        )

    def _function(self, tree: Tree) -> str:
        functions = re.findall(r"^def (\w+)\((.*?)(?=^def |\Z)", tree.code(f"{self.package}/ops.py"), re.M | re.S)
        calls = (name for name, body in functions if re.search(rf'\.create\(\s*"{self.op.name}"', body))
        return next(calls, _python_name(self.op.stem))

    def _python_file(self, tree: Tree, path: str, template: str) -> Edits:
        return self.port.beside_core(tree, self.op, {path: template}, function=self._function(tree), safe=_python_name)

    def _python(self, tree: Tree) -> Edits:
        path = f"{self.package}/ops.py"
        if absent := [
            name for name in ("nameable_op", "as_nodes", "NodeInput", "Optional") if name not in tree.code(path)
        ]:
            raise NoDraft(f"{path} does not import {absent[0]}")
        (text,) = self._python_file(tree, "function", "core/function.py").values()
        return lists.appended(tree, path, text, gap=2)

    def _export(self, part: str, path: str) -> Part:
        start = f"from openvino.opset{self.op.opset}.ops import "

        def add(tree: Tree) -> Edits:
            name, entry = self._defined_function(tree), rf"^{re.escape(start)}(?P<key>\w+)"
            is_first = not re.search(entry, tree.code(path), re.M)
            line = start + name
            edits = (
                lists.appended(tree, path, line, gap=0) if is_first else lists.inserted(tree, path, entry, name, line)
            )
            return _with_all(tree.with_edits(edits), path, name)

        def find(tree: Tree) -> list[str]:
            return places(tree, start, rf"^{re.escape(start)}{self._function(tree)}$", path)

        return Part(
            part, f"the import of that function in {path}", find, add, once=True, applies=lambda tree: tree.exists(path)
        )

    def _stub(self, tree: Tree) -> Edits:
        path, name = f"{self.package}/ops.pyi", self._defined_function(tree)
        stub = f"def {name}(*args, **kwargs) -> openvino._pyopenvino.Node:\n    ..."
        entry = r"^def (?P<key>\w+)\(.*\n(?:(?: .*)?\n)*"
        return _with_all(tree.with_edits(lists.inserted(tree, path, entry, name, stub)), path, name)

    def _defined_function(self, tree: Tree) -> str:
        if f"def {self._function(tree)}(" not in tree.code(f"{self.package}/ops.py"):
            raise NoDraft("it has no Python function")
        return self._function(tree)


def _with_all(tree: Tree, path: str, name: str) -> Edits:
    if not (found := re.search(r"^__all__\b.*?= \[(.*)\]$", tree.code(path), re.M)):
        return {path: tree.read(path)}
    names = sorted({*re.findall(r"\w+", found[1]), name})
    return lists.spliced(tree, path, found.span(1), ", ".join(map(repr, names)))


def _python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) or name == "name" else name
