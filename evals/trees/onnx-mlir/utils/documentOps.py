min_opset_default = 6
