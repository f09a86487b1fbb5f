"""Reductions and scans: their drafts, and their kernels on shapes that reach every path of LineKernel."""

import io

import numpy as np
import onnx
import openvino as ov
import pytest
from opwright import orchestrator
from opwright.tools.drafts import forms, graph
from opwright.tools.drafts.table import NoDraft
from opwright.tools.frameworks import framework
from opwright.tools.frameworks.onnx.definition import spec_from_definition
from opwright.tools.frameworks.onnx.models import op_model
from opwright.tools.options import Options
from opwright.tools.targets import open_target
from opwright.tools.targets.extension.skeleton.testing import models
from scripted import enable

HEADER = '<domain: "com.example", opset_import: ["" : 26]>\n'
AXES = "a = Constant <value_int: int = @axis> () z = Constant <value_ints = [0]> () axes = Unsqueeze (a, z)"
NORMALISE = f"""Normalise <axis: int = -1> (X, G) => (Y, Peak) {{ {AXES}
    mean = ReduceMean (X, axes) centred = Sub (X, mean) size = ReduceL2 (centred, axes)
    unit = Div (centred, size) Y = Mul (unit, G) Peak = ReduceMax <keepdims = 0> (X, axes) }}"""
RUNNING = """Running <axis: int = 0, exclusive: int = 0, reverse: int = 0> (X) => (Y) {
    a = Constant <value_int: int = @axis> ()
    Y = CumProd <exclusive: int = @exclusive, reverse: int = @reverse> (X, a) }"""
KERNEL = ("core", "frontend", "cpu")


def defined(text):
    return spec_from_definition(HEADER + text, types=["float32"])


def layouts(count):
    """Shapes whose sizes lie around a vector's, a block's and a thread's share, each with an axis."""
    rng = np.random.default_rng(0)
    sizes = [1, 2, 3, 7, 31, 33, 130, 1025, 2048, 2049, 4500, 70001]
    shapes = (rng.choice(sizes, rng.integers(1, 4)).tolist() for _ in range(50 * count))
    fitting = [shape for shape in shapes if np.prod(shape) < 400_000][:count]
    return [(shape, int(rng.integers(-len(shape), len(shape)))) for shape in fitting]


def run(into, spec, inputs, attributes):
    library = open_target(into).load().LIBRARY
    model = models.custom_op(library, spec.type_name, inputs, attributes)
    calls = models.kernel_calls(library)
    outputs = models.infer(models.new_core().compile_model(model, "CPU").create_infer_request(), inputs)
    assert models.kernel_calls(library) > calls
    return outputs


def test_a_reduction_sweeps_a_line_once_for_each_fold_that_waits_for_another():
    (formula,) = forms.context(graph.lower(defined(NORMALISE), False, None), "opencl")["formulas"]
    assert [sorted(fold.kind for fold in sweep.folds) for sweep in formula.sweeps] == [["maximum", "sum"], ["sum"]]
    assert (formula.form, formula.axis, formula.extents) == ("reduction", "axis", ["element", "dropped"])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("a = ReduceSum (X, first) Y = ReduceSum (a, last)", "along one axis"),
        ("a = ReduceSum <keepdims = 0> (X, first) Y = Add (X, a)", "mixes values"),
        ("a = ReduceSum (G, last) Y = Add (X, a)", "its first input"),
    ],
)
def test_a_definition_that_is_none_of_the_forms_is_refused(body, cause):
    axes = "first = Constant <value_ints = [0]> () last = Constant <value_ints = [-1]> ()"
    with pytest.raises(NoDraft, match=cause):
        forms.context(graph.lower(defined(f"Odd (X, G) => (Y) {{ {axes} {body} }}"), False, None), "cpu")


