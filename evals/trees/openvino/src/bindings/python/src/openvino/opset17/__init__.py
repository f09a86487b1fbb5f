from openvino.opset17.ops import histc
