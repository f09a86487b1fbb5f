"""The whole graph, with real builds and no model."""

import io
import json
import secrets
import subprocess
import sys

import numpy as np
import onnx
import pytest
from opwright import orchestrator, sweep
from opwright.tools.drafts.expansion import expansion
from opwright.tools.frameworks import framework
from opwright.tools.frameworks.onnx.definition import spec_from_definition, with_definition
from opwright.tools.gate.gate import Gate
from opwright.tools.options import Options
from opwright.tools.report import STAGES
from opwright.tools.targets import open_target

RIPPLE = """
<domain: "com.example", opset_import: ["" : 21]>
Ripple <pitch: float = 1.0> (X, Depth) => (Y) {
    pitch_f32 = Constant <value_float: float = @pitch> ()
    rate = CastLike (pitch_f32, X)
    phase = Mul (X, rate)
    wave = Cos (phase)
    bump = Mul (wave, Depth)
    Y = Add (X, bump)
}
"""


def enable(into, *ops, **options):
    specs = [framework("onnx").spec(op) if isinstance(op, str) else op for op in ops]
    return sweep.enable(specs, Options(into=into, **options), lambda _: None)


def results(op):
    return {name: stage.result for name, stage in op.stages.items()}


def run_elsewhere(into, model, inputs, fuse=False):
    """Convert with the workspace in a fresh process. Returns the op types and the outputs."""
    onnx.save(onnx.parser.parse_model(model), into.parent / "model.onnx")
    script = f"""
import json, numpy as np, openvino as ov, {into.name} as ops
model = ops.convert_model("model.onnx", fuse={fuse})
ov.save_model(model, "model.xml", compress_to_fp16=False)
core = ov.Core()
if {fuse}:
    core.add_extension(ops.LIBRARY)
compiled = core.compile_model("model.xml", "CPU", {{"INFERENCE_PRECISION_HINT": "f32"}})
outputs = compiled([np.array(value, np.float32) for value in {inputs}]).values()
print(json.dumps([[node.get_type_name() for node in model.get_ops()], [value.tolist() for value in outputs]]))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=into.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.load(io.StringIO(done.stdout))


def test_an_op_that_works_is_left_alone(tmp_path):
    (op,) = enable(tmp_path / "ops", "Neg").ops
    assert (op.state, op.route) == ("already_supported", "stock")
    assert op.cases.passed == op.cases.passed_before > op.cases.framework_tests > 0
    assert not (tmp_path / "ops").exists()


def test_a_definition_gives_all_five_stages(tmp_path):
    into = tmp_path / "ops"
    (op,) = enable(into, spec_from_definition(RIPPLE), stages=STAGES).ops
    assert (op.state, op.route, op.cases.passed_before) == ("fully_enabled", "kernel", 0)
    assert results(op) | {"gpu": "passed"} == dict.fromkeys(STAGES, "passed")
    assert op.stages["gpu"].result == ("passed" if op.stages["gpu"].device else "blocked")
    assert op.stages["gpu"].plugin_ran is ("(GPU" in (op.stages["gpu"].device or ""))

    model = """<ir_version: 10, opset_import: ["" : 21, "com.example" : 1]>
    g (float[3] x, float[1] depth) => (float[3] y) { y = com.example.Ripple <pitch = 2.5> (x, depth) }"""
    x = np.array([-1.0, 0.0, 0.7])
    for fuse in {False, op.speed.speedup > 1}:
        types, (y,) = run_elsewhere(into, model, [x.tolist(), [0.5]], fuse)
        assert ("ExtComExampleRipple" in types) == fuse
        np.testing.assert_allclose(y, x + 0.5 * np.cos(2.5 * x), rtol=1e-6)


def test_only_the_missing_part_is_written_again(tmp_path):
    into, spec = tmp_path / "ops", spec_from_definition(RIPPLE)
    enable(into, spec, stages=("cpu",))
    kernel = into / "ops" / spec.slug / "cpu.cpp"
    drafted = kernel.read_text()
    kernel.unlink()
    (op,) = enable(into, spec, stages=("cpu",)).ops
    assert [op.stages[stage].author for stage in ("core", "frontend", "cpu")] == ["existing", "existing", "draft"]
    assert kernel.read_text() == drafted


def test_without_drafts_or_a_model_it_says_what_is_needed(tmp_path):
    (op,) = enable(tmp_path / "ops", "Log1p", drafts=False).ops
    assert (op.state, op.cases.passed, op.ok) == ("failed", 0, False)
    assert "needs a model" in op.reason
    assert not (tmp_path / "ops").exists()


def test_a_placeholder_is_no_support_and_gives_way_to_a_draft(tmp_path):
    into = tmp_path / "ops"
    (op,) = enable(into, "Log1p", drafts=False, scaffold=True).ops
    assert (op.state, op.ok, op.works_with) == ("scaffolded", False, [])
    assert not open_target(into).status("Log1p")["parts"]["frontend"]
    assert enable(into, "Log1p", stages=("frontend",)).ops[0].state == "fully_enabled"
    assert (into / "ops/log1p/translator.cpp").read_text().count("OPWRIGHT_REGISTER") == 1


def test_an_expansion_brings_the_ops_that_it_uses(tmp_path):
    into = tmp_path / "ops"
    op, used = enable(into, "LogCumSumExp").ops
    assert (op.state, op.route, op.works_with) == ("fully_enabled", "expansion", ["python"])
    assert (used.op, used.state) == ("Log1p", "fully_enabled")
    assert orchestrator.verify(into, lambda _: None).ok


def test_ops_go_side_by_side_into_one_workspace(tmp_path):
    into = tmp_path / "ops"
    report = enable(into, "Log1p", "Neg", "Expm1", stages=("frontend",), jobs=2)
    states = [(op.op, op.state) for op in report.ops]
    assert states == [("Log1p", "fully_enabled"), ("Neg", "already_supported"), ("Expm1", "fully_enabled")]
    model = """<ir_version: 10, opset_import: ["" : 30]>
    g (float[2] x) => (float[2] y) { t = Log1p (x) y = Expm1 (t) }""".replace("30", str(onnx.defs.onnx_opset_version()))
    np.testing.assert_allclose(run_elsewhere(into, model, [[1e-9, 3.0]])[1][0], [1e-9, 3.0], rtol=1e-5)


def test_a_value_can_be_read_again_after_a_test_for_nan_or_infinity(tmp_path):
    tidy = """<domain: "com.example", opset_import: ["" : 21]>
    Tidy (X, Spare) => (Y) {
        missing = IsNaN (X)
        huge = IsInf <detect_negative = 0> (X)
        bad = Or (missing, huge)
        Y = Where (bad, Spare, X)
    }"""
    (op,) = enable(tmp_path / "ops", spec_from_definition(tidy), stages=("frontend",)).ops
    assert op.state == "fully_enabled", op.reason
    model = """<ir_version: 10, opset_import: ["" : 21, "com.example" : 1]>
    g (float[3] x, float[3] spare) => (float[3] y) { y = com.example.Tidy (x, spare) }"""
    types, outputs = run_elsewhere(tmp_path / "ops", model, "[['nan', 'inf', -2], [7, 8, 9]]")
    assert outputs == [[7, 8, -2]]
    assert not {"IsNaN", "IsInf"} & set(types)  # they overwrite their operand on CPUs without AVX-512


@pytest.mark.slow
@pytest.mark.parametrize("op", ["Log1p", "Expm1", "SwiGLU", "GeGLU", "Gelu"])
def test_the_drafts_pass_every_stage(tmp_path, op):
    (report,) = enable(tmp_path / "ops", op, stages=("core", "frontend", "cpu", "fusion")).ops
    assert report.ok and report.route == "kernel", report.reason


@pytest.mark.slow
@pytest.mark.parametrize(("op", "seed"), [("SpaceToDepth", 1484178953), ("Attention", 1401038399)])
def test_a_fault_of_the_wheel_that_an_expansion_cannot_reach_does_not_cost_the_repair(monkeypatch, tmp_path, op, seed):
    """These seeds draw strings in an older opset, and a head size of zero."""
    monkeypatch.setattr(secrets, "randbits", lambda _: seed)
    reports = enable(tmp_path / "ops", op, full=True, for_speed=False).ops
    (report,) = [each for each in reports if each.op == op]
    assert report.state == "partially_repaired" and report.cases.failed, report.reason
    assert report.route == "expansion" and report.cases.passed > report.cases.passed_before


def test_an_expansion_is_not_excused_at_the_newest_opset(tmp_path):
    spec = framework("onnx").spec("SpaceToDepth")
    gate = Gate(spec, framework("onnx").suite(spec, 0), open_target(tmp_path / "ops"))
    wrong = """<domain: "", opset_import: ["" : 21]>
    SpaceToDepth <blocksize, mode> (input) => (output) { output = Flatten (input) }"""
    verdict = gate.check("frontend", expansion(with_definition(spec, wrong, "model"), []))
    newest = {name for name in verdict.wrong & gate.stock.wrong if name.endswith(f"_opset{spec.version}")}
    assert newest and not newest & verdict.inherited
