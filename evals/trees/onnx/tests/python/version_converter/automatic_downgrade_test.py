from __future__ import annotations

from conversion import Conversion


class TestAutomaticDowngrade(Conversion):
    def test_Relu_14_to_13(self) -> None:
        self._test_model_conversion(
            to_opset=13,
            model="""
            <ir_version: 10, opset_import: ["" : 14]>
            agraph (float[2] X) => (float[2] Y) {
                Y = Relu (X)
            }
            """,
        )
