"""`enable MODEL --stages all`: finding slow subgraphs, fusing them, and judging a model that amplifies rounding."""

import numpy as np
import onnx
import openvino as ov
import pytest
from opwright.deploy import enable_model
from opwright.tools.drafts.chains import Profile, chains
from opwright.tools.frameworks.onnx.model_file import ModelFile
from opwright.tools.gate.amplified import judgement
from opwright.tools.gate.model_check import ModelCheck
from opwright.tools.options import Options
from opwright.tools.targets import open_target

LARGE, SMALL = (1, 8, 500), (1, 8, 1)
STAGES = ("core", "frontend", "cpu", "fusion")


def formulas(*steps, absorbed=(), along_axis=True):
    """Each step is a type and its operands. The nodes 0 to 4 are two tensors, a channel's constant, 2 and -1."""

    def node(kind, *operands, shape=LARGE, element="f32", value=None):
        attributes = {"MVN": {"normalize_variance": True, "eps_mode": "INSIDE_SQRT", "eps": 1e-5}}.get(kind, {})
        attributes |= {"keep_dims": True} if kind.startswith("Reduce") else {}
        fields = {"type": kind, "operands": [(at, 0) for at in operands], "attributes": attributes, "element": element}
        small = kind.startswith("Reduce") or (operands and all(nodes[at]["shape"] != LARGE for at in operands))
        return fields | {"shape": SMALL if small else shape, "constant": kind == "Constant", "value": value}

    nodes = [node("Parameter"), node("Parameter"), node("Constant", shape=SMALL), node("Constant", shape=(), value=2)]
    nodes.append(node("Constant", shape=(1,), element="i64", value=-1))
    for step in steps:
        nodes.append(node(*step))
    runtime = [{"type": "Convolution", "how": "jit", "seconds": 1, "nodes": list(absorbed)}]
    return {
        text: len(uses) for text, uses in chains(Profile(nodes=nodes, runtime=runtime, rewrites={}), along_axis).items()
    }


def test_chains_that_differ_in_the_order_of_operands_are_one_formula():
    first = [("Multiply", 0, 2), ("Sin", 5), ("Power", 6, 3), ("Add", 0, 7), ("Result", 8)]
    second = [("Multiply", 2, 1), ("Sin", 10), ("Power", 11, 3), ("Add", 12, 1), ("Result", 13)]
    assert formulas(*first, *second) == {"x + sin(x * a) ** 2": 2}


def test_a_chain_ends_at_a_value_that_something_else_reads():
    assert formulas(("Log", 0), ("Sin", 5), ("Result", 5), ("Result", 6)) == {"log(x)": 1, "sin(x)": 1}
    assert formulas(("Log", 0), ("Sin", 5), ("Subtract", 5, 6), ("Result", 7)) == {"t = log(x); t - sin(t)": 1}


def test_a_chain_leaves_out_small_steps_and_those_that_a_convolution_absorbs():
    assert formulas(("Convolution", 0), ("Add", 5, 2), ("Cos", 6), ("Result", 7), absorbed=[5, 6]) == {"cos(x)": 1}
    assert formulas(("Exp", 2), ("Multiply", 0, 5), ("Result", 6)) == {"x * a": 1, "exp(x)": 1}


def test_a_chain_may_hold_reductions():
    steps = [("ReduceSum", 0, 4), ("Log", 5), ("Subtract", 0, 6), ("MVN", 7, 4), ("Sin", 8), ("Result", 9)]
    assert formulas(*steps) == {"sin(normalize(x - log(sum(x, -1)), -1, 1e-05))": 1}
    assert "sin(x)" in formulas(*steps, along_axis=False)


def saved(folder, graph, **constants):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> {graph}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.float32(v), name) for name, v in constants.items())
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


@pytest.mark.parametrize(
    ("last", "right"),
    [
        ("y = Abs (s)", True),
        ("r = Sqrt (s) y = Exp (r)", False),  # the CPU plugin's Exp turns a NaN into a number
    ],
)
def test_a_model_that_amplifies_rounding_is_judged_by_subgraph(tmp_path, last, right):
    graph = f"g (float[64] x) => (float[64] y) {{ t = Erf (x) p = Mul (t, large) s = Sin (p) {last} }}"
    model = ModelFile(saved(tmp_path, graph, large=1e6))
    check = ModelCheck(model, model.inputs(None))
    assert check.failure(None)
    assert ("cut before Sin" in (judgement(check, None) or "")) == right


@pytest.mark.slow
def test_slow_subgraphs_are_fused_and_the_saved_model_computes_the_same(tmp_path):
    rng = np.random.default_rng(0)
    graph = """g (float[1, 16, N] x) => (float[1, 16, N] y) {
        b = Conv (x, weights) axes = Constant <value_ints = [2]> () m = ReduceMean (b, axes) c = Sub (b, m)
        t = Mul (alpha, c) s = Sin (t) q = Mul (s, s) r = Div (q, alpha) u = Add (c, r)
        d = Conv (u, weights) a = Atan (d) y = Sub (u, a) }"""
    path = saved(tmp_path, graph, weights=rng.standard_normal((16, 16, 1)) / 4, alpha=rng.uniform(1, 2, (16, 1)))
    x = rng.standard_normal((1, 16, 30000), np.float32)
    np.savez(tmp_path / "inputs.npz", x=x)
    options = Options(into=tmp_path / "ops", stages=STAGES)
    report = enable_model(path, tmp_path / "inputs.npz", (), options, lambda _: None)
    found = report.model.acceleration
    assert report.ok and found.timings and found.reason is None
    assert [(spot.kept, spot.checked) for spot in found.hotspots] == [(None, 1), (None, 1)]

    workspace, core = open_target(options.into).load(), ov.Core()
    core.add_extension(workspace.LIBRARY)
    ov.save_model(workspace.convert_model(path, fuse=True), tmp_path / "fused.xml", compress_to_fp16=False)
    assert not {"Sin", "Atan"} & {node.get_type_name() for node in core.read_model(tmp_path / "fused.xml").get_ops()}
    files = (tmp_path / "fused.xml", path)
    got, wanted = (
        core.compile_model(file, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(x[..., :777])[0] for file in files
    )
    np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4)

    again = enable_model(path, tmp_path / "inputs.npz", (), options, lambda _: None)
    assert not {op.op for op in again.ops} & {op.op for op in report.ops} and again.model.acceleration.timings


@pytest.mark.slow
def test_a_model_with_nothing_slow_gets_no_op_and_is_told_so(tmp_path):
    graph = "g (float[256, 512] x) => (float[256, 512] y) { t = MatMul (x, weights) y = Relu (t) }"
    path = saved(tmp_path, graph, weights=np.random.default_rng(0).standard_normal((512, 512)))
    report = enable_model(path, None, (), Options(into=tmp_path / "ops", stages=STAGES), lambda _: None)
    assert (report.ok, report.ops) == (True, [])
    assert "no subgraph" in report.model.acceleration.reason and "FullyConnected" in report.model.acceleration.rest
