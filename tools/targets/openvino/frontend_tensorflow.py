"""The TensorFlow frontend: the unary or binary path or a translator, the table, supported_ops.md, a layer test."""

import re

from ...drafts.table import NoDraft
from ...spec import FLOATS
from ..checkout import lists
from ..checkout.lists import places
from ..checkout.parts import Part, Parts, in_turn
from ..checkout.project import PLACEHOLDER
from ..checkout.tree import Edits, Tree
from .op import COMMON, Op, snake_case
from .port import Port, new_files, render
from .samples import samples
from .translator import Ported, ported

ROOT, SHARED = "src/frontends/tensorflow", "src/frontends/tensorflow_common"
TABLE, DOCS = f"{ROOT}/src/op_table.cpp", f"{ROOT}/docs/supported_ops.md"
DECLARATIONS, TESTS = f"{SHARED}/include/common_op_table.hpp", "tests/layer_tests/tensorflow_tests"
SOURCES = (f"{SHARED}/src/op/*.cpp", f"{ROOT}/src/op/*.cpp", f"{COMMON}.cpp")


class TensorFlow:
    def __init__(self, name: str, port: Port) -> None:
        self.name, self.port = name, port
        self.stem = snake_case(name)
        self.function = f"translate_{self.stem}_op"

    @property
    def parts(self) -> Parts:
        name = self.name
        parts = [
            Part(
                "tensorflow_translator",
                f"{self.function} under {SHARED}/src/op/, or the instantiation of the template that the table names",
                self._translators,
                self._translator,
                once=True,
            ),
            Part(
                "tensorflow_declaration",
                f"its declaration in {DECLARATIONS}",
                lambda tree: places(
                    tree, "CONVERTER", rf"CONVERTER\w*\({self._entry(tree)}\)", DECLARATIONS, TABLE, f"{COMMON}.hpp"
                )[:1],
                self._declare,
                applies=lambda tree: "<" not in self._entry(tree),
            ),
            Part(
                "tensorflow_table",
                f'"{name}" in {TABLE}',
                lambda tree: places(tree, name, rf'\{{"{name}",', TABLE),
                self._register,
                once=True,
            ),
            Part(
                "tensorflow_docs",
                f"YES in its row of {DOCS}",
                lambda tree: places(tree, name, rf"^\| *{name} *\| *YES", DOCS),
                self._row,
                once=True,
            ),
            Part(
                "tensorflow_tests",
                f"a layer test that builds tf.raw_ops.{name}, under {TESTS}/",
                lambda tree: places(tree, name, rf"""raw_ops\.{name}\b|["']{name}["']""", f"{TESTS}/test_*.py"),
                self._test,
            ),
        ]
        return Parts(self.name, lambda _: parts, (f"{ROOT}/**/*", f"{SHARED}/**/*", f"{TESTS}/*.py", COMMON))

    def placeholder(self, tree: Tree) -> Edits:
        if self._translators(tree):
            raise NoDraft("it has a translator")
        return in_turn(tree, lambda tree: self._file(tree, Ported()), self._declare, self._register)

    def _entry(self, tree: Tree) -> str:
        found = re.search(
            rf'\{{"{self.name}",\s*(?:CreatorFunction\()?\s*(?:\w+::)*(\w+(?:<[\w:]+>)?)', tree.code(TABLE)
        )
        return found[1] if found else self.function

    def _translators(self, tree: Tree) -> list[str]:
        function, _, argument = self._entry(tree).partition("<")
        if argument:
            return places(
                tree, function, rf"^template OutputVector {function}<[\w:]*\b{argument.rpartition(':')[2]}\(", *SOURCES
            )
        return places(tree, function, rf"^[\w:]*OutputVector {function}\([^;{{]*\{{", *SOURCES)

    def _translator(self, tree: Tree) -> Edits:
        op, proof = Op.of(tree, self.name), self.port.proof
        spec = proof.spec
        if len(spec.outputs) > 1:
            raise NoDraft("it has several outputs, which need their names")
        is_plain = not spec.attributes and len(spec.inputs) < 3 and set(spec.types[spec.main_type]) <= set(FLOATS)
        if is_plain and self.port.is_ours(tree, op) and f'{{"{self.name}",' not in tree.code(TABLE):
            return self._by_template(tree, op, "unary" if len(spec.inputs) == 1 else "binary")
        if not proof.report.ok or "translator.cpp" not in proof.parts:
            raise NoDraft("no translator passed the gate as an extension")
        return self._file(tree, ported(proof.parts["translator.cpp"]))

    def _by_template(self, tree: Tree, op: Op, kind: str) -> Edits:
        path, function = f"{SHARED}/src/op/{kind}_op.cpp", f"translate_{kind}_op<v{op.opset}::{op.name}>"
        entry = rf"^template OutputVector translate_{kind}_op<v\d+::(?P<key>\w+)>.*;"
        return in_turn(
            tree,
            lambda tree: lists.inserted(
                tree, path, entry, op.name, f"template OutputVector {function}(const NodeContext& node);"
            ),
            lambda tree: lists.included(tree, path, op.header),
            lambda tree: self._register(tree, function),
            lambda tree: lists.included(tree, TABLE, op.header),
        )

    def _file(self, tree: Tree, code: Ported) -> Edits:
        path = f"{SHARED}/src/op/{self.stem}.cpp"
        edits = {
            path: render("frontend/tensorflow.cpp", spec=self.port.asked.spec, function=self.function, ported=code)
        }
        return edits if PLACEHOLDER in tree.read(path) else new_files(tree, edits)

    def _declare(self, tree: Tree) -> Edits:
        return lists.inserted(
            tree, DECLARATIONS, r"^OP_CONVERTER\((?P<key>\w+)\);", self.function, f"OP_CONVERTER({self.function});"
        )

    def _register(self, tree: Tree, function: str | None = None) -> Edits:
        alike = re.escape(function.partition("<")[0]) + "<" if function else r"\w+\)"
        entry = rf'^ +\{{"(?P<key>\w+)", CreatorFunction\({alike}[^}}]*\}},'
        return lists.inserted(
            tree, TABLE, entry, self.name, f'{{"{self.name}", CreatorFunction({function or self.function})}},'
        )

    def _row(self, tree: Tree) -> Edits:
        if found := re.search(rf"^\| *{self.name} *\| *(NO ?)", tree.code(DOCS), re.M):
            return lists.spliced(tree, DOCS, found.span(1), "YES")
        row = f"| {self.name:<56}| {'YES':<30}| {'':<30}|"
        return lists.inserted(tree, DOCS, r"^\| *(?P<key>\w+) *\| *(?:YES|NO)", self.name, row, cased=True)

    def _test(self, tree: Tree) -> Edits:
        spec = self.port.asked.spec
        plain = (bool, int, float, str)
        sample = samples(
            self.port.cases,
            lambda case: (
                len(case.feeds[0].inputs) == len(spec.inputs)
                and not any(port.variadic for port in spec.inputs)
                and "bfloat16" not in case.types
                and all(isinstance(value, plain) for value in case.attributes.values())
            ),
        )[0]
        legacy = "use_legacy_frontend" in tree.code("tests/layer_tests/common/layer_test_class.py")
        text = render("frontend/tensorflow_test.py", spec=spec, op=Op.of(tree, self.name), sample=sample, legacy=legacy)
        return new_files(tree, {f"{TESTS}/test_tf_{self.name}.py": text})
