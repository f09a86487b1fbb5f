"""The speed benchmark: enabled ops beside ONNX Runtime, PyTorch and the stock graph."""