def test_a_drafted_reduction_is_right_in_every_layout(tmp_path):
    spec, rng = defined(NORMALISE), np.random.default_rng(1)
    report = enable(spec, tmp_path / "ops", stages=KERNEL)
    assert [report.stages[stage].author for stage in KERNEL] == ["draft"] * 3, report
    for shape, axis in layouts(60):
        x = rng.standard_normal(shape, np.float32)
        g = rng.standard_normal([rng.choice([1, size]) for size in shape], np.float32)
        centred = x - x.mean(axis, np.float64, keepdims=True)
        with np.errstate(invalid="ignore"):
            wanted = centred / np.linalg.norm(centred, axis=axis, keepdims=True) * g
        y, peak = run(tmp_path / "ops", spec, [x, g], {"axis": axis})
        np.testing.assert_array_equal(peak, x.max(axis))
        steady = np.broadcast_to(np.abs(centred).max(axis, keepdims=True) > 0.1, shape)
        np.testing.assert_allclose(y[steady], wanted[steady], rtol=1e-4, atol=2e-5, err_msg=f"{shape} {axis}")


@pytest.mark.slow
def test_a_drafted_scan_is_right_in_every_layout_and_direction(tmp_path):
    spec, rng = defined(RUNNING), np.random.default_rng(1)
    report = enable(spec, tmp_path / "ops", stages=(*KERNEL, "fusion"))
    assert report.stages["fusion"].result == "passed", report
    for number, (shape, axis) in enumerate(layouts(120)):
        exclusive, reverse = number % 2, number // 2 % 2
        x = (np.exp(rng.normal(0, 0.01, shape)) * rng.choice([-1, 1], shape)).astype(np.float32)
        ordered = (np.flip(x, axis) if reverse else x).astype(float)
        wanted = ordered.cumprod(axis) / (ordered if exclusive else 1)
        (y,) = run(tmp_path / "ops", spec, [x], {"axis": axis, "exclusive": exclusive, "reverse": reverse})
        np.testing.assert_allclose(
            y, np.flip(wanted, axis) if reverse else wanted, rtol=1e-6, err_msg=f"{shape} {axis}"
        )


@pytest.mark.slow
def test_logcumsumexp_keeps_its_digits_on_long_lines_and_is_fused_from_a_saved_ir(tmp_path):
    spec, rng = framework("onnx").spec("LogCumSumExp"), np.random.default_rng(1)
    first = orchestrator.enable([spec], Options(into=tmp_path / "ops"), lambda _: None)  # and the ops that it uses
    assert first.ok and first.ops[0].route == "expansion"
    assert enable(spec, tmp_path / "ops", stages=(*KERNEL, "fusion")).stages["fusion"].result == "passed"
    rising = np.linspace(0, 30, 1_000_000, dtype=np.float32)
    for x, axis in [(rising, 0), *((rng.normal(0, 40, shape).astype(np.float32), axis) for shape, axis in layouts(40))]:
        (y,) = run(tmp_path / "ops", spec, [x], {"axis": axis})
        np.testing.assert_allclose(y, np.logaddexp.accumulate(x.astype(float), axis), rtol=1e-6, atol=1e-6)

    workspace = open_target(tmp_path / "ops").load()
    source = onnx.shape_inference.infer_shapes(op_model(spec, {"axis": -1}, [("float32", ["rows", "length"])]))
    path = models.save(workspace.convert_model(io.BytesIO(source.SerializeToString())), tmp_path / "portable.xml")
    assert spec.type_name in models.op_types(workspace.fuse(ov.Core().read_model(path)))


@pytest.mark.slow
def test_det_is_right_at_every_size_where_its_kernel_changes_method(tmp_path):
    spec, rng = framework("onnx").spec("Det"), np.random.default_rng(1)
    assert enable(spec, tmp_path / "ops", stages=("cpu",)).stages["cpu"].author == "catalog"
    for size in [0, 1, 2, 3, 4, 15, 16, 17, 31, 32, 33, 47, 64, 250]:
        x = (np.linalg.qr(rng.standard_normal((19, size, size)))[0] * rng.uniform(0.8, 1.25, size)).astype(np.float32)
        x[1, :, size // 2 :] = 0
        x[2, size // 2 :, size // 2 :] = np.nan
        wanted = np.linalg.det(np.nan_to_num(x).astype(float))
        wanted[2] = np.nan if size else 1
        np.testing.assert_allclose(run(tmp_path / "ops", spec, [x], {})[0], wanted, rtol=1e-4, err_msg=str(size))
