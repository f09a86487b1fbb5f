"""The GPU plugin: a primitive of the op's own, or a function of the activation primitive."""

import re
from collections.abc import Callable

from ...drafts.table import NoDraft
from ..checkout import lists
from ..checkout.lists import places
from ..checkout.parts import Part, Parts
from ..checkout.tree import Edits, Tree
from .cpu import SHARED_TESTS, layer_tests
from .op import Op
from .port import Port
from .samples import samples

ROOT = "src/plugins/intel_gpu"
FACTORIES, FACTORY_LIST = f"{ROOT}/src/plugin/ops", f"{ROOT}/include/intel_gpu/plugin/primitives_list.hpp"
PRIMITIVES, GRAPH = f"{ROOT}/include/intel_gpu/primitives", f"{ROOT}/src/graph"
REGISTRY, KERNELS, SELECTOR = f"{GRAPH}/registry/registry.hpp", f"{GRAPH}/impls/ocl_v2", f"{ROOT}/src/kernel_selector"
FUSED = f"{KERNELS}/utils/fused_ops_jitter.cpp"


def parts(name: str, port: Port) -> Parts:
    folders = (f"{ROOT}/{each}" for each in ("include/**/*", "src/**/*", "tests/**/*", "*.cmake"))
    return Parts(name, lambda tree: _Gpu(Op.of(tree, name), port).parts(), (*folders, *SHARED_TESTS))


