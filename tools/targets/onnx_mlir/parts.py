"""The parts of an op in an onnx-mlir tree, step by step."""

import re
from collections.abc import Iterator

from ..checkout.lists import places
from ..checkout.parts import Part, Parts, added_text
from ..checkout.project import PLACEHOLDER
from ..checkout.tree import Tree
from . import reading
from .drafts import Drafts
from .reading import BACKEND, COMMON, CONVERSION, DEFINITIONS, DIALECT, GENERATOR, HELPERS, IMPORTER, KRNL, TABLE

SHAPE_TESTS, LOWERING_TESTS = "test/mlir/onnx/**/*.mlir", "test/mlir/conversion/onnx_to_krnl/**/*.mlir"
# The generator's list, the method that it declares, and what it then writes into the op's definition.
OPTIONS = [
    ("OpsWithVerifier", "verify", "hasVerifier"),
    ("OpsWithCanonicalizer", "getCanonicalizationPatterns", "hasCanonicalizer"),
    ("OpsWithFolder", "fold", "hasFolder"),
]


def shapes(drafts: Drafts) -> Parts:
    name, op = drafts.name, drafts.op

    def of(tree: Tree) -> list[Part]:
        names = reading.classes(tree, name)
        listed = rf"^(?:CONVERTED_TO_SUPPORTED_OPS|UNSUPPORTED_OPS)\({op}\)"

        def is_own(tree: Tree) -> bool:
            """An op that is always replaced by others may keep the stub that the unsupported list gives it."""
            replaced = reading.rewrites(tree, name) or names != f"(?:{name})"
            return bool(reading.methods(tree, name, "inferShapes")) or not replaced

        def entry(tree: Tree) -> list[str]:
            return places(tree, name, rf'^ +"{name}": \[\d', GENERATOR)

        def unlisted(tree: Tree) -> list[str]:
            return [] if not entry(tree) or places(tree, op, listed, reading.UNSUPPORTED) else [reading.UNSUPPORTED]

        return [
            Part(
                "shape_inference",
                f"{op}::inferShapes, under {DIALECT}/ONNXOps/",
                lambda tree: reading.methods(tree, name, "inferShapes") or reading.methods(tree, names, "inferShapes"),
                drafts.inference,
                once=True,
                applies=is_own,
            ),
            Part("generator", f"{name} in version_dict of {GENERATOR}", entry, drafts.generator_entry, once=True),
            Part(
                "shape_helper",
                f"{op}ShapeHelper, as an alias or a class in {HELPERS}",
                lambda tree: places(tree, op, rf"\b(?:using|struct) {op}ShapeHelper\b(?!;)", HELPERS),
                drafts.shape_helper,
                once=True,
                applies=is_own,
            ),
            Part(
                "off_unsupported_list",
                f"the removal of {op} from {reading.UNSUPPORTED}, whose stub would be a second definition",
                unlisted,
                drafts.supported,
                applies=is_own,
            ),
            Part(
                "shape_tests",
                f"a lit test of onnx.{name}'s shapes, under test/mlir/onnx/",
                lambda tree: _lit_tests(tree, names, SHAPE_TESTS),
                drafts.shape_test,
                applies=is_own,
            ),
        ]

    return Parts(
        name,
        of,
        (
            GENERATOR,
            f"{DIALECT}/**/*.?pp",
            f"{DIALECT}/**/*.td",
            f"{DIALECT}/CMakeLists.txt",
            "src/Builder/*.cpp",
            SHAPE_TESTS,
        ),
    )


def definitions(drafts: Drafts) -> Parts:
    name = drafts.name

    def find(tree: Tree) -> list[str]:
        imported = f'import_handler_map_["{name}"]' in tree.code(IMPORTER)
        return [DEFINITIONS] if imported and reading.definition(tree, name) else []

    return Parts(name, lambda _: [Part("definitions", f"{name} in {DEFINITIONS} and {IMPORTER}", find)], ())


def lowering(drafts: Drafts) -> Parts:
    name = drafts.name

    def of(tree: Tree) -> list[Part]:
        names = reading.classes(tree, name)

        def patterns(tree: Tree) -> list[tuple[str, str]]:
            return sorted(set(reading.patterns(tree, names)))

        def registration(tree: Tree) -> list[str]:
            declared = [each for _, each in patterns(tree) if re.search(rf"\bvoid {each}\(", tree.code(COMMON))]
            return [path for each in declared for path in places(tree, each, rf"^\s+{each}\(", CONVERSION)]

        def tests(tree: Tree) -> list[str]:
            return _lit_tests(tree, names, LOWERING_TESTS, *[SHAPE_TESTS] * bool(reading.rewrites(tree, name)))

        return [
            Part(
                "lowering",
                f"a pattern for {drafts.op} that a populateLoweringONNX... function inserts, under {KRNL}/",
                lambda tree: [path for path, _ in patterns(tree)] or reading.rewrites(tree, name)[:1],
                drafts.lowering,
                once=True,
            ),
            Part(
                "registration",
                f"the declaration of its populate function in {COMMON}, and its call in {CONVERSION}",
                registration,
                drafts.registration,
                once=True,
                applies=lambda tree: bool(patterns(tree)),
            ),
            Part("lowering_tests", f"a lit test of the lowering: {LOWERING_TESTS}", tests, drafts.lowering_tests),
        ]

    decomposition = (f"{DIALECT}/Transforms/Decompose.*", reading.UNSUPPORTED, "test/mlir/onnx/onnx_decompose*.mlir")
    return Parts(name, of, (f"{KRNL}/**/*", LOWERING_TESTS, *decomposition))


