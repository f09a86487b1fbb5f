from __future__ import annotations

import pytest

import onnx


class Conversion:
    def _test_model_conversion(self, to_opset: int, model: str) -> None:
        parsed = onnx.parser.parse_model(model)
        onnx.checker.check_model(onnx.version_converter.convert_version(parsed, to_opset))

    def _test_model_conversion_fails(self, to_opset: int, model: str) -> None:
        with pytest.raises(RuntimeError):
            self._test_model_conversion(to_opset, model)
