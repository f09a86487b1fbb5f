"""The transformation that forms the op from stock ops, its place in the pipeline, and its tests."""

import re

from ..checkout import lists
from ..checkout.lists import places
from ..checkout.parts import Part, Parts, in_turn
from ..checkout.tree import Edits, Tree
from .op import Op
from .pattern import Builder
from .port import Port

ROOT = "src/common/transformations"
GROUP = "transformations/common_optimizations"
MOC = f"{ROOT}/src/{GROUP}/moc_transformations.cpp"
PIPELINES = (
    MOC,
    f"{ROOT}/src/{GROUP}/common_optimizations.cpp",
    "src/plugins/intel_cpu/src/transformations/transformation_pipeline.cpp",
    "src/plugins/intel_gpu/src/plugin/transformations_pipeline.cpp",
)
REGISTERS = r"(?:REGISTER_PASS\w*|ADD_MATCHER)\(\w+,\s*|(?:register_pass|add_matcher)<"


def parts(name: str, port: Port) -> Parts:
    return Parts(name, lambda tree: _parts(Op.of(tree, name), port), (f"{ROOT}/**/*", *PIPELINES))


def _parts(op: Op, port: Port) -> list[Part]:
    name, header = f"{op.name}Fusion", f"{GROUP}/{op.stem}_fusion.hpp"

    def files(tree: Tree, templates: dict[str, str]) -> Edits:
        pattern = Builder(port.lowered).build(port.context(op)["example"])
        return port.beside_core(tree, op, templates, pattern=pattern)

    def entries(tree: Tree) -> list[str]:
        """Several pipelines may hold it, each once."""
        found = places(tree, name, rf"(?:{REGISTERS})[\w:]*\b{name}\b", *PIPELINES)
        return [path for path in found if path == max(found, key=found.count)]

    def register(tree: Tree) -> Edits:
        # Straight after the first folding, before other passes rewrite parts of the pattern.
        folding = r"^ +REGISTER_PASS\(manager, ConstantFolding\);?\n(?: +REGISTER_PASS\(manager, Validate\);?\n)?"
        _, end = lists.span(tree, MOC, folding)
        return in_turn(
            tree,
            lambda tree: lists.spliced(tree, MOC, (end, end), f"    REGISTER_PASS(manager, {name})\n"),
            lambda tree: lists.included(tree, MOC, re.sub(r".*?/include/", "", declared(tree)[0])),
        )

    def declared(tree: Tree) -> list[str]:
        return places(tree, name, rf"\bclass [\w: ]*\b{name} :", f"{ROOT}/include/**/*.hpp")

    source = {
        f"{ROOT}/include/{header}": "fusion/pass.hpp",
        f"{ROOT}/src/{GROUP}/{op.stem}_fusion.cpp": "fusion/pass.cpp",
    }
    test = f"{ROOT}/tests/common_optimizations/{op.stem}_fusion.cpp"
    return [
        Part(
            "fusion", f"the pass {name}, under {ROOT}/include/", declared, lambda tree: files(tree, source), once=True
        ),
        Part(
            "fusion_source",
            f"the pattern and the callback of {name}, under {ROOT}/src/",
            lambda tree: places(tree, name, rf"\b({name}\w*)::\1\(", f"{ROOT}/src/**/*.cpp"),
            lambda tree: files(tree, source),
        ),
        Part("fusion_pipeline", f"{name} in a pipeline, such as {MOC}", entries, register, once=True),
        Part(
            "fusion_tests",
            f"tests that register {name}, under {ROOT}/tests/",
            lambda tree: places(tree, name, rf"register_pass<[\w:]*\b{name}\w*>", f"{ROOT}/tests/**/*.cpp"),
            lambda tree: files(tree, {test: "fusion/test.cpp"}),
        ),
    ]