class _Gpu:
    def __init__(self, op: Op, port: Port) -> None:
        self.op, self.port = op, port
        self.registered = rf"\({op.namespaces},\s*{op.name}\)"

    def parts(self) -> list[Part]:
        op, stem = self.op, self.op.stem

        def named(form: str, *patterns: str) -> Callable[[Tree], list[str]]:
            return lambda tree: places(tree, self._primitive(tree), form.format(self._primitive(tree)), *patterns)

        return [
            Part(
                "gpu_factory",
                f"REGISTER_FACTORY_IMPL(v{op.opset}, {op.name}), under {FACTORIES}/",
                self._factories,
                self._files,
                once=True,
            ),
            Part(
                "gpu_factory_list",
                f"REGISTER_FACTORY(v{op.opset}, {op.name}) in {FACTORY_LIST}",
                lambda tree: places(tree, op.name, rf"\bREGISTER_FACTORY{self.registered}", FACTORY_LIST),
                self._list,
                once=True,
            ),
            Part(
                "gpu_primitive",
                f"its primitive, in {PRIMITIVES}/",
                named(r"CLDNN_DECLARE_PRIMITIVE\({}\)", f"{PRIMITIVES}/*.hpp"),
            ),
            Part(
                "gpu_node",
                f"its GPU_DEFINE_PRIMITIVE_TYPE_ID, in {GRAPH}/",
                named(r"GPU_DEFINE_PRIMITIVE_TYPE_ID\({}\)", f"{GRAPH}/*.cpp"),
            ),
            Part(
                "gpu_registry",
                f"its primitive's REGISTER_IMPLS in {REGISTRY}",
                named(r"^REGISTER_(?:DEFAULT_)?IMPLS\({}[,)]", REGISTRY),
                lambda tree: lists.inserted(
                    tree,
                    REGISTRY,
                    r"^REGISTER_IMPLS\((?P<key>\w+)\);",
                    stem,
                    f"REGISTER_IMPLS({self._primitive(tree)});",
                ),
                once=True,
            ),
            Part(
                "gpu_implementations",
                f"the get_implementations that its REGISTER_IMPLS declares, in {GRAPH}/registry/",
                named(r"\bRegistry<(?:\w+::)*{}>::get_implementations\(", f"{GRAPH}/registry/*.cpp"),
                applies=lambda tree: self._primitive(tree) == stem and f"REGISTER_IMPLS({stem})" in tree.code(REGISTRY),
            ),
            Part(
                "gpu_launch",
                f"the create_impl that {KERNELS}/{stem}.hpp declares, in {stem}.cpp beside it",
                lambda tree: places(tree, "create_impl", r"::create_impl\(", f"{KERNELS}/{stem}.cpp"),
                applies=lambda tree: bool(re.search(r"\bcreate_impl\([^{;]*;", tree.code(f"{KERNELS}/{stem}.hpp"))),
            ),
            Part(
                "gpu_kernel",
                f"its .cl kernel in {KERNELS}/; for an activation, its value in activation.hpp, that value's "
                f"ActivationFunction in kernel_selector_helper.cpp and common_types.h, and its formula in jitter.cpp",
                self._kernels,
            ),
            Part(
                "gpu_fused_activation",
                f"its formula in {FUSED} too, for when it is fused into another kernel",
                self._fused,
                applies=lambda tree: bool(self._activation(tree)) and tree.exists(FUSED),
            ),
            Part(
                "gpu_onednn",
                f"the OV_GPU_CREATE_INSTANCE_ONEDNN of its oneDNN implementation, in {GRAPH}/registry/",
                lambda tree: [] if self._activation(tree) else self._onednn(tree),
                applies=lambda tree: tree.exists(f"{GRAPH}/impls/onednn/{stem}_onednn.cpp"),
            ),
            Part(
                "gpu_unit_tests",
                f"a test with known values, under {ROOT}/tests/unit/test_cases/",
                self._unit_tests,
                self._unit_test,
            ),
            layer_tests(op, self.port, ROOT, "GPU"),
        ]

    def _factories(self, tree: Tree) -> list[str]:
        return places(tree, self.op.name, rf"\bREGISTER_FACTORY_IMPL{self.registered}", f"{FACTORIES}/*.cpp")

    def _body(self, tree: Tree) -> str:
        code = "".join(tree.code(path) for path in self._factories(tree)[:1])
        found = re.search(rf"\bCreate{self.op.name}Op\(.*?^\}}", code, re.M | re.S)
        return found[0] if found else ""

    def _activation(self, tree: Tree) -> str | None:
        found = re.search(r"activation_func::(\w+)", self._body(tree))
        return found[1] if found and "eltwise_mode" not in self._body(tree) else None

    def _primitive(self, tree: Tree) -> str:
        if self._activation(tree) or "eltwise_mode" in self._body(tree):
            return "activation" if self._activation(tree) else "eltwise"
        used = re.findall(r"\bcldnn::(\w+)", self._body(tree) + "".join(map(tree.code, self._factories(tree))))
        known = [name for name in used if tree.exists(f"{PRIMITIVES}/{name}.hpp")]
        return known[0] if known and self.op.stem not in known else self.op.stem

    def _fused(self, tree: Tree) -> list[str]:
        """Its default case passes the input through, so a missing formula gives wrong values and no error."""
        function = self._activation(tree)
        return places(tree, function, rf"case activation_func::{function}\b", FUSED) if function else []

    def _kernels(self, tree: Tree) -> list[str]:
        if not (function := self._activation(tree)):
            primitive = self._primitive(tree)
            names = (
                f"{folder}/{primitive}{end}.cl" for folder in (KERNELS, f"{SELECTOR}/cl_kernels") for end in ("", "_*")
            )
            return tree.glob(*names, f"{GRAPH}/impls/ocl/{primitive}.cpp")
        mapping = rf"activation_func::{function}:\s*return [\w:]*::(\w+);"
        mapped = re.search(mapping, tree.code(f"{GRAPH}/impls/ocl/kernel_selector_helper.cpp"))
        if not mapped or not re.search(rf"[{{,]\s*{function}\b", tree.code(f"{PRIMITIVES}/activation.hpp"), re.M):
            return []
        declared = places(tree, mapped[1], rf"[{{,]\s*{mapped[1]}\b", f"{SELECTOR}/common_types.h")
        return declared and places(
            tree, mapped[1], rf"case ActivationFunction::{mapped[1]}\b", f"{SELECTOR}/jitter.cpp"
        )

    def _onednn(self, tree: Tree) -> list[str]:
        registry = f"{GRAPH}/registry/{self._primitive(tree)}_impls.cpp"
        return places(tree, "ONEDNN", r"\bOV_GPU_CREATE_INSTANCE_ONEDNN\(", registry)

    def _unit_tests(self, tree: Tree) -> list[str]:
        function = self._activation(tree)
        name = function or self._primitive(tree)
        used = rf"activation_func::{name}\b" if function else rf"primitives/{name}\.hpp"
        return places(tree, name, used, f"{ROOT}/tests/unit/test_cases/*.cpp")

    def _files(self, tree: Tree) -> Edits:
        op, stem = self.op, self.op.stem
        context = self.port.context(op, "opencl")
        if len(context["outputs"]) > 1:
            raise NoDraft("it has several outputs")
        if not self.port.was_drafted("gpu"):
            raise NoDraft("its drafted OpenCL kernel did not pass the gate")
        if not tree.glob(f"{KERNELS}/*"):
            raise NoDraft(f"the tree has no {KERNELS}/")
        files = {
            f"{FACTORIES}/{stem}.cpp": "gpu/factory.cpp",
            f"{PRIMITIVES}/{stem}.hpp": "gpu/primitive.hpp",
            f"{GRAPH}/include/{stem}_inst.h": "gpu/inst.h",
            f"{GRAPH}/{stem}.cpp": "gpu/node.cpp",
            f"{GRAPH}/registry/{stem}_impls.cpp": "gpu/impls.cpp",
            f"{KERNELS}/{stem}.hpp": "gpu/manager.hpp",
            f"{KERNELS}/{stem}.cpp": "gpu/impl.cpp",
            f"{KERNELS}/{stem}.cl": "gpu/kernel.cl",
        }
        return self.port.beside_core(tree, op, files, formulas=context["formulas"])

    def _list(self, tree: Tree) -> Edits:
        entry, line = r"^REGISTER_FACTORY\(v(?P<key>\d+), \w+\)", f"REGISTER_FACTORY(v{self.op.opset}, {self.op.name});"
        if f"REGISTER_FACTORY(v{self.op.opset}," not in tree.code(FACTORY_LIST):
            line = f"\n// {f' Supported v{self.op.opset} ops '.center(79, '-')} //\n{line}"
        return lists.inserted(tree, FACTORY_LIST, entry, str(self.op.opset), line)

    def _unit_test(self, tree: Tree) -> Edits:
        if "ranks" not in tree.code(f"{PRIMITIVES}/{self.op.stem}.hpp"):
            raise NoDraft("its primitive is not the one that the drafts write")
        chosen = samples(self.port.cases, lambda case: case.direct and case.type == "float32")
        path = f"{ROOT}/tests/unit/test_cases/{self.op.stem}_gpu_test.cpp"
        return self.port.beside_core(tree, self.op, {path: "gpu/unit_test.cpp"}, samples=chosen)
