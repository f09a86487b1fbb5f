"""Fusions on request, and the graphs that a drafted fusion takes and leaves."""

import io

import numpy as np
import onnx
import openvino as ov
import pytest
from onnx.reference import ReferenceEvaluator
from opwright import orchestrator
from opwright.interfaces.formulas import formula_in, spec_from_formula
from opwright.tools.gate.fusion import why_kept
from opwright.tools.options import Options
from opwright.tools.targets import open_target

RNG = np.random.default_rng(0)
X, Y = RNG.standard_normal((2, 2, 4, 9), np.float32)
CONSTANTS = {"channels": np.float32([[0.5], [1.5], [-2], [3]]), "other": np.float32([[1], [2], [3], [4]])}
CONSTANTS |= {"inverse": 1 / CONSTANTS["channels"], "number": np.float32(0.7), "two": np.float32(2)}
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
def enabled(tmp_path_factory):
    specs = [
        spec_from_formula(formula_in(text))
        for text in ["fuse x + sin(a*x)^2 / a as Snake", "fuse x * sigmoid(x) * y as Gate"]
    ]
    options = Options(into=tmp_path_factory.mktemp("fusion") / "ops", stages=("core", "frontend", "cpu", "fusion"))
    report = orchestrator.enable(specs, options, lambda _: None)
    assert report.ok, [stage.reason for op in report.ops for stage in op.stages.values()]
    return report, open_target(options.into).load()


@pytest.fixture(params=["read_model", "convert_model"])
def fused(request, enabled):
    """Loads a graph of x and y, fuses it, checks its values against ONNX's, and returns it."""
    workspace = enabled[1]

    def run(body, op, outputs="z"):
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
    assert fused(SNAKES[spelling].replace("A)", f"{parameter})").replace("(A", f"({parameter}"), "fused.Snake") == [
        "ExtFusedSnake"
    ]


def test_a_reciprocal_that_the_exporter_folded_is_recognised(fused):
    body = "t = Mul (channels, x) s = Sin (t) q = Pow (s, two) r = Mul (inverse, q) z = Add (x, r)"
    assert fused(body, "fused.Snake") == ["ExtFusedSnake"]
    assert "ExtFusedSnake" not in fused(body.replace("inverse", "other"), "fused.Snake")
    assert "ExtFusedSnake" not in fused(body.replace("inverse", "channels"), "fused.Snake")


@pytest.mark.parametrize("body", GATES)
def test_factors_may_come_in_any_order(fused, body):
    assert fused(body, "fused.Gate") == ["ExtFusedGate"]


@pytest.mark.parametrize(("body", "inner"), [(GATES[0], "t"), (GATES[2], "t"), (GATES[3], "s")])
def test_a_subgraph_whose_inner_value_has_another_reader_stays(fused, body, inner):
    assert "ExtFusedGate" not in fused(body, "fused.Gate", outputs="z" + inner)


def test_the_report_says_why_the_stock_graph_stays(enabled):
    report, workspace = enabled
    manifest = workspace._ops()
    for op in report.ops:
        assert manifest[op.op]["fusion"]["faster"] == (op.speed.kept is None)
    assert "one JIT node" in why_kept(1.1, [("Subgraph", "jit_avx2_f32")])
    assert why_kept(1.1, [("Math", "ref_any_f32")]) is None
    assert why_kept(1.5, [("Subgraph", "jit_avx2_f32")]) is None
    assert "0.90x" in why_kept(0.9, [("Math", "ref_any_f32")])
