"""onnx-mlir: shape inference, the generated definitions, the Krnl lowering, backend tests and the support table."""

import re
from collections.abc import Iterable
from dataclasses import replace

from ...errors import RequestError
from ...frameworks import framework
from ..checkout.formatting import clang_format
from ..checkout.project import Commands, Generator, Request, Step
from ..checkout.tree import Tree
from . import parts, reading
from .drafts import Drafts

SKILL = "onnx-mlir-add-op"
STYLE = "{BasedOnStyle: LLVM, AlwaysBreakTemplateDeclarations: Yes, AlignAfterOpenBracket: DontAlign}"
# With another onnx than the pinned one, the generator says so, writes nothing and exits with 0.
GENERATE = Generator(
    f"python3 {reading.GENERATOR} && mv utils/ONNXOps.td.inc {reading.DEFINITIONS}"
    f" && mv utils/OpBuildTable.inc {reading.IMPORTER}",
    (reading.DEFINITIONS, reading.IMPORTER),
)


class OnnxMlir:
    name = title = "onnx-mlir"

    def status(self, tree: Tree, op: str) -> dict[str, bool]:
        name = op.rpartition(".")[2]
        if not re.fullmatch(r"\w+", name, re.ASCII):
            raise RequestError(f"{op!r} is not the name of an ONNX op.")
        groups = (group(Drafts(name)) for group in (parts.shapes, parts.definitions, parts.lowering, parts.backend))
        found = {part: exists for group in groups for part, exists in group.status(tree).items()}
        options = {"verifier": "OpsWithVerifier", "canonicalizer": "OpsWithCanonicalizer"}
        found |= {part: name in (reading.setting(tree, option) or ()) for part, option in options.items()}
        return found | {"special_parser": bool(reading.special_parser(tree, name))}

    def steps(self, request: Request) -> list[Step]:
        spec, base, name = request.spec, request.base, request.spec.name
        if spec.framework != "onnx" or not spec.standard or spec.domain.startswith("com."):
            raise RequestError(
                f"onnx-mlir's dialect is generated from ONNX's schemas, and {spec.op} is not among them."
            )
        if request.stages and not {"core", "cpu"} & set(request.stages):
            raise RequestError(f"onnx-mlir has no {request.stages[0]} stage. Its stages are core and cpu.")
        drafts = Drafts(name, request)

        def by_model(step: Step) -> Step:
            return replace(step, skills=(SKILL,), briefing=lambda tree: _briefing(tree, name))

        def wrong_keys(tree: Tree) -> Iterable[str]:
            if reading.backend_block(tree, name) == reading.backend_block(base, name):
                return ()
            return parts.backend_faults(tree, name, {case.name for case in framework("onnx").tests(spec)})

        shapes = parts.shapes(drafts).step(
            "shapes",
            "core",
            f"Add shape inference for {name}",
            base,
            lambda tree: parts.inference_faults(tree, base, drafts),
            drafts.inference_placeholder,
        )
        definitions = parts.definitions(drafts).step(
            "definitions",
            "core",
            f"Regenerate the dialect for {name}",
            base,
            lambda tree: parts.stale_definitions(tree, name),
        )
        lowering = parts.lowering(drafts).step(
            "lowering",
            "cpu",
            f"Lower {name} to Krnl",
            base,
            lambda tree: parts.lowering_faults(tree, base, name),
            drafts.lowering_placeholder,
        )
        backend = parts.backend(drafts).step(
            "backend", "cpu", f"Test {name} in the backend, and list it as supported", base, wrong_keys
        )
        core = [by_model(shapes), replace(definitions, generator=GENERATE)]
        return [*core, by_model(lowering), by_model(backend)] if "cpu" in request.stages or not request.stages else core

    def format(self, tree: Tree, path: str, text: str) -> str:
        return clang_format(tree, path, text, STYLE)

    def commands(self, tree: Tree, request: Request) -> Commands:
        pin = re.search(r"git checkout ([0-9a-f]{12})", tree.read("utils/clone-mlir.sh"))
        # The keys are read when the tests run, since the branch has none yet.
        block = f"""/==OP==/ {{ours = $0 ~ / {request.spec.name} *$/}} ours && /^ *"test_/ {{printf "%s ", $2}}"""
        keys = f"""$(awk -F'"' '{block}' {reading.BACKEND})"""
        backend = f' && TEST_CASE_BY_USER="{keys}" cmake --build "$BUILD" --target check-onnx-backend'
        needed = f"onnx-mlir needs a build of LLVM and MLIR at the commit that it pins{f', {pin[1]}' if pin else ''}"
        return Commands(
            build='cmake -S . -B "$BUILD" -G Ninja -DMLIR_DIR="$MLIR_DIR" && cmake --build "$BUILD"',
            test='cmake --build "$BUILD" --target check-onnx-lit' + backend,
            ready=f'echo "{needed}"; false',
        )


def _briefing(tree: Tree, name: str) -> str:
    if not (definition := reading.definition(tree, name)):
        return f"{reading.DEFINITIONS} does not hold the op yet. It is generated after this step."
    signature = re.findall(r"^  let (?:arguments|results) = .*?;$", definition, re.M | re.S)
    return "The op's generated definition gives its accessors:\n\n```\n" + "\n".join(signature) + "\n```"


PROJECT = OnnxMlir()
