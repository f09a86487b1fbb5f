"""A small tree with OpenVINO's idioms. It has no build, so drafted code runs against the wheel and stand-ins."""

import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from drafted import Drafted
from opwright import contribute
from opwright.evals.checkouts import TREES, make_checkout
from opwright.evals.task import TASKS
from opwright.interfaces.op_names import OpNames
from opwright.tools.drafts import gpu, kernels
from opwright.tools.drafts.graph import lower
from opwright.tools.drafts.translator import translator
from opwright.tools.errors import RequestError
from opwright.tools.frameworks import framework
from opwright.tools.frameworks.onnx.definition import spec_from_definition
from opwright.tools.options import Options
from opwright.tools.report import STAGES, OpReport, StageReport
from opwright.tools.targets import status_in
from opwright.tools.targets.checkout.project import PLACEHOLDER, Proof
from opwright.tools.targets.checkout.tree import matches
from opwright.tools.targets.extension.skeleton.testing import opencl
from opwright.tools.targets.openvino import syntax
from opwright.tools.targets.openvino.op import Op, open_opset, table
from opwright.tools.targets.openvino.project import PROJECT
from opwright.tools.workspace import build
from scripted import contents, git

ROOT, CATALOG = TREES / "openvino", Path(contribute.__file__).parent / "tools/catalog"


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def defined(name):
    return spec_from_definition((TASKS / f"ops/{name}.onnxtxt").read_text())


def proof_of(spec, parts, state="fully_enabled", author="draft"):
    """What a run leaves once the gate has passed these files."""
    stages = dict.fromkeys(STAGES, StageReport(result="passed", author=author))
    return Proof(spec, parts, OpReport(op=spec.op, state=state, stages=stages))


def from_definition(spec, stages=STAGES, edits=None):
    lowered = lower(spec, False, None)
    return Drafted("openvino", spec, stages, proof_of(spec, kernels.core(lowered) | translator(lowered)), edits)


@pytest.fixture(scope="module")
def huber():
    return from_definition(defined("Huber"))


def present(op):
    return {part for part, exists in status_in(ROOT, op)["parts"].items() if exists}


def test_status_finds_each_frontend_and_plugin_of_a_finished_op():
    found = present("Erf")
    assert {"onnx_translator", "pytorch_table", "tensorflow_table", "onnx_docs", "tensorflow_docs"} <= found
    assert all(any(part.startswith(plugin) for part in found) for plugin in ("cpu", "gpu"))
    assert not [part for part in present("aten::erf") if part.startswith(("onnx_", "tensorflow_"))]


@pytest.mark.parametrize(
    ("word", "op"),
    [("tf.raw_ops.Erf", "tf.Erf"), ("ai.onnx.Erf", "Erf"), ("Erf-13", "Erf"), ("torch.erf", "aten::erf")],
)
def test_status_takes_the_spellings_that_enable_takes(word, op):
    assert present(OpNames(into=ROOT).for_status(word)) == present(op) != set()


@pytest.mark.parametrize("op", ["Er", "Erfc", "Snake", "Det", "aten::erfc", "Mish", "tf.Erfinv"])
def test_status_ignores_comments_longer_names_and_rows_that_say_no(op):
    assert not present(op)


@pytest.mark.parametrize("op", ["", "a b", "../Erf", "Erf|.*", "Érf"])
def test_status_refuses_what_is_no_name(op):
    with pytest.raises(RequestError, match="not the name"):
        status_in(ROOT, op)


def test_the_drafts_write_all_five_stages(huber):
    assert (huber.refused, huber.faults(), list(huber.steps)) == ({}, [], list(STAGES))
    assert "fusion_pipeline" not in huber.missing() and "onnx_translator" not in huber.missing()
    assert "_OPENVINO_OP_REG(Huber, ov::op::v17)" in huber.text("opset17_tbl.hpp")
    assert not [path for path in huber.tree.edits if re.search(r"opset(1|16)_tbl", path)]


@pytest.mark.slow
def test_the_checks_miss_no_file_that_the_drafts_write(huber):
    """Each file in turn goes back to how it was."""
    unnoticed = []
    for path in huber.tree.edits:
        rest = {other: text for other, text in huber.tree.edits.items() if other != path}
        tree = huber.base.with_edits(rest)
        steps = [step for step in huber.steps.values() if any(matches(path, each) for each in step.writable)]
        if not any(step.faults(tree) for step in steps):
            unnoticed.append(path)
    assert not unnoticed


