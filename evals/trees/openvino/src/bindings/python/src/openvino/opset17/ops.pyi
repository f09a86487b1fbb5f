import openvino._pyopenvino
__all__: list[str] = ['Node', 'histc']
def histc(*args, **kwargs) -> openvino._pyopenvino.Node:
    ...
