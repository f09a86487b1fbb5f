_OPENVINO_OP_REG(Erf, ov::op::v0)
