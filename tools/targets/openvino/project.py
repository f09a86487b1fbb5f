"""OpenVINO: a commit for each of the five stages, ported from the op as the gate passed it in an extension."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ...errors import RequestError
from ...report import STAGES, Stage
from ...spec import OpSpec
from ..checkout.formatting import clang_format
from ..checkout.parts import Parts
from ..checkout.project import Commands, Request, Step
from ..checkout.tree import Tree
from . import core, cpu, fusion, gpu, syntax
from .frontend_onnx import Onnx
from .frontend_pytorch import PyTorch
from .frontend_tensorflow import TensorFlow
from .op import Op, snake_case
from .port import Port

STYLE = (
    "{BasedOnStyle: Google, IndentWidth: 4, ColumnLimit: 120, AccessModifierOffset: -4, BinPackArguments: false,"
    " BinPackParameters: false, AllowShortFunctionsOnASingleLine: Empty, DerivePointerAlignment: false,"
    " IndentCaseLabels: false, IndentPPDirectives: AfterHash}"
)
TITLES = {"onnx": "ONNX FE", "pytorch": "PT FE", "tensorflow": "TF FE"}
SKILLS: dict[Stage, str] = {
    "core": "add-core-op",
    "frontend": "add-fe-op",
    "cpu": "add-cpu-op",
    "gpu": "add-gpu-op",
    "fusion": "add-fusion-transformation",
}
# The extension's files that a model is shown, as the logic to port.
PROVED: dict[Stage, tuple[str, ...]] = {
    "core": ("op.hpp", "op.cpp"),
    "frontend": ("translator.cpp", "definition.py"),
    "cpu": ("cpu.cpp",),
    "gpu": ("gpu.cl",),
    "fusion": ("fusion.cpp",),
}
BIN = "bin/intel64/Release"


class OpenVino:
    name, title = "openvino", "OpenVINO"

    def status(self, tree: Tree, op: str) -> dict[str, bool]:
        if not (typed := re.fullmatch(r"(?:(aten)::|([\w.-]+)\.)?([A-Za-z_]\w*)", op, re.ASCII)):
            raise RequestError(f"{op!r} is not the name of an op.")
        aten, domain, name = typed.groups()
        port = Port()
        frontends: list[Onnx | PyTorch | TensorFlow]
        if aten or domain:
            frontends = [
                PyTorch(name, port) if aten else TensorFlow(name, port) if domain == "tf" else Onnx(name, domain, port)
            ]
        else:
            import onnx.defs

            names = (snake_case(name), name.lower())
            in_torch = next((each for each in names if any(PyTorch(each, port).parts.status(tree).values())), names[0])
            # A name that ONNX knows is of its default domain. Any other may be of any.
            frontends = [
                Onnx(name, "" if onnx.defs.has(name) else None, port),
                PyTorch(in_torch, port),
                TensorFlow(name, port),
            ]
        groups = [core.parts(name, port), *(each.parts for each in frontends)]
        groups += [stage.parts(name, port) for stage in (cpu, gpu, fusion)]
        return {part: exists for group in groups for part, exists in group.status(tree).items()}

    def steps(self, request: Request) -> list[Step]:
        spec, base = request.spec, request.base
        stages = _stages(request)
        port = Port(request, stages if request.stages else ())
        frontend, name = _frontend(spec, port), Op.of(base, spec.name).name

        def step(stage: Stage, subject: str, group: Parts, **more: Any) -> Step:
            return replace(
                group.step(stage, stage, subject, base, **more),
                skills=(SKILLS[stage],),
                pages=("in-tree.md", f"{spec.framework}.md"),
                briefing=lambda tree: _briefing(port, stage, Op.of(tree, spec.name)),
                checks=lambda tree: syntax.checks(tree, base, group.sources(tree, base)),
            )

        def dangling(tree: Tree) -> Iterable[str]:
            return frontend.faults(tree, base) if isinstance(frontend, Onnx) else ()

        steps = [
            step(
                "core",
                f"[Core] Add the op {name}",
                core.parts(spec.name, port),
                more_faults=lambda tree: core.opset_faults(tree, base, spec.name),
            ),
            step(
                "frontend",
                f"[{TITLES[spec.framework]}] Convert {spec.op}",
                frontend.parts,
                more_faults=dangling,
                placeholder=frontend.placeholder,
            ),
            step("cpu", f"[CPU] Support {name}", cpu.parts(spec.name, port)),
            step("gpu", f"[GPU] Support {name}", gpu.parts(spec.name, port)),
            step("fusion", f"[Transformations] Add {name}Fusion", fusion.parts(spec.name, port)),
        ]
        return [each for each in steps if each.stage in stages]

    def format(self, tree: Tree, path: str, text: str) -> str:
        """Upstream formats neither the GPU plugin's older files nor tables of macros, and CMake fills in .in.cpp."""
        if (tree.exists(path) and path.startswith((gpu.ROOT, core.CONFORMANCE_ROOT))) or path.endswith("_tbl.hpp"):
            return text
        marked = clang_format(tree, path, text, STYLE)
        return marked.replace("$ {BACKEND_NAME}", "${BACKEND_NAME}") if path.endswith(".in.cpp") else marked

    def commands(self, tree: Tree, request: Request) -> Commands:
        spec = request.spec
        op = Op.of(tree, spec.name)
        binaries: dict[Stage, dict[str, str]] = {
            "core": {
                "ov_core_unit_tests": f"type_prop.{op.stem}*:attributes.{op.stem}*:*visitor*{op.name}*:*opset*",
                "ov_template_func_tests": f"*{op.name}*",
            },
            "frontend": {"ov_onnx_frontend_tests": f"*onnx_model_{snake_case(spec.name)}*"}
            if spec.framework == "onnx"
            else {},
            "cpu": {"ov_cpu_func_tests": f"*smoke*{op.name}*"},
            "gpu": {"ov_gpu_unit_tests": f"*{op.stem}*", "ov_gpu_func_tests": f"*smoke*{op.name}*"},
            "fusion": {"ov_transformations_tests": f"*{op.name}Fusion*"},
        }
        stages = _stages(request)
        filters = {binary: pattern for stage in stages for binary, pattern in binaries[stage].items()}
        tests = [f"""{BIN}/{binary} --gtest_filter='{pattern}'""" for binary, pattern in filters.items()]
        targets = [*filters, "openvino_intel_cpu_plugin"]
        if "frontend" in stages and spec.framework != "onnx":
            targets += [f"openvino_{spec.framework}_frontend", "pyopenvino", "py_ov_frontends"]
            where = f"PYTHONPATH={BIN}/python:tools/ovc:tests/layer_tests TEST_DEVICE=CPU TEST_PRECISION=FP32"
            tests.append(
                f"{where} python3 -m pytest tests/layer_tests/{spec.framework}_tests -m precommit -k {spec.name}"
            )
        options = "-DCMAKE_BUILD_TYPE=Release -DENABLE_TESTS=ON -DENABLE_PYTHON=ON"
        compile_them = f'cmake --build "$BUILD" --parallel "$JOBS" --target {" ".join(targets)}'
        return Commands(
            build=f'cmake -S . -B "$BUILD" {options} && {compile_them}',
            test=" && ".join(tests),
            ready='echo "a build of OpenVINO needs its submodules and takes hours, so it never starts unasked"; false',
        )


