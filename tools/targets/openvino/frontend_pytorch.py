"""The PyTorch frontend: the translator, its two tables, and its layer test."""

import re
from collections.abc import Callable

from ...drafts.graph import lower
from ...drafts.table import NoDraft
from ...drafts.translator import Printer
from ...spec import FLOATS
from ..checkout import lists
from ..checkout.lists import places
from ..checkout.parts import Part, Parts, in_turn
from ..checkout.project import PLACEHOLDER
from ..checkout.tree import Edits, Tree
from .op import COMMON, Op
from .port import Port, new_files, render
from .samples import samples
from .translator import Ported, with_helpers

SOURCES, TESTS = "src/frontends/pytorch/src", "tests/layer_tests/pytorch_tests"
TABLE = f"{SOURCES}/op_table.cpp"
COMPILE_LIST = "src/bindings/python/src/openvino/frontend/pytorch/torchdynamo/op_support.py"


class PyTorch:
    def __init__(self, name: str, port: Port) -> None:
        self.name, self.port = name, port
        self.function = f"translate_{name}"

    @property
    def parts(self) -> Parts:
        name = self.name

        def keys(regex: str) -> Callable[[Tree], list[str]]:
            return lambda tree: places(tree, name, rf'\{{\s*"{regex}",', TABLE)

        def needs_own_keys(tree: Tree) -> bool:
            """A recent frontend falls back to the aten:: key for an exported op's name, and for an in-place one."""
            return "normalize_op_type" not in tree.code(f"{SOURCES}/translate_session.cpp")

        parts = [
            Part(
                "pytorch_translator",
                f"{self.function} under {SOURCES}/op/, or a wrapper in {TABLE}",
                self._translators,
                self._translator,
                once=True,
            ),
            Part(
                "pytorch_declaration",
                f"its OP_CONVERTER in {TABLE}",
                lambda tree: places(tree, name, rf"^OP_CONVERTER\({self._entry(tree)}\)", TABLE),
                self._declare,
                once=True,
                applies=lambda tree: any(path.startswith(f"{SOURCES}/op/") for path in self._translators(tree)),
            ),
            Part(
                "pytorch_table",
                f'"aten::{name}" in get_supported_ops_ts',
                keys(f"aten::{name}"),
                self._register,
                once=True,
            ),
            Part(
                "pytorch_fx_table",
                f'"aten.{name}.<overload>" in get_supported_ops_fx',
                keys(rf"aten\.{name}\.\w+"),
                self._register_fx,
                applies=needs_own_keys,
            ),
            Part(
                "pytorch_tests",
                f'a layer test that looks for "aten::{name}", under {TESTS}/',
                lambda tree: places(tree, f"aten::{name}", rf"""["']aten::{name}["']""", f"{TESTS}/test_*.py"),
                self._test,
            ),
        ]
        return Parts(self.name, lambda _: parts, (f"{SOURCES}/**/*", f"{TESTS}/*.py", COMMON, COMPILE_LIST))

    def placeholder(self, tree: Tree) -> Edits:
        if self._translators(tree):
            raise NoDraft("it has a translator")
        return in_turn(tree, lambda tree: self._file(tree, ported=Ported(), lines=[]), self._declare, self._register)

    def _entry(self, tree: Tree) -> str:
        """The function that the table names, or that it will name."""
        found = re.search(
            rf'\{{\s*"aten::{self.name}",[^}}]*?(translate_\w+|skip_node|return_false_scalar)', tree.code(TABLE)
        )
        return found[1] if found else self.function

    def _translators(self, tree: Tree) -> list[str]:
        function = self._entry(tree)
        defined = rf"^(?:ov::)?OutputVector {function}\([^;{{]*\{{"
        return (
            places(tree, function, defined, f"{SOURCES}/op/*.cpp")
            or places(tree, function, defined, f"{SOURCES}/utils.?pp", f"{COMMON}.cpp")[:1]
        )

    def _translator(self, tree: Tree) -> Edits:
        op, proof = Op.of(tree, self.name), self.port.proof
        spec = proof.spec
        is_plain = all(port.type == spec.main_type and not port.optional for port in spec.inputs + spec.outputs)
        if spec.attributes or len(spec.inputs) > 2 or len(spec.outputs) > 1 or not (spec.elementwise and is_plain):
            raise NoDraft("it is not a pointwise op of one or two tensors, and nothing else")
        if not set(spec.types[spec.main_type]) <= set(FLOATS):
            raise NoDraft("it also gives integers")
        if "get_input_with_floating_type(" not in tree.code(f"{SOURCES}/utils.hpp"):
            raise NoDraft(f"{SOURCES}/utils.hpp has no get_input_with_floating_type")
        if self.port.is_ours(tree, op):
            inputs, headers = self.port.lowered.names()[1], {op.header}
            body = [f"const auto computed = std::make_shared<{op.type}>({', '.join(inputs)});", "return {computed};"]
        elif proof.report.ok and spec.definition:
            lowered = lower(spec, False, None)
            inputs, headers = lowered.names()[1], set()
            body = Printer(lowered, lowered.graphs[0], headers, accurate=False).body()
        else:
            raise NoDraft("it has no definition that passed the gate as an extension")
        lines = [re.sub(r" = (std::make_shared<.*);$", r" = context.mark_node(\1);", line) for line in body[:-1]]
        code = with_helpers("", [f'"{header}"' for header in headers], user="".join(lines))
        result = body[-1].removeprefix("return {").removesuffix("};")
        return self._file(tree, ported=code, lines=lines, inputs=inputs, result=result)

    def _file(self, tree: Tree, **context: object) -> Edits:
        path = f"{SOURCES}/op/{self.name.strip('_')}.cpp"
        edits = {path: render("frontend/pytorch.cpp", spec=self.port.asked.spec, function=self.function, **context)}
        return edits if PLACEHOLDER in tree.read(path) else new_files(tree, edits)

    def _declare(self, tree: Tree) -> Edits:
        name = self._entry(tree)
        return lists.inserted(tree, TABLE, r"^OP_CONVERTER\((?P<key>\w+)\);", name, f"OP_CONVERTER({name});")

    def _register(self, tree: Tree) -> Edits:
        return self._row(tree, "ts", f"aten::{self.name}")

    def _register_fx(self, tree: Tree) -> Edits:
        from ...frameworks.pytorch.schemas import primary

        if self._entry(tree) != self.function:
            raise NoDraft("its entry for TorchScript has a wrapper")
        return self._row(tree, "fx", str(primary(f"aten::{self.name}")))

    def _row(self, tree: Tree, table: str, key: str) -> Edits:
        within = lists.span(tree, TABLE, rf"get_supported_ops_{table}\(\) \{{.*?^\}}")
        entry = r'^ +\{"(?P<key>aten[:.][\w:.]+)",[^}]*\},'
        return lists.inserted(tree, TABLE, entry, key, f'{{"{key}", op::{self.function}}},', within)

    def _test(self, tree: Tree) -> Edits:
        spec = self.port.asked.spec
        if spec.attributes or not spec.elementwise:
            raise NoDraft("it is not a pointwise op of tensors alone")
        sample = samples(self.port.cases, lambda case: case.direct and case.type == "float32")[0]
        takes_reference = bool(
            re.search(r"def _test\(\s*self,\s*model,\s*ref_net", tree.code(f"{TESTS}/pytorch_layer_test_class.py"))
        )
        text = render(
            "frontend/pytorch_test.py",
            spec=spec,
            op=Op.of(tree, self.name),
            sample=sample,
            takes_reference=takes_reference,
        )
        return new_files(tree, {f"{TESTS}/test_{self.name.strip('_')}.py": text})
