"""Fusions on request, and the graphs that a drafted fusion takes and leaves."""

import functools
import importlib.util
import io
import re
import sys

import numpy as np
import onnx
import openvino as ov
import openvino.opset13
import pytest
from onnx.reference import ReferenceEvaluator
from opwright import orchestrator
from opwright.tools.drafts import kernels
from opwright.tools.drafts.formula import spec_from_formula
from opwright.tools.drafts.fusion import fusion
from opwright.tools.drafts.graph import lower
from opwright.tools.drafts.translator import translator
from opwright.tools.gate import mutate
from opwright.tools.gate.fusion import why_kept
from opwright.tools.options import Options
from opwright.tools.targets import open_target
from opwright.tools.targets.extension.layout import Manifest
from opwright.tools.workspace.cache import write_if_changed

RNG = np.random.default_rng(0)
X, Y = RNG.standard_normal((2, 2, 4, 9), np.float32)
CONSTANTS = {"channels": np.float32([[0.5], [1.5], [-2], [3]]), "other": np.float32([[1], [2], [3], [4]])}
CONSTANTS |= {"inverse": 1 / CONSTANTS["channels"], "number": np.float32(0.7), "two": np.float32(2)}
CONSTANTS |= {"tiny": np.float32(1e-5), "last": np.int64([-1]), "second": np.int64([1]), "third": np.int64([2])}
FORMULAS = {"Snake": "x + sin(a * x) ** 2 / a", "Gate": "x * sigmoid(x) * y", "Wave": "sin(normalize(x) * g)"}
SNAKES = {
    "as it is written": "t = Mul (A, x) s = Sin (t) q = Pow (s, two) r = Div (q, A) z = Add (x, r)",
    "swapped": "t = Mul (x, A) s = Sin (t) q = Mul (s, s) r = Div (q, A) z = Add (r, x)",
    "by the reciprocal": "t = Mul (A, x) s = Sin (t) q = Pow (s, two) i = Reciprocal (A) r = Mul (i, q) z = Add (x, r)",
}
GATES = [
    "s = Sigmoid (x) t = Mul (x, s) z = Mul (t, y)",
    "s = Sigmoid (x) t = Mul (s, x) z = Mul (y, t)",
    "s = Sigmoid (x) t = Mul (y, x) z = Mul (t, s)",
    "s = Sigmoid (x) t = Mul (s, y) z = Mul (x, t)",
    "s = Sigmoid (x) t = Mul (x, s) z = Mul (t, channels)",
]


@pytest.fixture(scope="module")
def drafted(tmp_path_factory):
    """The workspace package of a formula's drafts, by the op's name. The slow tests take formulas through the gate."""

    @functools.cache
    def build(name):
        spec, root = spec_from_formula(FORMULAS[name], name), tmp_path_factory.mktemp("fusion")
        target, lowered = open_target(root), lower(spec, False, None)
        parts = translator(lowered)
        parts |= fusion(lowered, target.package(spec, parts)) | kernels.core(lowered)
        for path, content in target.package(spec, parts).items():
            write_if_changed(root / path, content)
        source = importlib.util.spec_from_file_location(f"fused_{name}", root / "__init__.py")
        package = sys.modules[source.name] = importlib.util.module_from_spec(source)
        source.loader.exec_module(package)
        return package

    return build


@pytest.fixture(params=["read_model", "convert_model"])
def fused(request, drafted):
    """Loads a graph of x and y, fuses it, checks its values against ONNX's, and returns it."""

    def run(body, name, outputs="z"):
        workspace, op = drafted(name), f"fused.{name}"
        ports = ", ".join(f"float[N, 4, 9] {name}" for name in outputs)
        graph = f"g (float[N, 4, 9] x, float[N, 4, 9] y) => ({ports}) {{ {body} }}"
        proto = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> {graph}')
        proto.graph.initializer.extend(onnx.numpy_helper.from_array(v, name) for name, v in CONSTANTS.items())
        source = io.BytesIO(proto.SerializeToString())
        model = ov.Core().read_model(source) if request.param == "read_model" else ov.convert_model(source)
        root = model.get_results()[0].input_value(0).get_node()
        root.rt_info["mark"] = "kept"
        workspace.fuse(model, [op])
        root = model.get_results()[0].input_value(0).get_node()
        assert (root.rt_info["mark"].astype(str), root.get_friendly_name()) == ("kept", "z")
        got = ov.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})({"x": X, "y": Y})
        for name, wanted in zip(outputs, ReferenceEvaluator(proto).run(None, {"x": X, "y": Y}), strict=True):
            np.testing.assert_allclose(got[name], wanted, rtol=1e-4, atol=1e-5)
        once = types(model)
        assert types(workspace.fuse(model, [op])) == once
        return [kind for kind in once if kind not in ("Parameter", "Constant", "Result", "Unsqueeze")]

    return run


