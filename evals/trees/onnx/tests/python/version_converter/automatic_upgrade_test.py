from __future__ import annotations

from conversion import Conversion

from onnx import TensorProto, defs, helper, printer

tested = set()


class TestAutomaticUpgrade(Conversion):
    def _test_op_upgrade(
        self, op, since, inputs, outputs, input_types=(), output_types=(), attrs=None
    ) -> None:
        def values(prefix, shapes, types):
            types = types or [TensorProto.FLOAT] * len(shapes)
            names = [f"{prefix}{i}" for i in range(len(shapes))]
            return names, list(map(helper.make_tensor_value_info, names, types, shapes))

        tested.add(op)
        taken, sources = values("x", inputs, input_types)
        given, results = values("y", outputs, output_types)
        node = helper.make_node(op, taken, given, **(attrs or {}))
        graph = helper.make_graph([node], op, sources, results)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", since)])
        self._test_model_conversion(defs.onnx_opset_version(), printer.to_text(model))

    def test_Relu(self) -> None:
        self._test_op_upgrade("Relu", 6, [[2, 3]], [[2, 3]])

    def test_ops_tested(self) -> None:
        assert tested
