"""The workspace's rewrites to stock ops, and its guard around convert_model."""

import io

import numpy as np
import onnx
import openvino as ov
import pytest
from openvino import opset15 as ops
from opwright.tools.targets.extension.skeleton.known_sizes import keeping_known_sizes, offline
from opwright.tools.targets.extension.skeleton.rewrites import rewrite

RNG = np.random.default_rng(0)


def rewritten(name, shape, build):
    """The type of the model's last node before and after. Its values and names must be the same."""
    x = ops.parameter([-1, *shape[1:-1], -1], np.float32)
    last = build(x)
    last.set_friendly_name("last")
    last.output(0).set_names({"y"})
    last.rt_info["mark"] = "kept"
    stock = ov.Model([last], [x])
    changed = rewrite(stock.clone(), name)
    given = RNG.standard_normal(shape, np.float32)
    compiled = (ov.Core().compile_model(each, "CPU", {"INFERENCE_PRECISION_HINT": "f32"}) for each in (stock, changed))
    wanted, got = (each(given)["y"] for each in compiled)
    np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4, strict=True)
    root = changed.get_results()[0].input_value(0).get_node()
    assert (root.get_friendly_name(), root.rt_info["mark"].astype(str)) == ("last", "kept")
    assert len(rewrite(changed.clone(), name).get_ops()) == len(changed.get_ops())
    return root.get_type_name() != last.get_type_name()


@pytest.mark.parametrize(
    ("window", "frame", "step", "transposed", "fires"),
    [(20, 20, 5, False, True), (9, 9, 4, True, True), (8, 16, 4, False, False), (256, 256, 64, False, False)],
)
def test_a_short_stft_becomes_a_convolution(window, frame, step, transposed, fires):
    weights = RNG.uniform(0, 1, window).astype(np.float32)
    assert rewritten("StftAsConvolution", (2, 403), lambda x: ops.stft(x, weights, frame, step, transposed)) == fires


@pytest.mark.parametrize(
    ("width", "stride", "first", "past", "extra", "dilation", "fires"),
    [
        (20, 10, 5, 5, 0, 1, True),
        (6, 2, 0, 0, 0, 1, True),
        (4, 4, 1, 0, 0, 1, True),
        (4, 2, 0, 2, 1, 1, True),
        (4, 2, 0, 0, 1, 1, False),
        (5, 2, 0, 0, 0, 1, False),
        (4, 2, 0, 0, 0, 2, False),
    ],
)
def test_upsampling_becomes_a_convolution(width, stride, first, past, extra, dilation, fires):
    weights = RNG.standard_normal((3, 5, width), np.float32)

    def build(x):
        settings = {"pads_begin": [first], "pads_end": [past], "dilations": [dilation], "output_padding": [extra]}
        return ops.convolution_backprop_data(x, weights, [stride], **settings)

    assert rewritten("UpsamplingAsConvolution", (2, 3, 7), build) == fires


@pytest.mark.parametrize("loses", [None, [-1], [8], "stops"])
def test_only_a_model_that_loses_a_known_size_is_converted_again_and_folded(monkeypatch, loses):
    """The fault takes a large model to show, so a pass that changes a static shape stands in for it."""
    graph = "g (float[N] x, float[3] w) => (float[N] y, float[3] z) { y = Relu (x) z = Sin (w) }"
    source = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> {graph}').SerializeToString()
    folded = []

    def simplify(model, cf, **_):
        folded.append(cf)
        if loses == "stops" and not cf:
            raise RuntimeError("Argument shapes are inconsistent.")
        if loses and not cf:
            model.get_parameters()[1].set_partial_shape(ov.PartialShape(loses))
            model.validate_nodes_and_infer_types()

    monkeypatch.setattr(offline, "apply_moc_transformations", simplify)
    model = keeping_known_sizes(lambda: ov.convert_model(io.BytesIO(source)))
    assert (folded, list(model.output("z").shape)) == ([False, True] if loses else [False], [3])
    assert offline.apply_moc_transformations is simplify
