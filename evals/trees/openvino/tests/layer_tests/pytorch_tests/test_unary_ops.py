class TestUnary(PytorchLayerTest):
    def test_erf(self, ie_device, precision, ir_version):
        self._test(unary(torch.erf), "aten::erf", ie_device, precision, ir_version)
