"""The CPU plugin: a node of the op's own, or a case of Eltwise."""

import re
from collections.abc import Callable

from ...drafts.table import NoDraft
from ..checkout import lists
from ..checkout.lists import places
from ..checkout.parts import Part, Parts, in_turn
from ..checkout.tree import Edits, Tree
from .op import SHAPES, Op
from .port import Port

ROOT = "src/plugins/intel_cpu"
ENUMS, NAMES, FACTORY = (f"{ROOT}/src/{name}" for name in ("cpu_types.h", "cpu_types.cpp", "nodes_factory.cpp"))
INFERENCE = f"{ROOT}/src/shape_inference/shape_inference.cpp"
ELTWISE, EXECUTORS = f"{ROOT}/src/nodes/eltwise.cpp", f"{ROOT}/src/nodes/executors"
LAYER_TESTS = "tests/functional/shared_tests_instances/single_layer_tests"
SHARED_TESTS = ("src/tests/functional/plugin/shared/**/*", "src/tests/test_utils/common_test_utils/**/*")


def parts(name: str, port: Port) -> Parts:
    return Parts(
        name,
        lambda tree: _Cpu(Op.of(tree, name), port).parts(),
        (f"{ROOT}/src/**/*", f"{ROOT}/tests/**/*", f"{ROOT}/*.cmake", *SHARED_TESTS),
    )


def layer_tests(op: Op, port: Port, root: str, device: str) -> Part:
    path = f"{root}/{LAYER_TESTS}/{op.stem}.cpp"
    named = rf"::{op.name}\b|\b{op.name}(?:{device})?(?:Layer)?(?:{device})?Test\b"
    return Part(
        f"{device.lower()}_tests",
        f"a smoke_ test of it, under {root}/tests/functional/",
        lambda tree: [
            each
            for each in places(tree, op.name, named, f"{root}/tests/functional/**/*.cpp")
            if "smoke" in tree.code(each)
        ],
        lambda tree: port.beside_core(tree, op, {path: "layer_test.cpp"}, device=device),
    )


