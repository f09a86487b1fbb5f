from openvino.opset1.ops import erf
