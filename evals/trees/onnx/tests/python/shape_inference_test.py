from __future__ import annotations

import pytest

import onnx
from onnx import TensorProto
from onnx.helper import make_tensor_value_info


class TestShapeInference:
    def _assert_inferred(self, model, expected) -> None:
        inferred = onnx.shape_inference.infer_shapes(model, strict_mode=True)
        assert list(inferred.graph.value_info) == expected

    def test_relu(self) -> None:
        model = onnx.parser.parse_model(
            '<ir_version: 10, opset_import: ["" : 14]> g (float[2] X) => () { Y = Relu (X) }'
        )
        self._assert_inferred(
            model, [make_tensor_value_info("Y", TensorProto.FLOAT, [2])]
        )

    def test_relu_of_booleans_fails(self) -> None:
        model = onnx.parser.parse_model(
            '<ir_version: 10, opset_import: ["" : 14]> g (bool[2] X) => () { Y = Relu (X) }'
        )
        with pytest.raises(onnx.shape_inference.InferenceError):
            onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
