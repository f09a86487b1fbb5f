from openvino.opset17.ops import histc
__all__: list[str] = ['histc', 'ops']