@pytest.mark.parametrize(
    ("ending", "line"),
    [
        ("opset17_tbl.hpp", r"_OPENVINO_OP_REG\(Huber.*"),
        ("com.example/huber.cpp", r'ONNX_OP\("Huber".*'),
        ("moc_transformations.cpp", r".*manager, HuberFusion.*"),
        ("onnx/docs/supported_ops.md", r".*\|Huber .*"),
    ],
)
def test_a_registration_counts_once_and_not_in_a_comment(huber, ending, line):
    (path,) = [path for path in huber.tree.edits if path.endswith(ending)]
    comment = r"<!-- \g<0> -->" if path.endswith(".md") else r"// \g<0>"
    for change, fault in ((r"\g<0>\n\g<0>", "2 times"), (comment, "Missing")):
        assert fault in " ".join(huber.faults({path: re.sub(line, change, huber.tree.read(path))}))


def test_a_second_op_joins_the_first(huber):
    second = from_definition(defined("Isru"), edits=huber.tree.edits)
    assert (second.refused, second.faults()) == ({}, [])
    assert not any(step.faults(second.tree) for step in huber.steps.values())
    assert second.text("core/operator_set.hpp").count("COM_EXAMPLE_DOMAIN") == 1


def test_a_closed_opset_is_left_alone(huber):
    full = {table(17): huber.base.read(table(16)) + "_OPENVINO_OP_REG(Last, ov::op::v17)\n"}
    closed = from_definition(defined("Huber"), ("core",), full)
    assert open_opset(closed.base) == 18 and closed.tree.read(table(17)) == full[table(17)]
    assert any("opset18" in fault for fault in closed.faults())


def test_unasked_an_op_that_stock_ops_express_gets_only_a_translator():
    ported = from_definition(defined("Huber"), ())
    assert (list(ported.steps), ported.faults()) == (["frontend"], [])
    assert not re.search("opwright|support/", ported.text("huber.cpp"), re.I)
    assert not [path for path in ported.tree.edits if not path.startswith("src/frontends/onnx/")]


def from_catalog(name, op, folder):
    spec, source = framework(name).spec(op), (CATALOG / name / folder / "translator.cpp").read_text()
    return Drafted("openvino", spec, ("frontend",), proof_of(spec, {"translator.cpp": source}))


def test_a_standard_op_loses_its_expected_failures_and_no_others():
    col2im = from_catalog("onnx", "Col2Im", "Col2Im")
    assert (col2im.refused, col2im.faults()) == ({}, [])
    assert "col2im" not in col2im.text("test_backend.py") and "test_det" in col2im.text("test_backend.py")


@pytest.mark.parametrize(
    ("name", "op"), [("onnx", "Det"), slow("pytorch", "aten::erfinv"), slow("tensorflow", "tf.Erfinv")]
)
def test_an_op_that_was_not_proved_gets_a_placeholder_that_is_no_support(name, op):
    spec = framework(name).spec(op)
    left = Drafted("openvino", spec, ("frontend",), proof_of(spec, {}, "failed"))
    assert any(PLACEHOLDER in text for text in left.tree.edits.values())
    assert f"{name}_translator" in left.missing() and "placeholder" in " ".join(left.faults())


@pytest.mark.slow
def test_kernels_that_an_earlier_run_drafted_are_ported_and_edited_ones_are_not():
    spec, stages = defined("Isru"), ("cpu", "gpu")
    lowered = lower(spec, False, None)
    parts = kernels.core(lowered) | translator(lowered) | kernels.cpu(lowered) | gpu.draft(lowered)
    again = Drafted("openvino", spec, stages, proof_of(spec, parts, author="existing"))
    assert again.tree.edits == from_definition(spec, stages).tree.edits
    edited = parts | {name: parts[name] + "// mine\n" for name in ("cpu.cpp", "gpu.cl")}
    other = Drafted("openvino", spec, stages, proof_of(spec, edited, author="existing"))
    assert list(other.refused) == ["gpu"] and "isru<double>" in other.text("nodes/isru.cpp")


def test_a_fusion_is_refused_for_several_outputs():
    polar = from_definition(defined("Polar"))
    assert set(polar.refused) == {"gpu", "fusion"}


