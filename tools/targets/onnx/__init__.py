"""A checkout of ONNX as a target: a new op, or a new version of one."""