def types(model):
    return [node.get_type_name() for node in model.get_ordered_ops()]


@pytest.mark.parametrize("parameter", ["y", "channels", "number"])
@pytest.mark.parametrize("spelling", SNAKES)
def test_a_parameter_may_be_a_tensor_or_a_constant_in_any_spelling(fused, spelling, parameter):
    assert fused(SNAKES[spelling].replace("A)", f"{parameter})").replace("(A", f"({parameter}"), "Snake") == [
        "ExtFusedSnake"
    ]


def test_a_reciprocal_that_the_exporter_folded_is_recognised(fused):
    body = "t = Mul (channels, x) s = Sin (t) q = Pow (s, two) r = Mul (inverse, q) z = Add (x, r)"
    assert fused(body, "Snake") == ["ExtFusedSnake"]
    assert "ExtFusedSnake" not in fused(body.replace("inverse", "other"), "Snake")
    assert "ExtFusedSnake" not in fused(body.replace("inverse", "channels"), "Snake")


@pytest.mark.parametrize("body", GATES)
def test_factors_may_come_in_any_order(fused, body):
    assert fused(body, "Gate") == ["ExtFusedGate"]


@pytest.mark.parametrize(("body", "inner"), [(GATES[0], "t"), (GATES[2], "t"), (GATES[3], "s")])
def test_a_subgraph_whose_inner_value_has_another_reader_stays(fused, body, inner):
    assert "ExtFusedGate" not in fused(body, "Gate", outputs="z" + inner)


@pytest.mark.slow
def test_a_reduction_is_fused_along_its_own_axis_alone(fused):
    body = """m = ReduceMean (x, AXIS) d = Sub (x, m) q = Pow (d, two) v = ReduceMean (q, AXIS) e = Add (v, tiny)
              r = Sqrt (e) n = Div (d, r) t = Mul (channels, n) z = Sin (t)"""
    for axis, fires in {"last": True, "third": True, "second": False}.items():
        assert (fused(body.replace("AXIS", axis), "Wave") == ["ExtFusedWave"]) == fires


@pytest.mark.slow
@pytest.mark.parametrize("formula", ["x * sigmoid(x) * y", "sin(x) * y, cos(x) * y", "log(sum(exp(x), axis=0))"])
def test_a_requested_fusion_passes_the_gate_and_is_applied_only_if_faster(tmp_path, formula):
    options = Options(into=tmp_path / "ops", stages=("core", "frontend", "cpu", "fusion"))
    report = orchestrator.enable([spec_from_formula(formula)], options, lambda _: None)
    assert report.ok, [stage.reason for stage in report.ops[0].stages.values()]
    assert Manifest.read(options.into).ops[report.ops[0].op].fusion.faster == (report.ops[0].speed.kept is None)


def test_a_chain_that_is_one_jit_node_stays_unless_the_kernel_is_clearly_faster():
    assert "one JIT node" in why_kept(1.1, [("Subgraph", "jit_avx2_f32")])
    assert why_kept(1.1, [("Math", "ref_any_f32")]) is None
    assert why_kept(1.5, [("Subgraph", "jit_avx2_f32")]) is None
    assert "0.90x" in why_kept(0.9, [("Math", "ref_any_f32")])


def test_only_a_near_miss_that_computes_something_else_must_move_the_fused_result():
    x, y = (ov.opset13.parameter([4], np.float32) for _ in range(2))
    model = ov.Model([ov.opset13.subtract(ov.opset13.multiply(x, y), x)], [x, y])
    graphs = mutate.changed(model, [np.ones(4, np.float32)] * 2, as_is=False)
    assert {re.sub(r" \(node \d+\)", "", each.words) for each in graphs if not each.alters} == {
        "nothing was changed",
        "Parameter is a constant",
        "Multiply has another reader",
        "Multiply has its last operands swapped",
    }