def checked(drafted, stage):
    return {check.result: check.detail for check in drafted.steps[stage].checks(drafted.tree)}


@pytest.mark.slow
def test_new_sources_are_compiled_where_the_headers_suffice():
    ported = from_definition(defined("Huber"), ())
    assert checked(ported, "frontend")["passed"].endswith("huber.cpp")
    (path,) = [path for path in ported.tree.edits if path.endswith("huber.cpp")]
    ported.apply({path: ported.tree.read(path).replace("NodeContext(node)", "NodeContext(nod)")})
    assert "nod" in checked(ported, "frontend")["failed"]
    assert "no oneapi/dnnl" in checked(from_definition(defined("Isru"), ("cpu",)), "cpu")["blocked"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "op", "folder"), [("onnx", "Col2Im", "Col2Im"), ("tensorflow", "tf.UpperBound", "UpperBound")]
)
def test_a_model_s_translator_compiles_in_the_tree(name, op, folder):
    ported = from_catalog(name, op, folder)
    assert (ported.refused, ported.faults(), list(checked(ported, "frontend"))) == ({}, [], ["passed"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "op", "stages"),
    [("tensorflow", "tf.Xlog1py", ("core", "frontend")), ("pytorch", "aten::hypot", ("frontend",))],
)
def test_another_framework_s_binary_op_is_drafted_from_a_definition(name, op, stages):
    """Only the port is tested, so any formula will do."""
    spec = framework(name).spec(op)
    x, y, z = (port.name for port in [*spec.inputs, *spec.outputs])
    body = f"{spec.name} ({x}, {y}) => ({z}) {{ e = Exp ({y})\n {z} = Mul ({x}, e) }}"
    header = f'<domain: "{spec.domain}", opset_import: ["" : 21]>'
    drafted = from_definition(spec.model_copy(update={"definition": f"{header}\n{body}"}), stages)
    assert (drafted.refused, drafted.faults()) == ({}, [])
    if name == "tensorflow":
        assert "translate_binary_op<v17::Xlog1py>" in drafted.text("tensorflow/src/op_table.cpp")
    else:
        assert list(checked(drafted, "frontend")) == ["passed"]