class _Cpu:
    def __init__(self, op: Op, port: Port) -> None:
        self.op, self.port = op, port

    def parts(self) -> list[Part]:
        op, name, jit = self.op, self.op.name, f"{EXECUTORS}/jit/eltwise.cpp"

        def is_eltwise(path: str) -> Callable[[Tree], bool]:
            return lambda tree: self._type(tree) == "Eltwise" and tree.exists(path)

        def algorithm(form: str, *patterns: str) -> Callable[[Tree], list[str]]:
            return lambda tree: [
                path for each in self._algorithm(tree) for path in places(tree, each, form.format(each), *patterns)
            ]

        def typed(form: str, path: str) -> Callable[[Tree], list[str]]:
            return lambda tree: places(tree, self._type(tree), form.format(self._type(tree)), path)[:1]

        return [
            Part(
                "cpu_kernel",
                f"a node for {op.type} under {ROOT}/src/nodes/, or its case in {ELTWISE}",
                lambda tree: op.uses(tree, f"{ROOT}/src/nodes/*.cpp"),
                self._node,
            ),
            Part(
                "cpu_name",
                f'{{"{name}", Type::...}} in {NAMES}',
                lambda tree: places(tree, name, rf'\{{"{name}", Type::', NAMES),
                self._name,
                once=True,
            ),
            Part("cpu_type", f"its node's Type in {ENUMS}", typed(r"enum class Type\b[^}}]*\b{}\b", ENUMS), self._enum),
            Part("cpu_type_name", f"the CASE of that Type in {NAMES}", typed(r"\bCASE\({}\)", NAMES), self._case),
            Part(
                "cpu_factory",
                f"its INTEL_CPU_NODE in {FACTORY}",
                typed(r"INTEL_CPU_NODE\(\w+,\s*Type::{}\)", FACTORY),
                self._factory,
            ),
            Part(
                "cpu_shape_inference",
                f"its shape_infer in the table of {INFERENCE}",
                lambda tree: op.uses(tree, INFERENCE),
                self._shape_inference,
                applies=lambda tree: (
                    self._type(tree) == name and tree.exists(f"{SHAPES}/{op.stem}_shape_inference.hpp")
                ),
            ),
            Part(
                "cpu_algorithm",
                f"its Algorithm in {ENUMS}, with a CASE in {NAMES}",
                lambda tree: (
                    algorithm(r"enum class Algorithm\b[^}}]*\b{}\b", ENUMS)(tree)
                    and algorithm(r"\bCASE\({}\)", NAMES)(tree)
                ),
                applies=is_eltwise(ENUMS),
            ),
            Part(
                "cpu_executor",
                f"its Algorithm's case in {EXECUTORS}/ref/eltwise.cpp",
                algorithm(r"Algorithm::{}\b", f"{EXECUTORS}/ref/eltwise.cpp"),
                applies=is_eltwise(f"{EXECUTORS}/ref/eltwise.cpp"),
            ),
            Part(
                "cpu_emitter",
                f"its JIT emitter in {ROOT}/src/nodes/kernels/x64/, or its exclusion in {jit}",
                algorithm(r"Algorithm::{}\b", f"{ROOT}/src/nodes/kernels/x64/jit_uni_eltwise*.cpp"),
                applies=lambda tree: is_eltwise(jit)(tree) and not algorithm(r"Algorithm::{}\b", jit)(tree),
            ),
            layer_tests(op, self.port, ROOT, "CPU"),
        ]

    def _type(self, tree: Tree) -> str:
        found = re.search(rf'\{{"{self.op.name}", Type::(\w+)', tree.code(NAMES))
        return found[1] if found else "Eltwise" if self.op.uses(tree, ELTWISE) else self.op.name

    def _algorithm(self, tree: Tree) -> list[str]:
        initializer = rf"{self.op.pattern}::get_type_info_static.*?Algorithm::(\w+)"
        return re.findall(initializer, tree.code(ELTWISE), re.S)[:1]

    def _node(self, tree: Tree) -> Edits:
        stem = f"{ROOT}/src/nodes/{self.op.stem}"
        # Single precision only where that passed the gate.
        real = "float" if self.port.was_drafted("cpu") else "double"
        return self.port.beside_core(
            tree, self.op, {f"{stem}.h": "cpu/node.h", f"{stem}.cpp": "cpu/node.cpp"}, real=real
        )

    def _name(self, tree: Tree) -> Edits:
        line = f'{{"{self.op.name}", Type::{self._type(tree)}}},'
        return lists.inserted(tree, NAMES, r'^ +\{"(?P<key>\w+)", Type::\w+\},', self.op.name, line)

    def _enum(self, tree: Tree) -> Edits:
        within = lists.span(tree, ENUMS, r"enum class Type\b.*?\}")
        return lists.inserted(tree, ENUMS, r"^ +(?P<key>\w+),", self.op.name, f"{self.op.name},", within)

    def _case(self, tree: Tree) -> Edits:
        within = lists.span(tree, NAMES, r"^std::string NameFromType\(.*?^\}")
        return lists.inserted(tree, NAMES, r"^ +CASE\((?P<key>\w+)\);", self.op.name, f"CASE({self.op.name});", within)

    def _factory(self, tree: Tree) -> Edits:
        name, header = self.op.name, f"nodes/{self.op.stem}.h"
        if not tree.exists(f"{ROOT}/src/{header}"):
            raise NoDraft(f"its node is not declared in {header}")
        entry = r"^ +INTEL_CPU_NODE\((?P<key>\w+),[^;]*;"
        return in_turn(
            tree,
            lambda tree: lists.included(tree, FACTORY, header),
            lambda tree: lists.inserted(tree, FACTORY, entry, name, f"INTEL_CPU_NODE({name}, Type::{name});"),
        )

    def _shape_inference(self, tree: Tree) -> Edits:
        entry = r"^ +(_?OV_OP_SHAPE_INFER_MASK_REG)\((?:op::v|opset)(?P<key>\d+)::\w+,[^;]*?\)\),$"
        if not self.port.is_ours(tree, self.op) or not (found := re.search(entry, tree.code(INFERENCE), re.M)):
            raise NoDraft(f"its line in {INFERENCE} is not known")
        line = f"{found[1]}(op::v{self.op.opset}::{self.op.name}, ShapeInferTA, util::bit::mask()),"
        return in_turn(
            tree,
            lambda tree: lists.included(tree, INFERENCE, f"{self.op.stem}_shape_inference.hpp"),
            lambda tree: lists.inserted(tree, INFERENCE, entry, str(self.op.opset), line),
        )
