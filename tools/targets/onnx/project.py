"""ONNX's steps: an opset if none is open, the schema, adapters for a new version, the reference, tests and docs."""

import shlex
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from ...extras import install_line
from ...report import Check
from ..checkout.formatting import clang_format, ruff_format
from ..checkout.project import Commands, Generator, Request, Step
from ..checkout.tree import Tree
from .parts import CONVERTER, NODE_TESTS, TEST_FOLDERS, Op, op_named

if TYPE_CHECKING:
    from .change import Change

# ONNX's source distribution has no .clang-format.
STYLE = (
    "{BasedOnStyle: Google, ColumnLimit: 120, AlignAfterOpenBracket: AlwaysBreak, AlignOperands: false,"
    " AlignTrailingComments: false, AllowShortFunctionsOnASingleLine: Empty,"
    " AllowShortIfStatementsOnASingleLine: false,"
    " AllowShortLoopsOnASingleLine: false, BinPackArguments: false, BinPackParameters: false,"
    " BreakStringLiterals: false, DerivePointerAlignment: false, SpacesBeforeTrailingComments: 1}"
)
SKILLS = ("onnx-add-op", "onnxtxt")
WHOLE = ("version_converter", "version_converter_test.py", "schema_test.py", "function_test.py", "helper_test.py")
NARROWED = ("*backend*test.py", "test_backend_reference.py", "shape_inference_test.py", "reference_evaluator_test.py")
DOCS = "PYTHONPATH=. python onnx/defs/gen_doc.py && PYTHONPATH=. python onnx/backend/test/stat_coverage.py"
PROTOS = "python onnx/gen_proto.py -l && python onnx/gen_proto.py -l --ml"
SYSTEM_PACKAGES = "apt-get install libprotobuf-dev protobuf-compiler"
NOT_LINTED = Check(
    name="lintrunner", result="blocked", detail="its mypy and editorconfig checks are not run", command="lintrunner"
)


class Onnx:
    name, title = "onnx", "ONNX"

    def status(self, tree: Tree, op: str) -> dict[str, bool]:
        return op_named(tree, op).status()

    def steps(self, request: Request) -> list[Step]:
        from . import adapters, checks, opset, reference, schema, tests  # they import onnx, which status does without
        from .change import Change

        change = Change.of(request.spec, request.base)
        name, version = change.name, change.version
        label = f"{name}-{version}"

        def step(part: Any, name: str, subject: str, *writable: str, **more: Any) -> Step:
            return Step(
                name=name,
                stage="core",
                subject=subject,
                faults=partial(part.faults, change),
                draft=partial(part.draft, change),
                skills=SKILLS,
                pages=("new-version.md",) if change.previous else (),
                writable=writable,
                briefing=lambda _: _briefing(change),
                checks=lambda tree: [
                    *(checks.reference_values(change, tree) if part is reference else ()),
                    *checks.lint(request.base, tree, writable),
                    *([NOT_LINTED] if part is tests else ()),
                ],
                **more,
            )

        steps = []
        if version > opset.newest(request.base):
            opening = partial(opset.faults, version=version), partial(opset.draft, version=version)
            steps.append(Step("opset", "core", f"Open opset {version} for {name}", *opening))
        stub = partial(schema.draft, change, placeholder=True)
        steps.append(step(schema, "schema", f"Add the schema of {label}", "onnx/defs/**/*", placeholder=stub))
        if change.previous:
            subject, files = f"Add version adapters for {label}", (CONVERTER, "onnx/version_converter/adapters/*")
            steps.append(step(adapters, "adapters", subject, *files, placeholder=partial(adapters.placeholder, change)))
        stub = partial(reference.draft, change, placeholder=True)
        subject = f"Add the reference implementation of {label}"
        steps.append(step(reference, "reference", subject, "onnx/reference/ops/*.py", placeholder=stub))
        places = f"{NODE_TESTS}/*.py", *(f"{folder}/**/*_test.py" for folder in TEST_FOLDERS)
        steps.append(step(tests, "tests", f"Test {label}", *places))
        if change.writes_schema or request.base.exists("docs/Operators.md"):
            steps.append(_docs(change))
        return steps

    def format(self, tree: Tree, path: str, text: str) -> str:
        return ruff_format(tree, path, clang_format(tree, path, text, STYLE))

    def commands(self, tree: Tree, request: Request) -> Commands:
        from .change import Change
        from .render import render

        change, op = Change.of(request.spec, request.base), Op(tree, request.spec.name)
        whole = [
            path for folder in TEST_FOLDERS for name in WHOLE if (tree.root / (path := f"{folder}/{name}")).exists()
        ]
        words = dict.fromkeys([f"test_{op.name.lower()}", f"test_{op.stem}"])
        holds = (
            f'import onnx; found = onnx.defs.get_schema("{op.name}").since_version; '
            f'assert found == {change.version}, f"its {op.name} is version {{found}}"'
        )
        remedy = f"({SYSTEM_PACKAGES}; {install_line('onnx-checkout')}; or install them in opwright.venv, if it is set)"
        return Commands(
            build=render("build.sh").strip(),
            test=render("test.sh", whole=whole, narrowed=op.tests(*NARROWED), words=words).strip(),
            holds=f"python -c '{holds}'",
            ready=render("ready.sh", remedy=shlex.quote(remedy)),
            title=f"Add {op.name}-{change.version}" if change.writes_schema else f"Complete {op.name}-{change.version}",
            onward=change.in_default_domain,
        )


def _docs(change: "Change") -> Step:
    """Also the protos, if the branch changes their source."""
    name, version, base = change.name, change.version, change.base

    def faults(tree: Tree) -> list[str]:
        expected = {"docs/Operators.md": f'<a name="{name}">', "docs/Changelog.md": f'<a name="{name}-{version}">'}
        expected |= {"docs/TestCoverage.md": f"### {name}\n"} if change.writes_schema else {}
        return [
            f"{path} does not have {name}-{version}." for path, text in expected.items() if text not in tree.read(path)
        ]

    generator = Generator(DOCS, ("docs/Operators*.md", "docs/Changelog*.md", "docs/TestCoverage*.md"), needs_build=True)
    now = Tree(base.root)
    if any(now.read(path) != base.read(path) for path in now.glob("onnx/*.in.proto")):
        generator = replace(generator, command=f"{PROTOS} && {DOCS}", outputs=(*generator.outputs, "onnx/*.proto*"))
    return Step("docs", "core", f"Regenerate the docs for {name}-{version}", faults, generator=generator)


def _briefing(change: "Change") -> str:
    lines = [f"The op is {change.name}, version {change.version}, in ONNX's default domain."]
    if change.previous:
        lines.append(f"It follows version {change.previous.version}, which the branch found in {change.previous.path}.")
        lines += [f"Compared with that one, {change.incompatibility}."] if change.incompatibility else []
    return " ".join(lines)


PROJECT = Onnx()