@pytest.mark.slow
@pytest.mark.skipif(not Path("/usr/include/gtest/gtest.h").exists(), reason="needs GoogleTest")
@pytest.mark.parametrize("name", ["Huber", "Isru", "Polar"])
def test_the_drafted_class_cpu_node_and_fusion_pass_their_drafted_tests(name, tmp_path):
    drafted = from_definition(defined(name))
    op = Op.of(drafted.tree, name)
    for path, text in drafted.tree.edits.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    wanted = r"core/(src|tests)/|op_reference/|intel_cpu/src/nodes/|transformations/(src|tests)/"
    new = [path for path in drafted.tree.edits if path.endswith(".cpp") and not drafted.base.exists(path)]
    sources = [path for path in new if re.search(wanted, path)]
    lacking = "common_test_utils/type_prop.hpp common_test_utils/ov_test_utils.hpp visitors/visitors.hpp"
    lacking += " base_reference_test.hpp oneapi/dnnl/dnnl_common.hpp cpu_types.h graph_context.h node.h"
    lacking += " memory_desc/cpu_memory_desc.h onednn/iml_type_mapper.h shape_inference/shape_inference_cpu.hpp"
    for header in lacking.split():
        (tmp_path / "lacking" / header).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "lacking" / header).touch()
    # One unit compiles in a fraction of the time. Each component has an itt.hpp of its own.
    lines = [Path(__file__).with_name("openvino_stand_ins.hpp"), *ROOT.glob("src/co*/**/itt.hpp"), *sources]
    maker = f"std::unique_ptr<Node> make_node(const std::shared_ptr<ov::Node>& op) {{ return std::make_unique<node::{name}>(op, nullptr); }}"  # noqa: E501
    unit = "".join(f'#include "{line}"\n' for line in lines) + f"namespace ov::intel_cpu {{ {maker} }}\n"
    (tmp_path / "all.cpp").write_text(unit)
    folders = ["lacking", *(top / each for each in ["src/core/src", *syntax.SHARED] for top in (tmp_path, ROOT))]
    wheel = build.openvino_dir()
    library = max(wheel.glob("libs/libopenvino.so*"))
    command = ["c++", "-std=c++17", f"-DTHE_OP={op.name}", "-DOV_THREAD=OV_THREAD_SEQ", "-Wall", "all.cpp"]
    command += [*(f"-I{each}" for each in folders), "-isystem", wheel / "include", library]
    command += [f"-Wl,-rpath,{library.parent}", "-lgtest_main", "-lgtest", "-pthread"]
    subprocess.run(command, cwd=tmp_path, check=True)
    output = subprocess.run(["./a.out"], cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    suites = {"type_prop", "attributes", f"Reference{name}LayerTest", *[f"{name}FusionTest"] * (name != "Polar")}
    assert set(re.findall(r"OK \] (\w+)\.", output)) == suites


# In a process of its own, since OpenCL's runtime does not load beside OpenVINO.
LAUNCH = """
import runpy, sys
import numpy as np

opencl = runpy.run_path(sys.argv[1])
try:
    context = opencl["context"]()
except opencl["NoDevice"]:
    sys.exit(print("none"))
import pyopencl as cl

arrays, queue = list(np.load("data.npz").values()), cl.CommandQueue(context)
buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=each) for each in arrays]
cl.Program(context, sys.argv[2]).build().run(queue, (arrays[-1].size,), None, *buffers)
cl.enqueue_copy(queue, arrays[-1], buffers[-1])
np.save("found.npy", arrays[-1])
"""


def layout_macros(name, shape):
    """As the plugin defines them: a low rank is padded at the end, and a high one fills the axes before Y."""
    sizes = [*shape, *[1] * (4 - len(shape))]
    sizes[2:2] = [1] * (8 - len(sizes))
    macros = {"TYPE": "float", "OFFSET": 0, "RANK": len(shape)}
    for at, axis in enumerate(["BATCH", "FEATURE", *"UVWZYX"]):
        macros |= {f"{axis}_NUM" if at < 2 else f"SIZE_{axis}": sizes[at], f"{axis}_PITCH": math.prod(sizes[at + 1 :])}
    return "".join(f"#define {name}_{macro} {value}\n" for macro, value in macros.items())


@pytest.mark.slow
@pytest.mark.parametrize("shapes", [[(2, 3, 4), (3, 1), ()], [(5,), (2, 1, 3, 1, 5), (4, 1, 2, 1)]])
def test_the_drafted_gpu_kernel_broadcasts_across_ranks(shapes, tmp_path):
    a, b, w = inputs = [np.float32(np.random.default_rng(n).normal(size=shape)) for n, shape in enumerate(shapes)]
    wanted = a + w * (b - a)
    source = "#define KERNEL(name) __kernel void run\n#define OPTIONAL_SHAPE_INFO_ARG\n#define unroll_for for\n"
    source += "#define CAT(a, b) a##b\n#define TO_OUTPUT_TYPE(value) value\n" + layout_macros("OUTPUT", wanted.shape)
    source += "".join(layout_macros(f"INPUT{n}", shape) for n, shape in enumerate(shapes))
    source += re.sub("#include.*", "", from_definition(defined("Lerp"), ("gpu",)).text("lerp.cl"))
    np.savez(tmp_path / "data.npz", *inputs, np.zeros_like(wanted))
    script = [sys.executable, "-c", LAUNCH, opencl.__file__, source]
    if subprocess.run(script, cwd=tmp_path, capture_output=True, check=True).stdout == b"none\n":
        pytest.skip("needs an OpenCL device")
    found = np.load(tmp_path / "found.npy")
    np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-6)


@pytest.mark.slow
def test_enable_proves_an_op_ports_it_and_is_blocked_without_a_build(tmp_path):
    checkout = make_checkout("openvino", tmp_path / "my openvino")
    before = contents(checkout)

    def enable():
        (op,) = contribute.enable([defined("Isru")], Options(into=checkout), lambda _: None).ops
        return op

    op = enable()
    work = op.checkout
    assert (op.state, op.ok, work.extension.state, len(work.commits)) == ("blocked", False, "fully_enabled", 1)
    assert "ov_onnx_frontend_tests" in " ".join(work.validation.commands) and work.parts["onnx_translator"]
    assert PROJECT.name == work.target and contents(checkout) == before
    assert not git(work.worktree, "status", "--porcelain") and enable().checkout.commits == work.commits