def _frontend(spec: OpSpec, port: Port) -> Onnx | PyTorch | TensorFlow:
    if spec.framework == "onnx":
        return Onnx(spec.name, spec.domain, port)
    return PyTorch(spec.name, port) if spec.framework == "pytorch" else TensorFlow(spec.name, port)


def _stages(request: Request) -> tuple[Stage, ...]:
    """Maintainers refuse a core op that stock ops express, so unasked there is one only where they cannot."""
    asked = set(request.stages)
    if not asked:
        translator = _frontend(request.spec, Port(request)).parts.of(request.base)[0]
        if translator.is_in(request.base):
            return ("frontend",)
        needs_kernel = '#include "op.hpp"' in request.prove(()).parts.get("translator.cpp", "")
        asked = {"core", "frontend", "cpu", "gpu"} if needs_kernel else {"frontend"}
    return tuple(stage for stage in STAGES if stage in asked or (stage == "core" and asked != {"frontend"}))


def _briefing(port: Port, stage: Stage, op: Op) -> str:
    names = f"In this tree the core op is, or will be, `{op.type}`, in files named `{op.stem}`."
    proof = port.proof
    if not (files := {name: proof.parts[name] for name in PROVED[stage] if name in proof.parts}):
        return names
    result = proof.report.stages[stage].result
    shown = "\n\n".join(f"{name}:\n\n```\n{text}```" for name, text in files.items())
    intro = f"The same stage as an extension of the released wheel, where the gate's result was `{result}`."
    return f"{names}\n\n{intro} Port its logic. Its `support/` headers and macros do not exist here.\n\n{shown}"


PROJECT = OpenVino()