def backend(drafts: Drafts) -> Parts:
    name = drafts.name

    def tags(tree: Tree) -> list[str]:
        found = re.findall(rf"# ==OP== +{name} *$", tree.read(BACKEND), re.M)
        return [BACKEND] * len(found) if "==MIN==" in reading.backend_block(tree, name) else []

    def row(tree: Tree) -> list[str]:
        return [TABLE] if reading.table_row(tree, name)[:1] not in ([], ["none"]) else []

    parts = [
        Part(
            "backend_tests", f"==OP== {name}, ==MIN== and the keys, in {BACKEND}", tags, drafts.backend_tests, once=True
        ),
        Part("support_table", f"the supported opsets in {name}'s row of {TABLE}", row, drafts.table_row),
    ]
    return Parts(name, lambda _: parts, (BACKEND, TABLE))


def option_faults(tree: Tree, name: str) -> Iterator[str]:
    """A method that is declared and not defined fails at the link, and the reverse at compilation."""
    for option, method, _ in OPTIONS:
        defined, listed = bool(reading.methods(tree, name, method)), name in (reading.setting(tree, option) or ())
        if defined != listed and reading.setting(tree, option) is not None:
            state = f"is defined, but {name} is not" if defined else f"is not defined, but {name} is"
            yield f"ONNX{name}Op::{method} {state} in {option}."
    parser = reading.special_parser(tree, name)
    if parser and not places(tree, parser, rf"\bvoid {parser}\(", "src/Builder/*.cpp"):
        yield f"special_op_handler names {parser}, which src/Builder/ does not define."


def stale_definitions(tree: Tree, name: str) -> Iterator[str]:
    definition = reading.definition(tree, name)
    for option, _, flag in OPTIONS if definition else ():
        if (name in (reading.setting(tree, option) or ())) != (f"let {flag} = 1;" in definition):
            yield f"{DEFINITIONS} is older than the generator's {option}."
    parser = reading.special_parser(tree, name)
    if definition and parser and f"::{parser};" not in tree.code(IMPORTER):
        yield f"{IMPORTER} is older than the generator's special_op_handler."


def inference_faults(tree: Tree, base: Tree, drafts: Drafts) -> Iterator[str]:
    """The generator's lists, and what reviewers ask of new shape inference."""
    name = drafts.name
    files = reading.methods(tree, name, "inferShapes") + reading.methods(tree, name, "verify")
    added = added_text(tree, base, set(files))
    yield from option_faults(tree, name)
    if not added or PLACEHOLDER in added:
        return
    tests = [
        chunk
        for path in set(_lit_tests(tree, name, SHAPE_TESTS))
        for chunk in tree.read(path).split("// -----")
        if re.search(rf"onnx\.{name}\b", chunk)
    ]
    if re.search(r"\bemit\w*Error\(", added) and not any("expected-error" in test for test in tests):
        yield "No lit test has an expected-error line for the errors that its shape inference or verifier gives."
    for axis in {"axis", "axes"} & {attribute.name for attribute in drafts.spec.attributes}:
        if not any(re.search(rf"\b{axis} = (?:\[[^\]]*)?-\d", test) and "CHECK" in test for test in tests):
            yield f"No lit test shows that a negative {axis} counts from the end."


def lowering_faults(tree: Tree, base: Tree, name: str) -> Iterator[str]:
    added = added_text(tree, base, {path for path, _ in reading.patterns(tree, name)})
    if re.search(r"\bemit\w*Error\(", added) and PLACEHOLDER not in added:
        yield "The lowering reports an error to the user. It may only assert: the verifier refuses a bad model."


def backend_faults(tree: Tree, name: str, tests: set[str]) -> Iterator[str]:
    keys = re.findall(r'^ *"(test_\w+)_cpu"', reading.backend_block(tree, name), re.M)
    yield from (f"ONNX has no node test {key} for {name}." for key in keys if key not in tests)
    if tests and not keys:
        yield f"Its block in {BACKEND} runs none of ONNX's node tests."


def _lit_tests(tree: Tree, names: str, *patterns: str) -> list[str]:
    word = names.removeprefix("(?:").partition("|")[0].removesuffix(")")
    return [path for path in places(tree, word, rf"\bonnx\.{names}\b", *patterns) if "// RUN:" in tree.read(path)]
