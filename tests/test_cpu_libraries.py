"""The kernels that use oneDNN and Xbyak pass the gate, and the skill shows their code."""

import re
from pathlib import Path

import pytest
from opwright.agents.skills import SKILLS
from opwright.tools.drafts import kernels
from opwright.tools.drafts.graph import lower
from opwright.tools.frameworks import framework
from opwright.tools.frameworks.onnx.definition import spec_from_definition
from opwright.tools.gate.gate import Gate
from opwright.tools.targets import open_target
from opwright.tools.targets.extension.layout import read_folder
from opwright.tools.workspace import build

EXAMPLES = Path(__file__).parents[1] / "examples" / "kernels"


@pytest.mark.parametrize(("page", "example"), [("onednn.md", "gram"), ("jit.md", "integer_power")])
def test_the_skill_shows_code_that_the_gate_checks(page, example):
    (shown,) = re.findall(r"```c\+\+\n(.*?)```", (SKILLS / "add-cpu-op" / page).read_text(), re.DOTALL)
    _includes, code = shown.split("using namespace opwright;\n")
    assert code in (EXAMPLES / example / "cpu.cpp").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("example", "header"), [("gram", "oneapi/dnnl/dnnl.h"), ("integer_power", "xbyak/xbyak.h")])
def test_an_example_passes_the_gate(example, header, tmp_path):
    try:
        build.compile_all({"probe.cpp": f"#include <{header}>\n"}, ["probe.cpp"])
    except build.BuildError:
        pytest.skip(f"{header} is not installed")
    files = read_folder(EXAMPLES / example)
    spec = spec_from_definition(files.pop(next(name for name in files if name.endswith(".onnxtxt"))))
    core = kernels.core(lower(spec, False, None)) if spec.elementwise else {}
    gate = Gate(spec, framework("onnx").suite(spec, seed=0), open_target(tmp_path / "ops"))
    verdict = gate.check("cpu", core | files)
    assert verdict.ok, verdict.findings
